"""Numbers the events and hands each to every reflector. One that crashes is dropped, and harms no other."""

import logging
import threading
from typing import Any, Protocol

from pforge.reflector.events import CommandEndEvent, CommandStartEvent, RuntimeEvent
from pforge.reflector.prompt import PromptInfo

# A line for people: pieces of text, each with the name of a style. Text is never read as markup.
Line = list[tuple[str, str]]


class Reflector(Protocol):
    def on_command_start(self, event: CommandStartEvent) -> None: ...

    def on_command_end(self, event: CommandEndEvent) -> None: ...

    def on_agent_event(self, event: RuntimeEvent) -> None: ...

    def emit_human(self, lines: list[Line]) -> None: ...

    def emit_semantic(self, data: Any) -> None: ...

    def get_prompt_state(self) -> PromptInfo: ...

    def render_prompt(self, info: PromptInfo) -> Line: ...


class EventBus:
    def __init__(self, *reflectors: Reflector) -> None:
        self.reflectors = list(reflectors)
        self._lock = threading.RLock()
        self._sequence = 0
        self._opening: CommandStartEvent | None = None

    def join(self, reflector: Reflector) -> None:
        """One that comes late is first told which command is running."""
        with self._lock:
            self.reflectors.append(reflector)
            if self._opening:
                self._tell(reflector, self._opening)

    def publish(self, event: RuntimeEvent) -> None:
        with self._lock:
            self._sequence += 1
            event = event.model_copy(update={"sequence": self._sequence})
            if isinstance(event, CommandStartEvent):
                self._opening = event
            for reflector in list(self.reflectors):
                self._tell(reflector, event)

    def _tell(self, reflector: Reflector, event: RuntimeEvent) -> None:
        try:
            deliver(reflector, event)
        except Exception as error:
            self.reflectors.remove(reflector)
            logging.getLogger(__name__).warning("%s has stopped: %s", type(reflector).__name__, error)


def deliver(reflector: Reflector, event: RuntimeEvent) -> None:
    if isinstance(event, CommandStartEvent):
        reflector.on_command_start(event)
    elif isinstance(event, CommandEndEvent):
        reflector.on_command_end(event)
    else:
        reflector.on_agent_event(event)
