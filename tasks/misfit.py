"""Queue `misfit`: finds files that stray from the project's style, for `pforge tidy`."""

from pforge.tasks.base import AgentTask, task


@task("pforge.misfit.measure")
def measure(self: AgentTask, message: str) -> str:
    """Hears TIDY.REQUESTED."""
    return self.handle(message)
