"""Follows the events of a project or of a fleet, and makes the snapshots that `top` and `shell` show."""

import contextlib
import heapq
import threading
import time
from collections.abc import Iterator
from typing import Any, Self

from pforge.api.dashboard import AgentView, JobView, Snapshot
from pforge.api.jobs import ONLY_LOCAL, Finished, JobSummary, list_jobs
from pforge.api.project import Project
from pforge.api.status import FleetStatus, status_of
from pforge.errors import PForgeError
from pforge.fleet.connection import explained, open_connection
from pforge.fleet.settings import load_fleet_settings
from pforge.messaging.subscriptions import AGENTS
from pforge.records.results import FixResult
from pforge.reflector.bus import deliver
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.flux import FluxReflector, Health
from pforge.reflector.log import Tail, is_gone

FLEET_HISTORY = 3000  # how many past events are read at the start
RELIST_SECONDS = 2.0  # an edit makes a patch stale without any event
SHOWN_JOBS = 100
RELIST_EVENTS = {"JOB.OPENED", "JOB.CLOSED", "proposal_resolved", "command_end"}


class Monitor:
    """Follows the fleet if the project was given a broker, and else the local event log. It is thread-safe."""

    def __init__(self, project: Project) -> None:
        self.project, self.reflector = project, FluxReflector()
        self._opened, self._lock = contextlib.ExitStack(), threading.RLock()
        self._tail = self._opened.enter_context(contextlib.closing(Tail(project.cache)))
        self._jobs: list[JobSummary] = []
        self._finished: dict[str, Finished] = {}
        self._fleet: FleetStatus | None = None
        self._connected, self._position, self._listed_at, self._note = False, 0, -float("inf"), ""

    def __enter__(self) -> Self:
        """A fleet that a flag names must be reachable at the start. Later outages are only noted."""
        if self.project.broker is not None:
            with self.connected():
                self._position = max(self.project.connection.stream.latest() - FLEET_HISTORY, 0)
        return self

    def __exit__(self, *outcome: Any) -> None:
        with self._lock:
            self._opened.close()

    def look(self, afresh: bool = False) -> Snapshot:
        """Read the new events, and return a snapshot. After an error it has the last known state, and a note."""
        with self._lock:
            try:
                events = self._tail.read() if self.project.broker is None else self._fleet_events()
                for event in events:
                    with contextlib.suppress(LookupError, TypeError):  # the event lacks a field
                        deliver(self.reflector, event)
                is_outdated = any(event.data.get("topic", event.type) in RELIST_EVENTS for event in events)
                if afresh or is_outdated or time.monotonic() - self._listed_at > RELIST_SECONDS:
                    self._relist()
                self._reconcile()
            except (PForgeError, OSError) as error:
                self._note = error.cause if isinstance(error, PForgeError) else str(error)
                self.reflector.prompt.trouble, self._listed_at = self._note, -float("inf")
            return self._snapshot()

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Wrap work that needs the fleet. It fails at once if Redis is down, since a screen must not freeze."""
        settings = load_fleet_settings(self.project.broker)
        with self._lock, explained(settings):
            if not self._connected:
                self.project.connection = self._opened.enter_context(open_connection(settings, outage=0))
                self._connected = True
            yield

    @contextlib.contextmanager
    def deciding(self, job: str) -> Iterator[Project]:
        """The project, for a decision on this job's patch."""
        on_fleet = any(listed.job == job and listed.fleet for listed in self._jobs)
        with self._lock, self.connected() if on_fleet else contextlib.nullcontext():
            self._listed_at = -float("inf")
            yield self.project

    def _fleet_events(self) -> list[RuntimeEvent]:
        found: list[RuntimeEvent] = []
        with self.connected():
            self._fleet = status_of(self.project.connection)
            while len(found) < FLEET_HISTORY and (more := self.project.connection.stream.read(self._position, 0)):
                found, self._position = found + more, more[-1].sequence
        # Decisions on patches are made on this machine, so only the local log has them.
        decided = (event for event in self._tail.read() if event.type == "proposal_resolved")
        return list(heapq.merge(found, decided, key=lambda event: event.timestamp))

    def _relist(self) -> None:
        self._note = ""
        try:
            with self.connected() if self.project.has_fleet else contextlib.nullcontext():
                self._jobs = list_jobs(self.project, True, self._finished)
        except PForgeError as error:
            if self.project.broker is not None:
                raise
            self._jobs = list_jobs(self.project, False, self._finished)
            self._note = f"{error.cause} {ONLY_LOCAL}"
        self._finished = {job.job: self._finished[job.job] for job in self._jobs if job.job in self._finished}
        self._listed_at = time.monotonic()

    def _reconcile(self) -> None:
        """Correct what no event reports: a process that was killed, or a patch that has gone stale."""
        reflector, fleet = self.reflector, self._fleet
        if fleet:
            under_way = {job.job for job in self._jobs if job.status in ("queued", "running")}
            for job_id in reflector.jobs.keys() - under_way - {job.job for job in fleet.jobs}:
                reflector.close(job_id)
        else:
            for worker in filter(is_gone, reflector.workers()):
                reflector.abandon(worker)
        reflector.prompt.proposals = {job.job for job in self._jobs if job.patch == "pending"}
        unserved = fleet.unserved if fleet else []
        trouble = f"nobody serves {', '.join(unserved)}" if unserved else ""
        reflector.prompt.trouble = "no workers" if len(unserved) == len(AGENTS) else trouble

    def _snapshot(self) -> Snapshot:
        reflector, projects = self.reflector, {job.job: job.project for job in self._jobs}
        waiting = (self._finished[job.job].result for job in self._jobs if job.patch == "pending")
        marked = ((job, progress) for job, progress in reflector.jobs.items() if progress.marks and job in projects)
        return Snapshot(
            project=str(self.project.root),
            prompt=reflector.get_prompt_state(),
            agents=self._agents(),
            jobs=list(map(self._job, self._jobs[:SHOWN_JOBS])),
            pheromones={projects[job]: progress.marks for job, progress in marked},
            proposals=[result for result in waiting if isinstance(result, FixResult)],
            events=list(reflector.events),
            seen=reflector.seen,
            fleet=self._fleet,
            note=self._note,
        )

    def _agents(self) -> list[AgentView]:
        if self._fleet:
            return [AgentView(**queue.model_dump(exclude={"workers"})) for queue in self._fleet.queues]
        return list(map(self._local_agent, AGENTS))

    def _local_agent(self, agent: str) -> AgentView:
        phase, handled, failed = self.reflector.health(agent) or Health("")
        backlog = self.reflector.backlog(agent)
        return AgentView(agent=agent, phase=phase or None, backlog=backlog, handled=handled, failed=failed)

    def _job(self, job: JobSummary) -> JobView:
        if not (progress := self.reflector.jobs.get(job.job)):
            return JobView(**dict(job))
        overrides: dict[str, Any] = {}
        if job.status == "unfinished":
            overrides = {"status": "running" if progress.is_open else "interrupted", "summary": ""}
        return JobView(
            **(dict(job) | overrides),
            progress=progress.line.text if progress.is_open else "",
            share=progress.share if progress.is_open else None,
            seconds=round(max((time.time() if progress.is_open else progress.latest) - progress.began, 0), 1),
            measures=list(progress.measures),
        )
