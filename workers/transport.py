"""Patches kombu's transport, so that a worker survives a Redis that restarts. A full Redis counts as unreachable."""

from typing import Any

import redis
from kombu.transport import redis as kombu_redis
from kombu.transport import virtual

from pforge.fleet.connection import has_room


class _QoS(kombu_redis.QoS):
    """If a full Redis refuses an ack, free the prefetch slot all the same. The message is redelivered later."""

    def ack(self, delivery_tag: Any) -> None:
        try:
            super().ack(delivery_tag)
        except redis.OutOfMemoryError:
            virtual.QoS.ack(self, delivery_tag)

    def reject(self, delivery_tag: Any, requeue: bool = False) -> None:
        try:
            super().reject(delivery_tag, requeue)
        except redis.OutOfMemoryError:
            virtual.QoS.ack(self, delivery_tag)


class Channel(kombu_redis.Channel):
    QoS = _QoS

    def __init__(self, *arguments: Any, **options: Any) -> None:
        """Refusing to open makes Celery pause between its tries, and leaves the messages in their queues."""
        super().__init__(*arguments, **options)
        if not has_room(self.client):
            self.close()
            raise redis.ConnectionError("Redis is full")

    def _connparams(self, asynchronous: bool = False) -> Any:
        """A task that ends after the restart is acknowledged on its old channel. kombu 5.7 would end the worker."""
        if getattr(self.connection, "client", None) is None:
            raise redis.ConnectionError("The channel's connection is closed.")
        return super()._connparams(asynchronous)  # type: ignore[misc]


def install() -> None:
    kombu_redis.Transport.Channel = Channel
    kombu_redis.Transport.connection_errors += (redis.OutOfMemoryError,)
