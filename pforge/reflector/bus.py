"""Numbers the events and hands each to every reflector. One that crashes is dropped, and harms no other."""

import logging
import threading
from typing import Any, Protocol

from pforge.reflector.events import CommandEndEvent, CommandStartEvent, RuntimeEvent

# A line for people: pieces of text, each with the name of a style. Text is never read as markup.
Line = list[tuple[str, str]]


class Reflector(Protocol):
    def on_command_start(self, event: CommandStartEvent) -> None: ...

    def on_command_end(self, event: CommandEndEvent) -> None: ...

    def on_agent_event(self, event: RuntimeEvent) -> None: ...

    def emit_human(self, lines: list[Line]) -> None: ...

    def emit_semantic(self, data: Any) -> None: ...


class EventBus:
    def __init__(self, *reflectors: Reflector) -> None:
        self.reflectors = list(reflectors)
        self._lock = threading.RLock()
        self._sequence = 0

    def publish(self, event: RuntimeEvent) -> None:
        with self._lock:
            self._sequence += 1
            event = event.model_copy(update={"sequence": self._sequence})
            for reflector in list(self.reflectors):
                try:
                    _deliver(reflector, event)
                except Exception as error:
                    self.reflectors.remove(reflector)
                    logging.getLogger(__name__).warning("%s has stopped: %s", type(reflector).__name__, error)


def _deliver(reflector: Reflector, event: RuntimeEvent) -> None:
    if isinstance(event, CommandStartEvent):
        reflector.on_command_start(event)
    elif isinstance(event, CommandEndEvent):
        reflector.on_command_end(event)
    else:
        reflector.on_agent_event(event)
