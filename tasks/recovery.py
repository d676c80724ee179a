"""Queue `recovery`: opens jobs, and finds or builds their environments. Most of `entries.py` runs here too."""

from pforge.tasks.base import AgentTask, task


@task("pforge.recovery.prepare")
def prepare(self: AgentTask, message: str) -> str:
    """Hears JOB.OPENED."""
    return self.handle(message)


@task("pforge.recovery.open")
def open_sent(self: AgentTask, /, request: str, spent: float = 0.0) -> None:
    """Open a job for a request that is already in the store. `pforge fix --broker` and the watcher send this."""
    self.dispatcher().open_job(self, lambda: self.dispatcher().runtime.request(request), spent)
