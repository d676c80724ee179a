"""The reflector behind a live screen. It folds events into the present state of agents and jobs."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from pforge.messaging.subscriptions import subscribers
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent
from pforge.reflector.progress import ProgressLine
from pforge.reflector.prompt import Prompting

KEPT_EVENTS, KEPT_JOBS, KEPT_MEASURES = 500, 200, 500


class Measure(NamedTuple):
    at: float
    efficiency: float
    entropy: float


class Health(NamedTuple):
    phase: str
    handled: int = 0
    failed: int = 0


@dataclass
class Course:
    """What the events say of one job."""

    worker: str
    began: float
    latest: float
    is_open: bool = True
    line: ProgressLine = field(default_factory=ProgressLine)
    share: float | None = None  # of the tests that are being run
    waiting: Counter[str] = field(default_factory=Counter)  # messages, by the agent that has yet to take them
    working: Counter[str] = field(default_factory=Counter)
    measures: deque[Measure] = field(default_factory=lambda: deque(maxlen=KEPT_MEASURES))
    marks: dict[str, float] = field(default_factory=dict)


class FluxReflector(Prompting):
    def __init__(self) -> None:
        super().__init__()
        self.events: deque[RuntimeEvent] = deque(maxlen=KEPT_EVENTS)
        self.seen = 0
        self.jobs: dict[str, Course] = {}
        self._health: dict[str, dict[str, Health]] = {}  # by agent, and then by worker

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.events.append(event)
        self.seen += 1
        self.prompt.take(event)
        self._take_health(event)
        if (job := event.data.get("job")) and not event.type.startswith("proposal_"):
            self._take_step(job, event)
        if event.type == "command_end":
            self.abandon(event.data.get("worker", ""))

    on_command_start = on_command_end = on_agent_event

    def health(self, agent: str) -> Health | None:
        """Summed over the processes that have this agent now, or else as the last one left it."""
        known = list(self._health.get(agent, {}).values())
        if not (living := [one for one in known if one.phase != "retired"]):
            return known[-1] if known else None
        busy = any(course.working[agent] > 0 for course in self.jobs.values() if course.is_open)
        phase = "active" if busy else "quiescent" if any(one.handled for one in living) else "warmup"
        return Health(phase, sum(one.handled for one in living), sum(one.failed for one in living))

    def backlog(self, agent: str) -> int:
        return sum(max(course.waiting[agent], 0) for course in self.jobs.values() if course.is_open)

    def workers(self) -> set[str]:
        """Those that have not taken leave."""
        serving = {name for known in self._health.values() for name, one in known.items() if one.phase != "retired"}
        return serving | {course.worker for course in self.jobs.values() if course.is_open}

    def abandon(self, worker: str) -> None:
        """A process has ended, whatever it was doing."""
        for known in (known for known in self._health.values() if worker in known):
            known[worker] = known[worker]._replace(phase="retired")
        for job in (job for job, course in self.jobs.items() if course.worker == worker):
            self.close(job)

    def close(self, job: str) -> None:
        self.jobs[job].is_open = False
        self.prompt.forget(job)

    def _take_health(self, event: RuntimeEvent) -> None:
        worker, known = event.data.get("worker", ""), self._health.get(event.source, {})
        if isinstance(event, AgentHealthEvent):
            handled = event.scores.get("handled", 0)
            now = Health(event.phase, round(handled), round(handled * (1 - event.scores.get("success", 1))))
        elif event.type == "agent_registered":
            now = Health("warmup")
        elif event.type == "agent_unregistered":
            now = known.get(worker, Health(""))._replace(phase="retired")
        else:
            return
        others = {name: one for name, one in known.items() if name != worker and one.phase != "retired"}
        self._health[event.source] = {**others, worker: now}

    def _take_step(self, job: str, event: RuntimeEvent) -> None:
        data = event.data
        if job not in self.jobs:
            self.jobs[job] = Course(data.get("worker", ""), event.timestamp, event.timestamp)
            for old in [one for one, course in self.jobs.items() if not course.is_open][:-KEPT_JOBS]:
                del self.jobs[old]
        course = self.jobs[job]
        course.latest = event.timestamp
        course.line.take(event)
        if event.type == "task_started":
            course.waiting[event.source] -= 1
            course.working[event.source] += 1
            course.share = None
        elif event.type == "task_succeeded" or (event.type == "error" and "task" in data):
            course.working[event.source] = max(course.working[event.source] - 1, 0)
        elif event.type == "progress":
            course.share = data["done"] / max(data["total"], 1)
        elif event.type == "pheromone_emitted":
            course.marks = data["marks"]
        elif event.type == "message":
            course.waiting.update(subscription.agent for subscription in subscribers(data["topic"]))
            if "efficiency" in data:
                course.measures.append(Measure(event.timestamp, data["efficiency"], data["entropy"]))
            course.is_open &= data["topic"] != "JOB.CLOSED"
        if not course.is_open:
            self.prompt.forget(job)
