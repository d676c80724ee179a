"""Lets a worker outlive a restart of Redis."""

from typing import Any

import redis
from kombu.transport import redis as kombu_redis


class _Channel(kombu_redis.Channel):
    def _connparams(self, asynchronous: bool = False) -> Any:
        """A task that ends after the restart is acknowledged on its old channel. kombu 5.7 would end the worker."""
        if getattr(self.connection, "client", None) is None:
            raise redis.ConnectionError("The channel's connection is closed.")
        return super()._connparams(asynchronous)  # type: ignore[misc]


def install() -> None:
    kombu_redis.Transport.Channel = _Channel
