"""A request in plain words on a fleet. Nobody is there to confirm, so it opens jobs and never writes."""

from pathlib import Path

from pforge.agents.intent_router_agent import IntentRouterAgent
from pforge.errors import PForgeError
from pforge.fleet.calls import AskCall, Call, ReviewCall, take_in
from pforge.fleet.worker_process import WorkerProcess
from pforge.intent.scope import selection
from pforge.llm.meter import Meter
from pforge.records.intents import JOBS, NARROWED, Answer
from pforge.records.request import Request
from pforge.settings import LONGEST_LIMIT, load_settings
from pforge.snapshots.tree import Tree

NOT_WRITTEN = "A fleet writes no files: `pforge approve` does, where the project is."
NOT_RUN = "Only fix, locate, review and tidy run on a fleet. Run this command where the project is."


def read(member: WorkerProcess, call: AskCall, job: str) -> tuple[Answer, Request | None]:
    """With the request, if a job is asked for."""
    agent, store = member.runtime.agents["intent_router"], member.hub.store
    assert isinstance(agent, IntentRouterAgent)
    settings = load_settings(Path(), {}, isolated=True)
    intent = agent.understand(call.text, Meter(store, job, settings) if settings.model else None)
    if intent.kind not in JOBS:
        intent = intent.model_copy(update={"notes": [*intent.notes, *[NOT_RUN] * bool(intent.kind)]})
        return Answer.of(intent, intent.command()), None
    if not call.project:
        raise PForgeError(f"That asks for `pforge {intent.kind}`, so the task needs `project`.")
    intent = intent.model_copy(update={"apply": False, "notes": [*intent.notes, *[NOT_WRITTEN] * intent.apply]})
    seconds = call.time_limit or (intent.time_limit and min(intent.time_limit, LONGEST_LIMIT))
    facts = {"project": call.project, "ref": call.ref, "time_limit": seconds}
    meant = (
        ReviewCall.model_validate({**facts, "base": intent.base or None})
        if intent.kind == "review"
        else Call.model_validate(facts)
    )
    request = take_in(meant, member.hub.settings.allowed_roots, store)
    changes: dict[str, object] = {"goal": intent.kind}
    if intent.kind in NARROWED and intent.paths:
        tree = Tree.load(store, request.tree)
        changes["pytest_args"] = selection(
            intent.paths, request.project, tree.files(), lambda path: store.get(tree.entries[path].content)
        )
    request = request.model_copy(update=changes)
    return Answer.of(intent, intent.command(request.pytest_args)), request
