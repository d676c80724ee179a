"""Queue `predictor`: estimates the risk β of each module and strategy."""

from pforge.tasks.base import AgentTask, task


@task("pforge.predictor.predict")
def predict(self: AgentTask, message: str) -> str:
    """Hears EFF.UPDATED."""
    return self.handle(message)
