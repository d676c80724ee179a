"""The Celery app that the embedded mode and a fleet share: a queue for each agent, and only JSON messages."""

from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader
from kombu import Connection, Exchange, Queue

from pforge.messaging.subscriptions import AGENTS
from pforge.tasks.names import agent_of


class NoConfigLoader(BaseLoader):
    def read_configuration(self, env: str = "") -> Any:
        return {}


class App(Celery):
    """Never becomes the current app and ignores `CELERY_*` variables, since the user may have a Celery app too."""

    def __init__(self, broker: str, loader: type[BaseLoader] = NoConfigLoader, **options: Any) -> None:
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
