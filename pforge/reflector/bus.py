"""The event bus: numbers each event and delivers it to every reflector. A reflector that raises is dropped."""

import logging
import threading
from typing import Any

from pforge.reflector.events import CommandEndEvent, CommandStartEvent, RuntimeEvent
from pforge.reflector.layout import Line
from pforge.reflector.prompt import STYLES, Prompt, PromptInfo


class Reflector:
    """A listener on the bus. By default, it only keeps the prompt's state."""

    def __init__(self) -> None:
        self.prompt = Prompt()

    def on_command_start(self, event: CommandStartEvent) -> None:
        self.on_agent_event(event)

    def on_command_end(self, event: CommandEndEvent) -> None:
        self.on_agent_event(event)

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.prompt.take(event)

    def emit_human(self, lines: list[Line]) -> None:
        """Only the terminal prints at once. Other reflectors find the output in the CommandEndEvent."""

    def emit_semantic(self, data: Any) -> None:
        """See `emit_human`."""

    def get_prompt_state(self) -> PromptInfo:
        return self.prompt.info()

    def render_prompt(self, info: PromptInfo) -> Line:
        badge = [(f"{info.badge} ", STYLES[info.state])] if info.badge else []
        return [("pforge ", "bold"), *badge, ("> ", "")]


class EventBus:
    def __init__(self, *reflectors: Reflector) -> None:
        self.reflectors = list(reflectors)
        self._lock = threading.RLock()
        self._sequence = 0
        self._start_event: CommandStartEvent | None = None

    def join(self, reflector: Reflector) -> None:
        """Add a reflector. If a command is already running, the reflector first gets its start event."""
        with self._lock:
            self.reflectors.append(reflector)
            if self._start_event:
                self._deliver_or_drop(reflector, self._start_event)

    def publish(self, event: RuntimeEvent) -> None:
        with self._lock:
            self._sequence += 1
            event = event.model_copy(update={"sequence": self._sequence})
            if isinstance(event, CommandStartEvent):
                self._start_event = event
            for reflector in list(self.reflectors):
                self._deliver_or_drop(reflector, event)

    def _deliver_or_drop(self, reflector: Reflector, event: RuntimeEvent) -> None:
        try:
            deliver(reflector, event)
        except Exception as error:
            self.reflectors.remove(reflector)
            logging.getLogger(__name__).warning("%s has stopped: %s", type(reflector).__name__, error)


class Relay(Reflector):
    """Passes events on to another bus, which numbers them anew."""

    def __init__(self, bus: EventBus) -> None:
        super().__init__()
        self._bus = bus

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self._bus.publish(event)


def deliver(reflector: Reflector, event: RuntimeEvent) -> None:
    if isinstance(event, CommandStartEvent):
        reflector.on_command_start(event)
    elif isinstance(event, CommandEndEvent):
        reflector.on_command_end(event)
    else:
        reflector.on_agent_event(event)
