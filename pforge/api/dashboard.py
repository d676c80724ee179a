"""The records of a snapshot: all that `pforge top` shows at one moment."""

from typing import Literal

from pydantic import Field, SerializeAsAny

from pforge.api.jobs import JobSummary
from pforge.api.status import FleetStatus
from pforge.records.base import Record
from pforge.records.results import FixResult
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.flux import Measure
from pforge.reflector.prompt import PromptInfo


class AgentView(Record):
    agent: str
    phase: str | None  # None if it has never run here, or no worker serves it
    backlog: int
    handled: int
    failed: int


class JobView(JobSummary):
    """A listed job with its live progress. Here the `status` may also be `interrupted`."""

    progress: str = ""  # the line that the terminal shows while it runs
    share: float | None = None  # the finished fraction of its current test run
    seconds: float | None = None
    measures: list[Measure] = []


class Snapshot(Record):
    version: Literal[1] = 1
    project: str
    prompt: PromptInfo
    agents: list[AgentView]
    jobs: list[JobView]  # newest first
    pheromones: dict[str, dict[str, float]]  # by project, and then by `path::function`
    proposals: list[FixResult]
    events: list[SerializeAsAny[RuntimeEvent]]  # the latest, oldest first
    seen: int = Field(exclude=True)  # the number of events so far
    fleet: FleetStatus | None
    note: str
