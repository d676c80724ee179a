"""Reads the status of a fleet from Redis: its workers, queues, jobs and watched projects."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Literal

from pforge.fleet.connection import FleetConnection
from pforge.fleet.scheduler import Worker
from pforge.messaging.subscriptions import AGENTS
from pforge.orchestrator.journal import Journal
from pforge.records.base import Record
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent, waiting
from pforge.runtime.watcher import last_seen

SHOWN_INCIDENTS = 5


class WorkerStatus(Record):
    name: str
    agents: list[str]
    processes: int
    busy: int


class QueueStatus(Record):
    agent: str
    workers: int
    backlog: int
    phase: str | None
    handled: int
    failed: int


class JobStatus(Record):
    job: str
    project: str
    awaits: list[str]  # agents
    seconds: float
    efficiency: float
    entropy: float


class WatchStatus(Record):
    project: str
    failing: int | None  # None before the first test run
    job: str | None
    problem: str


class FleetStatus(Record):
    version: Literal[1] = 1
    broker: str
    workers: list[WorkerStatus]
    queues: list[QueueStatus]
    unserved: list[str]
    beat: bool
    jobs: list[JobStatus]
    queued: int
    efficiency: float | None  # the mean of the running jobs
    entropy: float
    incidents: list[str]
    watched: list[WatchStatus]


def status_of(connection: FleetConnection) -> FleetStatus:
    workers, backlog, journal = connection.roster.living(), connection.queues.backlog(), Journal(connection.store)
    health = [event for worker in workers for event in connection.roster.health(worker.id)]
    queues = [_queue(agent, workers, backlog[agent], health) for agent in AGENTS]
    jobs = [
        JobStatus(
            job=ticket.job,
            project=ticket.project,
            awaits=sorted({subscription.agent for subscription, _ in state.pending()}),
            seconds=round(state.now, 1),
            efficiency=round(state.efficiency, 3),
            entropy=round(state.entropy, 3),
        )
        for ticket in connection.job_queue.running()
        for state in [journal.state(ticket.job)]
    ]
    return FleetStatus(
        broker=connection.settings.address,
        workers=[
            WorkerStatus(name=worker.name, agents=worker.agents, processes=worker.processes, busy=len(worker.working))
            for worker in workers
        ],
        queues=queues,
        unserved=[queue.agent for queue in queues if not queue.workers],
        beat=connection.has_beat(),
        jobs=jobs,
        queued=connection.job_queue.count_queued(),
        efficiency=round(statistics.mean(job.efficiency for job in jobs), 3) if jobs else None,
        entropy=round(connection.roster.entropy(), 3),
        incidents=[text for text, _ in connection.roster.incidents()[-SHOWN_INCIDENTS:]],
        watched=[_watch_status(connection, project) for project in connection.watched()],
    )


def _watch_status(connection: FleetConnection, project: str) -> WatchStatus:
    watched = last_seen(connection.store, project)
    failing = watched.failing if watched.request else None
    return WatchStatus(project=watched.project, failing=failing, job=watched.job, problem=watched.problem)


def outage(connection: FleetConnection) -> RuntimeEvent:
    return waiting(f"waiting for Redis at {connection.settings.address}")


def follow(connection: FleetConnection, after: int | None) -> Iterator[RuntimeEvent]:
    """Yield events without end, starting after the sequence number `after`, or else from now."""
    position = connection.stream.latest() if after is None else after
    while True:
        for event in connection.stream.read(position, 5):
            position = event.sequence
            yield event


def _queue(agent: str, workers: Sequence[Worker], backlog: int, health: Sequence[AgentHealthEvent]) -> QueueStatus:
    serving = [worker for worker in workers if agent in worker.agents]
    scores = [event.scores for event in health if event.source == agent]
    phase = "active" if any(agent in worker.working for worker in serving) else "quiescent" if scores else "warmup"
    return QueueStatus(
        agent=agent,
        workers=len(serving),
        backlog=backlog,
        phase=phase if serving else None,
        handled=round(sum(score["handled"] for score in scores)),
        failed=round(sum(score["handled"] * (1 - score["success"]) for score in scores)),
    )
