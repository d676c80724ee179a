"""One run of one command, from its first event to its last."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pforge.reflector.bus import EventBus, Line
from pforge.reflector.events import CommandEndEvent, CommandStartEvent


class InvocationResult(NamedTuple):
    exit_code: int
    duration: float
    human: str
    semantic: Any


@dataclass
class InvocationContext:
    command: str
    arguments: Sequence[str]
    bus: EventBus
    invoker: Literal["human", "agent", "scheduled"] = "human"
    trace_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started: float = field(default_factory=time.time)
    _human: list[Line] = field(default_factory=list)
    _semantic: Any = None

    def start(self) -> None:
        facts: dict[str, Any] = {"command": self.command, "arguments": list(self.arguments), "invoker": self.invoker}
        self.bus.publish(CommandStartEvent(source="cli", trace_id=self.trace_id, **facts))

    def output(self, human: list[Line], semantic: Any) -> None:
        """Say one thing on both channels: to people, and to programs."""
        self._human, self._semantic = self._human + human, semantic
        for reflector in self.bus.reflectors:
            reflector.emit_human(human)
            reflector.emit_semantic(semantic)

    def end(self, exit_code: int) -> InvocationResult:
        human = "\n".join("".join(text for text, _ in line) for line in self._human)
        result = InvocationResult(exit_code, time.time() - self.started, human, self._semantic)
        self.bus.publish(
            CommandEndEvent(source="cli", command=self.command, trace_id=self.trace_id, **result._asdict())
        )
        return result
