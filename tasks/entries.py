"""The tasks that open and cancel jobs."""

import re
import sys
from collections.abc import Callable
from typing import Any

import redis
from celery import Celery, Task
from celery.exceptions import Ignore

from pforge.errors import PForgeError
from pforge.fleet.calls import OWN_CODE, AskCall, Call, ReviewCall, read_call, take_in
from pforge.messaging import amp
from pforge.records.request import Request
from pforge.records.results import StopReason
from pforge.tasks import asking, names
from pforge.tasks.dispatch import Dispatcher, explain

JOB_ID = re.compile(r"[\w-]{1,64}", re.ASCII)  # it names files


def register(app: Celery, dispatcher: Callable[[], Dispatcher]) -> None:
    def on_failure(task: "Task[Any, Any]", error: Exception, job: str, *_: object) -> None:
        """Arguments that do not fit fail before the task's first line. Self-repair must not send them again."""
        if isinstance(error, TypeError):
            dispatcher().fail(job, PForgeError(f"{task.name} cannot take these arguments: {error}."))

    def entry(name: str) -> Any:
        options: dict[str, Any] = {"ignore_result": False, "throws": (PForgeError,), "on_failure": on_failure}
        return app.task(name=name, shared=False, lazy=False, bind=True, **options)

    def taken_in(call: Call) -> Request:
        return take_in(call, dispatcher().hub.settings.allowed_roots, dispatcher().hub.store)

    def fix(task: "Task[Any, Any]", /, *arguments: Any, **keywords: Any) -> None:
        _open(dispatcher(), task, lambda: taken_in(read_call(arguments, keywords, Call)))

    def review(task: "Task[Any, Any]", /, *arguments: Any, **keywords: Any) -> None:
        _open(dispatcher(), task, lambda: taken_in(read_call(arguments, keywords, ReviewCall)))

    def tidy(task: "Task[Any, Any]", /, *arguments: Any, **keywords: Any) -> None:
        goal = {"goal": "tidy"}
        _open(dispatcher(), task, lambda: taken_in(read_call(arguments, keywords, Call)).model_copy(update=goal))

    def ask(task: "Task[Any, Any]", /, *arguments: Any, **keywords: Any) -> None:
        def asked() -> Request | None:
            job = str(task.request.id)
            answer, request = asking.read(dispatcher().member, read_call(arguments, keywords, AskCall), job)
            dispatcher().note_answer(job, answer)
            return request

        _open(dispatcher(), task, asked)

    def open_sent(task: "Task[Any, Any]", /, request: str, spent: float = 0.0) -> None:
        _open(dispatcher(), task, lambda: dispatcher().runtime.request(request), spent)

    def mend(task: "Task[Any, Any]", /, *arguments: Any, **keywords: Any) -> None:
        def own_request() -> Request:
            if not all((OWN_CODE / part).exists() for part in ("pyproject.toml", "tests", "tasks")):
                raise PForgeError("This pForge was installed without its tests.", "Run the worker from a checkout.")
            call = read_call((str(OWN_CODE), *arguments), keywords, Call)
            return take_in(call, [str(OWN_CODE)], dispatcher().hub.store, sys.executable)

        _open(dispatcher(), task, own_request)

    def cancel(job: str) -> None:
        dispatcher().member.ready("summarizer")
        _end_if_cancelled(dispatcher(), job)

    entry(names.FIX)(fix)
    entry(names.REVIEW)(review)
    entry(names.TIDY)(tidy)
    entry(names.ASK)(ask)
    entry(names.OPEN)(open_sent)
    entry(names.MEND)(mend)
    app.task(name=names.CANCEL, shared=False, lazy=False)(cancel)


def _open(
    dispatcher: Dispatcher, task: "Task[Any, Any]", request: Callable[[], Request | None], spent: float = 0.0
) -> None:
    """The task leaves no result of its own: the job's takes that place when it closes."""
    job, hub = str(task.request.id), dispatcher.hub
    runtime = dispatcher.member.ready(names.agent_of(task.name))
    failure: PForgeError | None = None
    with hub.leases.once(job) as attempt:
        if not attempt:
            raise Ignore
        try:
            if not JOB_ID.fullmatch(job):
                raise PForgeError(f"{job!r} cannot be a job's id.", "Use up to 64 letters, digits and dashes.")
            if not runtime.journal.state(job).opened:
                dispatcher.check_attempt(attempt, task.name, job)
                if made := request():
                    runtime.open_job(job, made, float(spent))
        except redis.RedisError:
            raise
        except Exception as error:
            dispatcher.fail(job, failure := explain(error, task.name))
        else:
            if opened := runtime.journal.state(job).opened:
                hub.job_queue.enter(job, opened.project)
                _end_if_cancelled(dispatcher, job)
                dispatcher.admit()
            else:
                dispatcher.announce(job, None, "no job was asked for", 0.0)
    raise failure or Ignore()


def _end_if_cancelled(dispatcher: Dispatcher, job: str) -> None:
    """Any agent would end it, but its next message may be far down a queue."""
    runtime = dispatcher.runtime
    state = runtime.journal.state(job)
    if state.cancelled and state.opened and not state.ended:
        dispatcher.publish(runtime.end_job(job, amp.JobEnded(reason=StopReason.CANCELLED)))
