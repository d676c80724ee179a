"""Turns Celery's signals into events. Celery swallows a handler's exceptions, so no job depends on a handler."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from celery import Celery, signals
from celery.exceptions import WorkerLostError

from pforge.messaging.subscriptions import AGENTS, SUBSCRIPTIONS
from pforge.records.redaction import redact
from pforge.reflector.events import RuntimeEvent
from pforge.runtime.activation import Runtime
from pforge.tasks.names import JOB

if TYPE_CHECKING:
    from pforge.fleet.worker_process import WorkerProcess


def reflect(app: Celery, runtime: Callable[[], Runtime]) -> None:
    def on_signal(kind: str, agent: str, sender: Any, exception: BaseException | None = None, **_: object) -> None:
        if isinstance(exception, WorkerLostError):  # this is the pool's parent, which has no agents
            return
        request = sender.request
        data = {"job": request.get(JOB), "task": sender.name, "id": request.id, "message": request.argsrepr}
        problem = {"error": redact(f"{type(exception).__name__}: {exception}")} if exception else {}
        runtime().bus.publish(RuntimeEvent(type=kind, source=agent, data={**data, **problem}))
        if kind != "task_started":
            runtime().tick(agent)

    kinds = {"task_started": signals.task_prerun, "task_succeeded": signals.task_success, "error": signals.task_failure}
    for subscription in SUBSCRIPTIONS:
        for kind, signal in kinds.items():
            handler = functools.partial(on_signal, kind, subscription.agent)
            signal.connect(handler, sender=app.tasks[subscription.task], weak=False)


def served_by(app: Celery) -> list[str]:
    return [agent for agent in AGENTS if agent in app.amqp.queues.consume_from]


def drive_lifecycle(app: Celery, process: Callable[[], "WorkerProcess"]) -> None:
    """Each process of a pool has its own agents, which start and stop with that process."""
    signals.worker_process_init.connect(lambda **_: process().join(served_by(app)), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: process().leave(), weak=False)
