"""The reflector behind `top` and `shell`: it folds events into the current state of agents and jobs."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from pforge.messaging.subscriptions import subscribers
from pforge.records.base import Record
from pforge.reflector.bus import Reflector
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent
from pforge.reflector.progress import ProgressLine

KEPT_EVENTS, KEPT_JOBS, KEPT_MEASURES = 500, 200, 500


class Measure(Record):
    at: float
    efficiency: float
    entropy: float


class Health(NamedTuple):
    phase: str
    handled: int = 0
    failed: int = 0


@dataclass
class JobProgress:
    """What the events so far say about one job."""

    worker: str
    began: float
    latest: float
    is_open: bool = True
    line: ProgressLine = field(default_factory=ProgressLine)
    share: float | None = None  # the finished fraction of the current test run
    waiting: Counter[str] = field(default_factory=Counter)  # the number of messages that each agent has yet to take
    working: Counter[str] = field(default_factory=Counter)
    measures: deque[Measure] = field(default_factory=lambda: deque(maxlen=KEPT_MEASURES))
    marks: dict[str, float] = field(default_factory=dict)


class FluxReflector(Reflector):
    def __init__(self) -> None:
        super().__init__()
        self.events: deque[RuntimeEvent] = deque(maxlen=KEPT_EVENTS)
        self.seen = 0
        self.jobs: dict[str, JobProgress] = {}
        self._health: dict[str, dict[str, Health]] = {}  # by agent, and then by worker

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.events.append(event)
        self.seen += 1
        self.prompt.take(event)
        self._take_health(event)
        if (job := event.data.get("job")) and not event.type.startswith(("proposal_", "job_ended")):
            self._take_step(job, event)
        if event.type == "command_end":
            self.abandon(event.data.get("worker", ""))

    def health(self, agent: str) -> Health | None:
        """Summed over the live processes that run this agent. If there are none, the last known state."""
        known = list(self._health.get(agent, {}).values())
        if not (living := [health for health in known if health.phase != "retired"]):
            return known[-1] if known else None
        busy = any(progress.working[agent] > 0 for progress in self.jobs.values() if progress.is_open)
        phase = "active" if busy else "quiescent" if any(health.handled for health in living) else "warmup"
        return Health(phase, sum(health.handled for health in living), sum(health.failed for health in living))

    def backlog(self, agent: str) -> int:
        return sum(max(progress.waiting[agent], 0) for progress in self.jobs.values() if progress.is_open)

    def workers(self) -> set[str]:
        """The processes that have not reported their exit."""
        serving = {name for known in self._health.values() for name in known if known[name].phase != "retired"}
        return serving | {progress.worker for progress in self.jobs.values() if progress.is_open}

    def abandon(self, worker: str) -> None:
        """Retire the agents of a process that has ended, and close its jobs."""
        for known in (known for known in self._health.values() if worker in known):
            known[worker] = known[worker]._replace(phase="retired")
        for job in (job for job, progress in self.jobs.items() if progress.worker == worker):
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
        others = {name: health for name, health in known.items() if name != worker and health.phase != "retired"}
        self._health[event.source] = {**others, worker: now}

    def _take_step(self, job: str, event: RuntimeEvent) -> None:
        data = event.data
        if job not in self.jobs:
            self.jobs[job] = JobProgress(data.get("worker", ""), event.timestamp, event.timestamp)
            for old in [name for name in self.jobs if not self.jobs[name].is_open][:-KEPT_JOBS]:
                del self.jobs[old]
        progress = self.jobs[job]
        progress.latest = event.timestamp
        progress.line.take(event)
        if event.type == "task_started":
            progress.waiting[event.source] -= 1
            progress.working[event.source] += 1
            progress.share = None
        elif event.type == "task_succeeded" or (event.type == "error" and "task" in data):
            progress.working[event.source] = max(progress.working[event.source] - 1, 0)
        elif event.type == "progress":
            progress.share = data["done"] / max(data["total"], 1)
        elif event.type == "pheromone_emitted":
            progress.marks = data["marks"]
        elif event.type == "message":
            progress.waiting.update(subscription.agent for subscription in subscribers(data["topic"]))
            if "efficiency" in data:
                measure = Measure(at=event.timestamp, efficiency=data["efficiency"], entropy=data["entropy"])
                progress.measures.append(measure)
            progress.is_open &= data["topic"] != "JOB.CLOSED"
        if not progress.is_open:
            self.prompt.forget(job)
