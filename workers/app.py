"""Makes the Celery app: a queue for each agent, and JSON alone on the wire."""

from collections.abc import Callable
from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader
from kombu import Exchange, Queue

from pforge.agents.runtime import Runtime
from pforge.messaging.subscriptions import AGENTS, SUBSCRIPTIONS
from pforge.tasks import agents
from pforge.workers import signals


class _Unconfigured(BaseLoader):
    def read_configuration(self, env: str = "") -> Any:
        return {}


def make_app(broker: str, runtime: Callable[[], Runtime]) -> Celery:
    """The app keeps clear of a Celery app that the user's program may have, and of its variables."""
    app = Celery("pforge", set_as_current=False, fixups=[], loader=_Unconfigured)
    app.backend_cls = "disabled"
    app.conf.update(
        broker_url=broker,
        broker_read_url=broker,
        broker_write_url=broker,
        accept_content=["json"],
        task_serializer="json",
        task_queues=[Queue(agent, Exchange(agent), routing_key=agent) for agent in AGENTS],
        task_routes={subscription.task: {"queue": subscription.agent} for subscription in SUBSCRIPTIONS},
        task_ignore_result=True,
    )
    agents.register(app, runtime)
    signals.reflect(app, runtime)
    return app
