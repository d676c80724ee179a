"""Queue `backtracker`: takes back the edits that the conflict detector has blamed."""

from pforge.tasks.base import AgentTask, task


@task("pforge.backtracker.retract")
def retract(self: AgentTask, message: str) -> str:
    """Hears CONFLICT.FOUND."""
    return self.handle(message)
