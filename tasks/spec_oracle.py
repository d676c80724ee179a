"""Queue `spec_oracle`: scrutinizes survivors, checks the best of them, or reviews a change."""

from pforge.tasks.base import AgentTask, task


@task("pforge.spec_oracle.scrutinize")
def scrutinize(self: AgentTask, message: str) -> str:
    """Hears SCRUTINY.REQUESTED."""
    return self.handle(message)


@task("pforge.spec_oracle.check")
def check(self: AgentTask, message: str) -> str:
    """Hears SPEC.REQUESTED."""
    return self.handle(message)


@task("pforge.spec_oracle.review")
def review(self: AgentTask, message: str) -> str:
    """Hears REVIEW.REQUESTED."""
    return self.handle(message)
