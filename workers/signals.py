"""Turns Celery's task signals into RuntimeEvents. Celery swallows what a handler raises, so none advances a job."""

import functools
from collections.abc import Callable
from typing import Any

from celery import Celery, signals

from pforge.agents.runtime import Runtime
from pforge.messaging.redaction import redact
from pforge.messaging.subscriptions import SUBSCRIPTIONS
from pforge.reflector.events import RuntimeEvent


def reflect(app: Celery, runtime: Callable[[], Runtime]) -> None:
    def tell(kind: str, agent: str, sender: Any, exception: BaseException | None = None, **_: object) -> None:
        data = {"task": sender.name, "id": sender.request.id, "message": sender.request.argsrepr}
        problem = {"error": redact(f"{type(exception).__name__}: {exception}")} if exception else {}
        runtime().bus.publish(RuntimeEvent(type=kind, source=agent, data={**data, **problem}))
        if kind != "task_started":
            runtime().tick(agent)

    kinds = {"task_started": signals.task_prerun, "task_succeeded": signals.task_success, "error": signals.task_failure}
    for subscription in SUBSCRIPTIONS:
        for kind, signal in kinds.items():
            signal.connect(
                functools.partial(tell, kind, subscription.agent), sender=app.tasks[subscription.task], weak=False
            )
