"""A task for each subscription, named `pforge.<agent>.<verb>`."""

from collections.abc import Callable, Iterable
from typing import Any

from celery import Celery

from pforge.agents.runtime import Runtime
from pforge.messaging.amp import Envelope
from pforge.messaging.subscriptions import SUBSCRIPTIONS, Subscription, subscribers
from pforge.reflector.adapters import describe, events_of


def register(app: Celery, runtime: Callable[[], Runtime]) -> None:
    for subscription in SUBSCRIPTIONS:
        app.task(name=subscription.task, shared=False, lazy=False)(_body(app, runtime, subscription))


def publish(app: Celery, runtime: Runtime, envelopes: Iterable[Envelope]) -> None:
    for envelope in envelopes:
        for event in events_of(envelope):
            runtime.bus.publish(event)
        for subscription in subscribers(envelope.payload.topic):
            app.send_task(
                subscription.task, [envelope.model_dump_json()], argsrepr=describe(envelope), ignore_result=True
            )


def _body(app: Celery, runtime: Callable[[], Runtime], subscription: Subscription) -> Callable[..., Any]:
    def deliver(message: str) -> list[str]:
        envelopes = runtime().activate(subscription.agent, message)
        publish(app, runtime(), envelopes)
        return [describe(envelope) for envelope in envelopes]

    return deliver
