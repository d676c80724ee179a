"""Queue `planner`: decides what a job tries next, and when it stops."""

from pforge.tasks.base import AgentTask, task


@task("pforge.planner.plan")
def plan(self: AgentTask, message: str) -> str:
    """Hears BETA.UPDATED, FIX.PATCH_APPLIED, FIX.PATCH_REJECTED and SCRUTINY.DONE."""
    return self.handle(message)
