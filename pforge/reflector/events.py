"""The events that reflectors receive. Their JSON is a public format: see `docs/reference.md`."""

import time
from typing import Any, Literal

from pydantic import Field

from pforge.records.base import Record
from pforge.records.redaction import Text


class RuntimeEvent(Record):
    version: Literal[1] = 1
    type: str
    timestamp: float = Field(default_factory=time.time)
    sequence: int = 0  # the bus numbers them
    source: str
    data: dict[str, Any] = {}


class CommandStartEvent(RuntimeEvent):
    type: str = "command_start"
    command: str
    arguments: list[Text]
    invoker: str
    trace_id: str


class CommandEndEvent(RuntimeEvent):
    type: str = "command_end"
    command: str
    trace_id: str
    exit_code: int
    duration: float
    human: str
    semantic: Any


class AgentHealthEvent(RuntimeEvent):
    type: str = "agent_health_update"
    scores: dict[str, float]
    phase: str


def event_from(fields: dict[str, Any]) -> RuntimeEvent:
    """An event that was stored as JSON, in the class of its type."""
    typed = (CommandStartEvent, CommandEndEvent, AgentHealthEvent)
    kind = next((kind for kind in typed if kind.model_fields["type"].default == fields["type"]), RuntimeEvent)
    return kind.model_validate(fields)


def resolved(job: str, state: Literal["applied", "rejected", "undone"]) -> RuntimeEvent:
    return RuntimeEvent(type="proposal_resolved", source="user", data={"job": job, "state": state})


def waiting(reason: str) -> RuntimeEvent:
    return RuntimeEvent(type="waiting", source="fleet", data={"reason": reason})
