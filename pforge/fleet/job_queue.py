"""The fleet's open jobs, in three Redis hashes: called, waiting (the snapshot is taken), and running."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pforge.fleet.scheduler import Ticket, next_jobs

CALLED, WAITING, RUNNING = "pforge:called", "pforge:waiting", "pforge:running"
RETRY_SECONDS = 0.05  # a transaction is repeated for as long as Redis is full


class RecordedCall(NamedTuple):
    """The call of an entry task, stored so that self-repair can send it again if the queue loses it."""

    task: str
    arguments: list[Any]
    keywords: dict[str, Any]


class JobQueue:
    def __init__(self, redis: Any, retention: int) -> None:
        self._redis, self._retention = redis, retention

    def note_call(self, job: str, call: RecordedCall) -> None:
        pipeline = self._redis.pipeline().hset(CALLED, job, json.dumps(call, default=str))
        pipeline.expire(CALLED, self._retention).execute()

    def calls(self) -> dict[str, RecordedCall]:
        return {job.decode(): RecordedCall(*json.loads(text)) for job, text in self._redis.hgetall(CALLED).items()}

    def enter(self, job: str, project: str) -> None:
        pipeline = self._redis.pipeline().hsetnx(WAITING, job, json.dumps([project, time.time()]))
        pipeline.expire(WAITING, self._retention).hdel(CALLED, job).execute()

    def leave(self, job: str) -> None:
        self._redis.pipeline().hdel(CALLED, job).hdel(WAITING, job).hdel(RUNNING, job).execute()

    def withdraw(self, job: str) -> None:
        self._redis.hdel(CALLED, job)

    def holds(self, job: str) -> bool:
        """Reading the hashes in the order that a job moves needs no transaction, which a full Redis would refuse."""
        pipeline = self._redis.pipeline(transaction=False)
        return any(pipeline.hexists(CALLED, job).hexists(WAITING, job).hexists(RUNNING, job).execute())

    def count_queued(self) -> int:
        """The calls and jobs that have yet to start."""
        return len({*self._redis.hkeys(CALLED), *self._redis.hkeys(WAITING)})

    def waiting(self) -> list[Ticket]:
        return _tickets(self._redis.hgetall(WAITING))

    def running(self) -> list[Ticket]:
        return _tickets(self._redis.hgetall(RUNNING))

    def admit(self, room: Callable[[Sequence[Ticket]], int]) -> list[str]:
        """Start waiting jobs, and return their ids. `room` is given the running jobs, and says how many may start."""

        def move(pipeline: Any) -> list[str]:
            running = _tickets(pipeline.hgetall(RUNNING))
            count = room(running)
            chosen = next_jobs(_tickets(pipeline.hgetall(WAITING)), running, count) if count else []
            pipeline.multi()
            for ticket in chosen:
                pipeline.hdel(WAITING, ticket.job).hset(RUNNING, ticket.job, json.dumps([ticket.project, time.time()]))
                pipeline.expire(RUNNING, self._retention)
            return [ticket.job for ticket in chosen]

        if not self._redis.exists(WAITING):
            return []
        return list(self._redis.transaction(move, RUNNING, value_from_callable=True, watch_delay=RETRY_SECONDS))


def _tickets(stored: dict[bytes, bytes]) -> list[Ticket]:
    tickets = (Ticket(job.decode(), *json.loads(text)) for job, text in stored.items())
    return sorted(tickets, key=lambda ticket: ticket.since)
