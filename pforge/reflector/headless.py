"""A reflector with no screen: it keeps what it is told, or appends it to a file as JSON lines."""

from typing import Any, BinaryIO

from pforge.reflector.bus import Line
from pforge.reflector.events import RuntimeEvent


class HeadlessReflector:
    def __init__(self, file: BinaryIO | None = None) -> None:
        self.events: list[RuntimeEvent] = []
        self.human: list[Line] = []
        self.semantic: list[Any] = []
        self._file = file

    def on_agent_event(self, event: RuntimeEvent) -> None:
        if self._file:
            self._file.write(event.model_dump_json().encode() + b"\n")  # one write, so two runs never mix their lines
        else:
            self.events.append(event)

    on_command_start = on_command_end = on_agent_event

    def emit_human(self, lines: list[Line]) -> None:
        self.human += [] if self._file else lines

    def emit_semantic(self, data: Any) -> None:
        self.semantic += [] if self._file else [data]
