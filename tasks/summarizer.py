"""Queue `summarizer`: closes a job with its proof and its result."""

from pforge.tasks.base import AgentTask, task


@task("pforge.summarizer.summarize")
def summarize(self: AgentTask, message: str) -> str:
    """Hears JOB.ENDED."""
    return self.handle(message)


@task("pforge.summarizer.cancel")
def cancel(self: AgentTask, job: str) -> None:
    """End a job that `pforge cancel` has marked in its journal."""
    self.dispatcher().process.ready("summarizer")
    self.dispatcher().end_if_cancelled(job)
