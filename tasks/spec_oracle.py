"""Queue `spec_oracle`: checks a candidate patch, or reviews a change."""

from pforge.tasks.base import AgentTask, task


@task("pforge.spec_oracle.check")
def check(self: AgentTask, message: str) -> str:
    """Hears SPEC.REQUESTED."""
    return self.handle(message)


@task("pforge.spec_oracle.review")
def review(self: AgentTask, message: str) -> str:
    """Hears REVIEW.REQUESTED."""
    return self.handle(message)
