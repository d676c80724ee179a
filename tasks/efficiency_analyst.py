"""Queue `efficiency_analyst`: computes a job's efficiency E and entropy H."""

from pforge.tasks.base import AgentTask, task


@task("pforge.efficiency_analyst.assess")
def assess(self: AgentTask, message: str) -> str:
    """Hears OBS.TICK, PIECES.FOUND, SPEC.CHECKED and BACKTRACK.COMPLETED."""
    return self.handle(message)
