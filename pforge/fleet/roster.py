"""The registry of a fleet's workers in Redis: their heartbeats, their agents' health, and recent incidents."""

import time
from typing import Any

from pforge.fleet.scheduler import Worker
from pforge.planning.efficiency import entropy
from pforge.records.planning import Deltas
from pforge.reflector.events import AgentHealthEvent
from pforge.storage.store import parse

WORKERS, INCIDENTS = "pforge:workers", "pforge:incidents"
SILENCE_SECONDS = 8
HALF_LIFE, MEMORY_SECONDS = 60, 3600


class Roster:
    def __init__(self, redis: Any) -> None:
        self._redis = redis

    def report(self, worker: Worker) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.set(f"pforge:worker:{worker.id}", worker.model_dump_json(), ex=SILENCE_SECONDS)
        pipeline.expire(_health(worker.id), MEMORY_SECONDS)
        pipeline.sadd(WORKERS, worker.id).expire(WORKERS, MEMORY_SECONDS).execute()

    def remove(self, worker: str) -> bool:
        """Returns whether the worker was on the roster."""
        keys = f"pforge:worker:{worker}", _health(worker), _jobs(worker)
        return bool(self._redis.pipeline().srem(WORKERS, worker).delete(*keys).execute()[0])

    def note_jobs(self, worker: str, jobs: list[str]) -> None:
        """The jobs whose tasks a worker is running. They outlast its report, for the line that says it has died."""
        self._redis.set(_jobs(worker), " ".join(jobs), ex=MEMORY_SECONDS)

    def last_jobs(self, worker: str) -> list[str]:
        return list((self._redis.get(_jobs(worker)) or b"").decode().split())

    def living_and_dead(self) -> tuple[list[Worker], list[str]]:
        """The living workers, and the ids of those that stopped reporting without a clean shutdown."""
        ids = sorted(worker.decode() for worker in self._redis.smembers(WORKERS))
        reports = self._redis.mget([f"pforge:worker:{worker}" for worker in ids]) if ids else []
        dead = [worker for worker, report in zip(ids, reports, strict=True) if not report]
        return [parse(Worker, report) for report in reports if report], dead

    def living(self) -> list[Worker]:
        return self.living_and_dead()[0]

    def note_health(self, worker: str, process: int, event: AgentHealthEvent) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.hset(_health(worker), f"{event.source}/{process}", event.model_dump_json())
        pipeline.expire(_health(worker), MEMORY_SECONDS).execute()

    def health(self, worker: str) -> list[AgentHealthEvent]:
        """The latest report of each agent in each of a worker's processes."""
        return [parse(AgentHealthEvent, text) for text in self._redis.hvals(_health(worker))]

    def note_incident(self, text: str) -> None:
        pipeline = self._redis.pipeline().zadd(INCIDENTS, {text: time.time()})
        pipeline.zremrangebyrank(INCIDENTS, 0, -101).expire(INCIDENTS, MEMORY_SECONDS).execute()

    def incidents(self) -> list[tuple[str, float]]:
        """The text and time of each recent incident, oldest first."""
        found = self._redis.zrangebyscore(INCIDENTS, time.time() - MEMORY_SECONDS, "+inf", withscores=True)
        return [(text.decode(), at) for text, at in found]

    def entropy(self) -> float:
        """H_process of the fleet. It is kept out of the jobs' journals, so that a crash changes no result."""
        return entropy(Deltas(waste=sum(0.5 ** (max(time.time() - at, 0) / HALF_LIFE) for _, at in self.incidents())))


def _jobs(worker: str) -> str:
    return f"pforge:jobs-of:{worker}"


def _health(worker: str) -> str:
    return f"pforge:health:{worker}"
