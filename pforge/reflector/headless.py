"""A reflector with no screen: it keeps what it is told, or appends it to a file as JSON lines."""

from typing import Any, BinaryIO

from pforge.reflector.bus import Line
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.prompt import Prompting


class HeadlessReflector(Prompting):
    def __init__(self, file: BinaryIO | None = None, *, keeps: bool = True) -> None:
        super().__init__()
        self.events: list[RuntimeEvent] = []
        self.human: list[Line] = []
        self.semantic: list[Any] = []
        self._file, self._keeps = file, keeps and not file

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.prompt.take(event)
        if self._file:
            self._file.write(event.model_dump_json().encode() + b"\n")  # one write, so two runs never mix their lines
        elif self._keeps:
            self.events.append(event)

    on_command_start = on_command_end = on_agent_event

    def emit_human(self, lines: list[Line]) -> None:
        self.human += lines if self._keeps else []

    def emit_semantic(self, data: Any) -> None:
        self.semantic += [data] if self._keeps else []
