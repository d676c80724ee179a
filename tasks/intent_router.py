"""Queue `intent_router`: turns plain words into a job. It hears no messages; its task is `pforge.ask` in `entries.py`.

Nobody is there to confirm an action on a fleet, so the task opens jobs and never writes files.
"""

from pathlib import Path

from pforge.agents.intent_router_agent import IntentRouterAgent
from pforge.errors import PForgeError
from pforge.fleet.calls import AskCall, Call, ReviewCall
from pforge.intent.scope import selection
from pforge.llm.meter import Meter
from pforge.records.intents import JOBS, NARROWED, Answer
from pforge.records.request import Request
from pforge.settings import LONGEST_LIMIT, load_settings
from pforge.snapshots.tree import Tree
from pforge.tasks.base import AgentTask

NOT_WRITTEN = "A fleet writes no files: `pforge approve` does, where the project is."
NOT_RUN = "Only fix, locate, review and tidy run on a fleet. Run this command where the project is."


def interpret(task: AgentTask, call: AskCall) -> Request | None:
    """Store how the text was understood, and return the request of the job that it asks for, if any."""
    dispatcher, job = task.dispatcher(), str(task.request.id)
    agent, store = dispatcher.runtime.agents["intent_router"], dispatcher.connection.store
    assert isinstance(agent, IntentRouterAgent)
    settings = load_settings(Path(), {}, isolated=True)
    intent = agent.understand(call.text, Meter(store, job, settings) if settings.model else None)
    if intent.kind not in JOBS:
        if intent.kind:
            intent = intent.model_copy(update={"notes": [*intent.notes, NOT_RUN]})
        dispatcher.note_answer(job, Answer.of(intent, intent.command()))
        return None
    if not call.project:
        raise PForgeError(f"That asks for `pforge {intent.kind}`, so the task needs `project`.")
    if intent.apply:
        intent = intent.model_copy(update={"apply": False, "notes": [*intent.notes, NOT_WRITTEN]})
    seconds = call.time_limit or (intent.time_limit and min(intent.time_limit, LONGEST_LIMIT))
    fields = {"project": call.project, "ref": call.ref, "time_limit": seconds}
    if intent.kind == "review":
        job_call: Call = ReviewCall.model_validate({**fields, "base": intent.base or None})
    else:
        job_call = Call.model_validate(fields)
    request = dispatcher.request_for(job_call, goal=intent.kind)
    if intent.kind in NARROWED and intent.paths:
        tree = Tree.load(store, request.tree)
        tests = selection(
            intent.paths, request.project, tree.files(), lambda path: store.get(tree.entries[path].content)
        )
        request = request.model_copy(update={"pytest_args": tests})
    dispatcher.note_answer(job, Answer.of(intent, intent.command(request.pytest_args)))
    return request
