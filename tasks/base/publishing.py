"""Sends each AMP message to the tasks that hear it, and its events to the reflectors."""

from collections.abc import Iterable

from celery import Celery

from pforge.fleet.queues import DELIVERY, FIRST, LATER
from pforge.messaging.amp import Envelope, FixTask
from pforge.messaging.subscriptions import Subscription, subscribers
from pforge.reflector.adapters import describe, events_of
from pforge.reflector.bus import EventBus
from pforge.tasks.names import JOB

SHARDS_AHEAD = 2  # the later shards of a wave get a low priority, so that one job cannot take every fixer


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
