"""Queue `false_piece`: finds unused code, dependencies and files, for `pforge tidy`."""

from pforge.tasks.base import AgentTask, task


@task("pforge.false_piece.find")
def find(self: AgentTask, message: str) -> str:
    """Hears TIDY.REQUESTED."""
    return self.handle(message)
