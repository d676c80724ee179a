"""Reads the Celery queues directly from the Redis lists in which kombu keeps them."""

import contextlib
import json
import time
from collections.abc import Iterable
from itertools import chain
from typing import Any

from pforge.messaging.subscriptions import AGENTS

FIRST, LATER = 0, 3  # priorities
SEPARATOR = "\x06\x16"  # kombu puts this between a queue's name and a priority
# Under kombu's own names, the short timeout would take back the tasks of any other Celery app on this Redis.
UNACKED, UNACKED_INDEX = "pforge:unacked", "pforge:unacked-index"
TRANSPORT_OPTIONS = {
    "priority_steps": [FIRST, LATER],
    "unacked_key": UNACKED,
    "unacked_index_key": UNACKED_INDEX,
    "unacked_mutex_key": "pforge:unacked-mutex",
    "unacked_mutex_expire": 3,  # short, since a killed worker may have held the mutex
    "visibility_timeout": 6,  # a living worker renews its tasks
    "unacked_restore_interval": 1,
    "unacked_restore_throttle": 1,
    "socket_timeout": 10,
    "socket_connect_timeout": 5,
    "health_check_interval": 10,
}
DELIVERY = "pforge_delivery"  # the header that names a message and its reader
SENT = "pforge_sent"  # the header that says when a message was sent


class Queues:
    def __init__(self, redis: Any) -> None:
        self._redis = redis

    def backlog(self) -> dict[str, int]:
        pipeline = self._redis.pipeline(transaction=False)
        for agent in AGENTS:
            pipeline.llen(agent).llen(f"{agent}{SEPARATOR}{LATER}")
        sizes = pipeline.execute()
        return {agent: sum(sizes[2 * index : 2 * index + 2]) for index, agent in enumerate(AGENTS)}

    def waits(self) -> dict[str, float]:
        """For each queue, the seconds since its oldest message was sent. Other apps' messages do not say."""
        pipeline = self._redis.pipeline(transaction=False)
        for agent in AGENTS:
            pipeline.lindex(agent, -1).lindex(f"{agent}{SEPARATOR}{LATER}", -1)  # kombu takes from the right
        now = time.time()
        waits = [max(now - _sent_at(text, now), 0.0) for text in pipeline.execute()]
        return {agent: max(waits[2 * index : 2 * index + 2]) for index, agent in enumerate(AGENTS)}

    def contents(self) -> tuple[set[str], set[str]]:
        """The ids of the deliveries that are running or queued as FIRST, and of those queued only as LATER."""
        pipeline = self._redis.pipeline().hvals(UNACKED)
        for agent in AGENTS:
            pipeline.lrange(agent, 0, -1).lrange(f"{agent}{SEPARATOR}{LATER}", 0, -1)
        unacked, *lists = pipeline.execute()
        first = _delivery_ids(chain(unacked, *lists[0::2]))
        return first, _delivery_ids(chain(*lists[1::2])) - first

    def renew(self, tags: Iterable[str]) -> None:
        """Keep kombu from taking back messages that this worker still holds."""
        if held := dict.fromkeys(tags, time.time()):
            self._redis.zadd(UNACKED_INDEX, held, xx=True)


def _sent_at(message: bytes | None, default: float) -> float:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return float(json.loads(message or b"{}")["headers"][SENT])
    return default


def _delivery_ids(messages: Iterable[bytes]) -> set[str]:
    ids = set()
    for text in messages:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):  # another app's message
            message = json.loads(text)
            headers = (message[0] if isinstance(message, list) else message)["headers"]
            ids.add(headers.get(DELIVERY) or headers["id"])
    return ids
