"""Queue `conflict_detector`: finds the edits of a patch that are harmful or not needed."""

from pforge.tasks.base import AgentTask, task


@task("pforge.conflict_detector.blame")
def blame(self: AgentTask, message: str) -> str:
    """Hears CONFLICT.SUSPECTED."""
    return self.handle(message)
