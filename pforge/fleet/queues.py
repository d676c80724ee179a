"""Looks into the queues, as kombu lays them out in Redis."""

import contextlib
import json
import time
from collections.abc import Iterable
from typing import Any

from pforge.messaging.subscriptions import AGENTS

FIRST, LATER = 0, 3  # priorities
SEPARATOR = "\x06\x16"
# Under kombu's own names, the short timeout would take back the tasks of any other Celery app on this Redis.
UNACKED, UNACKED_INDEX = "pforge:unacked", "pforge:unacked-index"
TRANSPORT_OPTIONS = {
    "priority_steps": [FIRST, LATER],
    "unacked_key": UNACKED,
    "unacked_index_key": UNACKED_INDEX,
    "unacked_mutex_key": "pforge:unacked-mutex",
    "unacked_mutex_expire": 3,  # a killed worker may have held it
    "visibility_timeout": 6,  # a living worker renews its tasks
    "unacked_restore_interval": 1,
    "unacked_restore_throttle": 1,
    "socket_timeout": 10,
    "socket_connect_timeout": 5,
    "health_check_interval": 10,
}
DELIVERY = "pforge_delivery"  # the header that names a message and its reader


class Queues:
    def __init__(self, redis: Any) -> None:
        self._redis = redis

    def backlog(self) -> dict[str, int]:
        pipeline = self._redis.pipeline(transaction=False)
        for agent in AGENTS:
            pipeline.llen(agent).llen(f"{agent}{SEPARATOR}{LATER}")
        sizes = pipeline.execute()
        return {agent: sum(sizes[2 * index : 2 * index + 2]) for index, agent in enumerate(AGENTS)}

    def contents(self) -> tuple[set[str], set[str]]:
        """The deliveries that are queued first or are in a worker's hands, and those that are queued for later."""
        pipeline = self._redis.pipeline().hvals(UNACKED)
        for agent in AGENTS:
            pipeline.lrange(agent, 0, -1).lrange(f"{agent}{SEPARATOR}{LATER}", 0, -1)
        in_hand, *lists = pipeline.execute()
        first = _names(in_hand).union(*map(_names, lists[0::2]))
        return first, set[str]().union(*map(_names, lists[1::2])) - first

    def renew(self, tags: Iterable[str]) -> None:
        """Keep kombu from taking back messages that this worker still holds."""
        if held := dict.fromkeys(tags, time.time()):
            self._redis.zadd(UNACKED_INDEX, held, xx=True)


def _names(messages: Iterable[bytes]) -> set[str]:
    names = set()
    for text in messages:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):  # not one of ours
            message = json.loads(text)
            headers = (message[0] if isinstance(message, list) else message)["headers"]
            names.add(headers.get(DELIVERY) or headers["id"])
    return names
