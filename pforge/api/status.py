"""A fleet at a glance."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Literal

from pforge.fleet.connection import FleetConnection
from pforge.fleet.scheduler import Worker
from pforge.messaging.subscriptions import AGENTS
from pforge.orchestrator.journal import Journal
from pforge.records.base import Record
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent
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
    failing: int | None  # None before the first look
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


def status_of(hub: FleetConnection) -> FleetStatus:
    workers, backlog, journal = hub.roster.living(), hub.queues.backlog(), Journal(hub.store)
    health = [event for worker in workers for event in hub.roster.health(worker.id)]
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
        for ticket in hub.job_queue.running()
        for state in [journal.state(ticket.job)]
    ]
    return FleetStatus(
        broker=hub.settings.address,
        workers=[
            WorkerStatus(name=one.name, agents=one.agents, processes=one.processes, busy=len(one.working))
            for one in workers
        ],
        queues=queues,
        unserved=[queue.agent for queue in queues if not queue.workers],
        beat=hub.has_beat(),
        jobs=jobs,
        queued=len(hub.job_queue.calls().keys() | {ticket.job for ticket in hub.job_queue.waiting()}),
        efficiency=round(statistics.mean(job.efficiency for job in jobs), 3) if jobs else None,
        entropy=round(hub.roster.entropy(), 3),
        incidents=[text for text, _ in hub.roster.incidents()[-SHOWN_INCIDENTS:]],
        watched=[
            WatchStatus(
                project=one.project, failing=one.failing if one.request else None, job=one.job, problem=one.problem
            )
            for one in (last_seen(hub.store, project) for project in hub.watched())
        ],
    )


def outage(hub: FleetConnection) -> RuntimeEvent:
    return RuntimeEvent(type="waiting", source="fleet", data={"reason": f"waiting for Redis at {hub.settings.address}"})


def follow(hub: FleetConnection, after: int | None) -> Iterator[RuntimeEvent]:
    """Every event after the one numbered so, or from now on, without end."""
    position = hub.stream.latest() if after is None else after
    while True:
        for event in hub.stream.read(position, 5):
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
        handled=round(sum(one["handled"] for one in scores)),
        failed=round(sum(one["handled"] * (1 - one["success"]) for one in scores)),
    )
