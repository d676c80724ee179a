"""Queue `fixer`: searches for patches, one shard of candidates in each task."""

import contextlib

from pforge.errors import PForgeError
from pforge.sandbox.pool import takes_turns
from pforge.tasks.base import AgentTask, task


@task("pforge.fixer.search")
def search(self: AgentTask, message: str) -> str:
    """Hears FIX.TASK."""
    return self.handle(message)


@task("pforge.fixer.warm", acks_late=False)
def warm(self: AgentTask, job: str) -> str:
    """Start an engine and collect a new job's tests, while the observer is still running the suite."""
    process = self.dispatcher().process
    runtime = process.ready("fixer")
    state = runtime.journal.state(job)
    with contextlib.suppress(PForgeError):  # the search will report the error, if it lasts
        request = state.opened and not state.ended and runtime.request(state.opened.request)
        if request and not takes_turns(request.settings):
            placement = process.placer.prepare(request)
            with runtime.workspace(runtime.agents["fixer"], job, request, placement).engine(request.tree) as engine:
                engine.warm(request.tree)
                return f"collecting in Python {engine.versions['python']}"
    return "not needed"
