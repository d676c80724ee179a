"""All that `pforge top` shows at one moment."""

from typing import Literal

from pydantic import Field, SerializeAsAny

from pforge.api.jobs import JobSummary
from pforge.api.status import FleetStatus
from pforge.records.base import Record
from pforge.records.results import FixResult
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.prompt import PromptInfo


class AgentView(Record):
    agent: str
    phase: str | None  # None if it has never run here, or no worker serves it
    backlog: int
    handled: int
    failed: int


class MeasureView(Record):
    at: float
    efficiency: float
    entropy: float


class JobView(JobSummary):
    """Its `status` may also be "interrupted"."""

    progress: str = ""  # the line that the terminal shows while it runs
    share: float | None = None  # of the tests that it is running
    seconds: float | None = None
    measures: list[MeasureView] = []


class Snapshot(Record):
    version: Literal[1] = 1
    project: str
    prompt: PromptInfo
    agents: list[AgentView]
    jobs: list[JobView]  # newest first
    pheromones: dict[str, dict[str, float]]  # by project, and then by `path::function`
    proposals: list[FixResult]
    events: list[SerializeAsAny[RuntimeEvent]]  # the latest, oldest first
    seen: int = Field(exclude=True)  # events in all
    fleet: FleetStatus | None
    note: str
