"""A reflector with no screen: it keeps the events, or appends them to a file as JSON lines."""

from typing import BinaryIO

from pforge.reflector.bus import Reflector
from pforge.reflector.events import RuntimeEvent


class HeadlessReflector(Reflector):
    def __init__(self, file: BinaryIO | None = None) -> None:
        super().__init__()
        self.events: list[RuntimeEvent] = []
        self._file = file

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.prompt.take(event)
        if self._file:
            self._file.write(event.model_dump_json().encode() + b"\n")  # one write, so two runs never mix their lines
        else:
            self.events.append(event)
