"""Locks in Redis that expire unless renewed. They tell a duplicate delivery from a retry after a crash."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

LEASE_SECONDS, RENEWAL_SECONDS = 4, 1.0
MAX_TRIES = 5
TRIES_SECONDS, DONE_SECONDS = 3600, 120
POLL_SECONDS = 0.1
# Returns the number of this try, 0 if the work is done, or minus the milliseconds left of another holder's lease.
CLAIM = """
local tries = redis.call('GET', KEYS[2])
if tries == 'done' then return 0 end
if redis.call('GET', KEYS[1]) == ARGV[1] then return tonumber(tries) end
if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', ARGV[2]) then return -1 - redis.call('PTTL', KEYS[1]) end
tries = (tonumber(tries) or 0) + 1
redis.call('SET', KEYS[2], tries, 'EX', ARGV[3])
return tries
"""
RENEW = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2]) end
"""
RELEASE = """
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
if ARGV[2] == '' then redis.call('DEL', KEYS[2]) else redis.call('SET', KEYS[2], 'done', 'EX', ARGV[2]) end
"""
GIVE_BACK = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
redis.call('DEL', KEYS[1])
if tonumber(redis.call('GET', KEYS[2])) then redis.call('DECR', KEYS[2]) end
"""


class HandedBack(Exception):
    """The worker is stopping, and leaves this work to another. The lease is freed, and the try does not count."""


class Leases:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._claim, self._renew, self._release = map(redis.register_script, (CLAIM, RENEW, RELEASE))
        self._give_back = redis.register_script(GIVE_BACK)
        self._held: dict[str, str] = {}
        self._renewing = threading.Lock()

    @contextlib.contextmanager
    def once(self, name: str) -> Iterator[int]:
        """For work that is done once. Yields the number of this try, or 0 if it is done or being done."""
        holder = uuid.uuid4().hex
        answer = self._try(name, holder)
        while answer < 0:  # someone holds the lease: wait until it expires, or is renewed by a living holder
            time.sleep(POLL_SECONDS)
            earlier, answer = answer, self._try(name, holder)
            if answer < earlier:
                break
        with self._holding(name, holder, answer, DONE_SECONDS):
            yield max(answer, 0)

    @contextlib.contextmanager
    def if_free(self, name: str) -> Iterator[int]:
        """For recurring work. Yields the number of tries since the last success, or 0 if the lease is taken."""
        holder = uuid.uuid4().hex
        with self._holding(name, holder, answer := self._try(name, holder)):
            yield max(answer, 0)

    @contextlib.contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """A blocking lock."""
        while True:
            with self.if_free(f"turn:{name}") as free:
                if free:
                    yield
                    return
            time.sleep(POLL_SECONDS)

    def renew(self) -> None:
        with self._renewing:
            for name, holder in list(self._held.items()):
                self._renew(_keys(name), [holder, LEASE_SECONDS])

    def taken(self, names: Iterable[str]) -> set[str]:
        names = list(names)
        holders = self._redis.mget([_keys(name)[0] for name in names]) if names else []
        return {name for name, holder in zip(names, holders, strict=True) if holder}

    def reopen(self, name: str) -> None:
        """Clear the mark that the work is done, when the journal shows that it is not."""
        if self._redis.get(key := _keys(name)[1]) == b"done":
            self._redis.delete(key)

    def _try(self, name: str, holder: str) -> int:
        return int(self._claim(_keys(name), [holder, LEASE_SECONDS, TRIES_SECONDS]))

    @contextlib.contextmanager
    def _holding(self, name: str, holder: str, answer: int, done_seconds: int | None = None) -> Iterator[None]:
        """If the body raises an error, the lease is left to expire, as if the process had been killed."""
        if answer <= 0:
            yield
            return
        self._held[name] = holder
        try:
            try:
                yield
            finally:
                with self._renewing:  # otherwise a late renewal could bring back the lease
                    self._held.pop(name, None)
        except HandedBack:
            self._give_back(_keys(name), [holder])
            raise
        self._release(_keys(name), [holder, done_seconds or ""])


def _keys(name: str) -> list[str]:
    return [f"pforge:lease:{name}", f"pforge:tries:{name}"]
