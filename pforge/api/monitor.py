"""Follows a project's events, or a fleet's, through a FluxReflector."""

import contextlib
import heapq
import threading
import time
from collections.abc import Iterator
from typing import Any, Self

from pforge.api.dashboard import AgentView, JobView, MeasureView, Snapshot
from pforge.api.jobs import ONLY_OWN, Finished, JobSummary, list_jobs
from pforge.api.project import Project
from pforge.api.status import FleetStatus, status_of
from pforge.errors import PForgeError
from pforge.fleet.connection import explained, visit
from pforge.fleet.settings import load_fleet_settings
from pforge.messaging.subscriptions import AGENTS
from pforge.records.results import FixResult
from pforge.reflector.bus import deliver
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.flux import FluxReflector, Health
from pforge.reflector.log import Tail, is_gone

FLEET_HISTORY = 3000  # events from before the start
RELIST_SECONDS = 2.0  # an edit makes a patch stale without any event
SHOWN_JOBS = 100
TURNS = {"JOB.OPENED", "JOB.CLOSED", "proposal_resolved", "command_end"}


class Monitor:
    """It follows the fleet if the project was given a broker. Any thread may use it."""

    def __init__(self, project: Project) -> None:
        self.project, self.reflector = project, FluxReflector()
        self._opened, self._lock = contextlib.ExitStack(), threading.RLock()
        self._tail = self._opened.enter_context(contextlib.closing(Tail(project.cache)))
        self._jobs: list[JobSummary] = []
        self._finished: dict[str, Finished] = {}
        self._fleet: FleetStatus | None = None
        self._connected, self._position, self._listed_at, self._note = False, 0, -float("inf"), ""

    def __enter__(self) -> Self:
        """A fleet that a flag names has to be there at first. Later it may come and go."""
        if self.project.broker is not None:
            with self.reaching():
                self._position = max(self.project.hub.stream.latest() - FLEET_HISTORY, 0)
        return self

    def __exit__(self, *outcome: Any) -> None:
        with self._lock:
            self._opened.close()

    def look(self, afresh: bool = False) -> Snapshot:
        """Take in what has happened since the last look. Trouble is noted, and what was known before stays."""
        with self._lock:
            try:
                events = self._tail.read() if self.project.broker is None else self._fleet_events()
                for event in events:
                    with contextlib.suppress(LookupError, TypeError):  # it lacks what its type promises
                        deliver(self.reflector, event)
                turned = any(event.data.get("topic", event.type) in TURNS for event in events)
                if afresh or turned or time.monotonic() - self._listed_at > RELIST_SECONDS:
                    self._relist()
                self._settle()
            except (PForgeError, OSError) as error:
                self._note = error.cause if isinstance(error, PForgeError) else str(error)
                self.reflector.prompt.trouble, self._listed_at = self._note, -float("inf")
            return self._snapshot()

    @contextlib.contextmanager
    def reaching(self) -> Iterator[None]:
        """For work that needs the fleet. Unlike a command, a screen must not stand still while Redis is away."""
        settings = load_fleet_settings(self.project.broker)
        with self._lock, explained(settings):
            if not self._connected:
                self.project.hub = self._opened.enter_context(visit(settings, outage=0))
                self._connected = True
            yield

    @contextlib.contextmanager
    def deciding(self, job: str) -> Iterator[Project]:
        """The project, for a decision on this job's patch."""
        on_fleet = any(one.job == job and one.fleet for one in self._jobs)
        with self._lock, self.reaching() if on_fleet else contextlib.nullcontext():
            self._listed_at = -float("inf")
            yield self.project

    def _fleet_events(self) -> list[RuntimeEvent]:
        found: list[RuntimeEvent] = []
        with self.reaching():
            self._fleet = status_of(self.project.hub)
            while len(found) < FLEET_HISTORY and (more := self.project.hub.stream.read(self._position, 0)):
                found, self._position = found + more, more[-1].sequence
        decided = (event for event in self._tail.read() if event.type == "proposal_resolved")  # here, and not there
        return list(heapq.merge(found, decided, key=lambda event: event.timestamp))

    def _relist(self) -> None:
        self._note = ""
        try:
            with self.reaching() if self.project.has_fleet else contextlib.nullcontext():
                self._jobs = list_jobs(self.project, True, self._finished)
        except PForgeError as error:
            if self.project.broker is not None:
                raise
            self._jobs = list_jobs(self.project, False, self._finished)
            self._note = f"{error.cause} {ONLY_OWN}"
        self._finished = {one.job: self._finished[one.job] for one in self._jobs if one.job in self._finished}
        self._listed_at = time.monotonic()

    def _settle(self) -> None:
        """Events cannot tell of a process that was killed, or of a patch that has gone stale."""
        reflector, fleet = self.reflector, self._fleet
        if fleet:
            under_way = {one.job for one in self._jobs if one.status in ("queued", "running")}
            for job in reflector.jobs.keys() - under_way - {one.job for one in fleet.jobs}:
                reflector.close(job)
        else:
            for worker in filter(is_gone, reflector.workers()):
                reflector.abandon(worker)
        reflector.prompt.proposals = {one.job for one in self._jobs if one.patch == "pending"}
        unserved = fleet.unserved if fleet else []
        reflector.prompt.trouble = (
            "no workers" if len(unserved) == len(AGENTS) else f"nobody serves {', '.join(unserved)}" * bool(unserved)
        )

    def _snapshot(self) -> Snapshot:
        reflector, projects = self.reflector, {one.job: one.project for one in self._jobs}
        waiting = (self._finished[one.job].result for one in self._jobs if one.patch == "pending")
        marked = ((job, course) for job, course in reflector.jobs.items() if course.marks and job in projects)
        return Snapshot(
            project=str(self.project.root),
            prompt=reflector.get_prompt_state(),
            agents=self._agents(),
            jobs=list(map(self._job, self._jobs[:SHOWN_JOBS])),
            pheromones={projects[job]: course.marks for job, course in marked},
            proposals=[result for result in waiting if isinstance(result, FixResult)],
            events=list(reflector.events),
            seen=reflector.seen,
            fleet=self._fleet,
            note=self._note,
        )

    def _agents(self) -> list[AgentView]:
        if self._fleet:
            return [AgentView(**queue.model_dump(exclude={"workers"})) for queue in self._fleet.queues]
        return [
            AgentView(
                agent=agent,
                phase=health.phase or None,
                backlog=self.reflector.backlog(agent),
                handled=health.handled,
                failed=health.failed,
            )
            for agent in AGENTS
            for health in [self.reflector.health(agent) or Health("")]
        ]

    def _job(self, job: JobSummary) -> JobView:
        if not (course := self.reflector.jobs.get(job.job)):
            return JobView(**dict(job))
        own: dict[str, Any] = {}
        if job.status == "unfinished":
            own = {"status": "running" if course.is_open else "interrupted", "summary": ""}
        return JobView(
            **(dict(job) | own),
            progress=course.line.text if course.is_open else "",
            share=course.share if course.is_open else None,
            seconds=round(max((time.time() if course.is_open else course.latest) - course.began, 0), 1),
            measures=[MeasureView(**one._asdict()) for one in course.measures],
        )
