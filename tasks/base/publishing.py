"""A task for each subscription, named `pforge.<agent>.<verb>`."""

from collections.abc import Callable, Iterable
from typing import Any

from celery import Celery

from pforge.fleet.queues import DELIVERY, FIRST, LATER
from pforge.messaging.amp import Envelope, FixTask
from pforge.messaging.subscriptions import SUBSCRIPTIONS, Subscription, subscribers
from pforge.reflector.adapters import describe, events_of
from pforge.reflector.bus import EventBus
from pforge.tasks.names import JOB

Deliver = Callable[[Subscription, str], list[Envelope]]
SHARDS_AHEAD = 2  # of a wave; its others wait until every job has had as many


def register(app: Celery, deliver: Deliver) -> None:
    for subscription in SUBSCRIPTIONS:
        app.task(name=subscription.task, shared=False, lazy=False)(_body(deliver, subscription))


def publish(app: Celery, bus: EventBus, envelopes: Iterable[Envelope]) -> None:
    for ordinal, envelope in enumerate(envelopes):
        for event in events_of(envelope):
            bus.publish(event)
        later = isinstance(envelope.payload, FixTask) and ordinal >= SHARDS_AHEAD
        for subscription in subscribers(envelope.payload.topic):
            send(app, subscription, envelope, LATER if later else FIRST)


def send(app: Celery, subscription: Subscription, envelope: Envelope, priority: int = FIRST) -> None:
    app.send_task(
        subscription.task,
        [envelope.model_dump_json()],
        argsrepr=describe(envelope),
        headers={DELIVERY: subscription.delivery(envelope.id), JOB: envelope.job},
        priority=priority,
        ignore_result=True,
        add_to_parent=False,
    )


def _body(deliver: Deliver, subscription: Subscription) -> Callable[..., Any]:
    def handle(message: str) -> str:
        return "; ".join(map(describe, deliver(subscription, message))) or "nothing to add"

    return handle
