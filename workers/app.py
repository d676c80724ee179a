"""The Celery app of both modes: a queue for each agent, and JSON alone on the wire."""

from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader
from kombu import Connection, Exchange, Queue

from pforge.messaging.subscriptions import AGENTS
from pforge.tasks.names import agent_of


class Unconfigured(BaseLoader):
    def read_configuration(self, env: str = "") -> Any:
        return {}


class App(Celery):
    """It keeps clear of a Celery app that the user's program may have, and of that app's variables."""

    def __init__(self, broker: str, loader: type[BaseLoader] = Unconfigured, **options: Any) -> None:
        super().__init__("pforge", set_as_current=False, fixups=[], loader=loader, **options)
        self._broker, self.backend_cls = broker, "disabled"
        self.conf.update(
            broker_url=broker,
            accept_content=["json"],
            task_serializer="json",
            task_queues=[Queue(agent, Exchange(agent), routing_key=agent) for agent in AGENTS],
            task_routes=[lambda name, *_, **__: {"queue": agent_of(name)}],
            task_default_queue=AGENTS[0],
            task_ignore_result=True,
        )

    def connection_for_read(self, url: str | None = None, **options: Any) -> Connection:
        return super().connection_for_read(url or self._broker, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Connection:
        return super().connection_for_write(url or self._broker, **options)
