"""One run of a command: publishes its start and end events, and sends its output to the reflectors."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pforge.reflector.bus import EventBus
from pforge.reflector.events import CommandEndEvent, CommandStartEvent
from pforge.reflector.layout import Line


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
        """Send the same output in two forms: `human` as lines of text, and `semantic` as JSON data."""
        self._human, self._semantic = self._human + human, semantic
        for reflector in self.bus.reflectors:
            reflector.emit_human(human)
            reflector.emit_semantic(semantic)

    def end(self, exit_code: int) -> InvocationResult:
        human = "\n".join("".join(text for text, _ in line) for line in self._human)
        result = InvocationResult(exit_code, time.time() - self.started, human, self._semantic)
        event = CommandEndEvent(source="cli", command=self.command, trace_id=self.trace_id, **result._asdict())
        self.bus.publish(event)
        return result
