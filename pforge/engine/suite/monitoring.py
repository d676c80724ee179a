"""Records lines with `sys.monitoring`, from Python 3.12. Libraries run at full speed, and so does a line once seen."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from ..config import project_path
from .tracing import Tracer

MONITORING: Any = getattr(sys, "monitoring", None)
SPARE_TOOLS = (4, 3)  # the ids that Python has not set aside for debuggers, coverage and profilers
COUNTED_CALLS = 2000  # of one function in one test
STEPS_IN_A_CALL = 3  # the calls into libraries go uncounted, so one into the project stands for several steps


def tracer_for(follows: bool) -> Tracer:
    """The cheapest tracer that will do. Only the classic one can follow a test step by step."""
    free = [tool for tool in SPARE_TOOLS if MONITORING and not MONITORING.get_tool(tool)]
    return Monitor(free[0]) if free and not follows else Tracer()


class Monitor(Tracer):
    def __init__(self, tool: int) -> None:
        super().__init__()
        self._tool, self._events = tool, MONITORING.events.LINE | MONITORING.events.PY_RETURN
        self._is_paused = True
        # Code objects of different files can be equal, so they are kept by their ids.
        self._paths: dict[int, tuple[CodeType, str]] = {}
        self._calls: dict[int, int] = {}
        self._seen: dict[int, CodeType] = {}  # these have lines that are switched off until the next test
        self._missed: dict[int, CodeType] = {}  # these have lines that were switched off during a pause
        MONITORING.use_tool_id(tool, "pforge")
        MONITORING.register_callback(tool, MONITORING.events.PY_START, self._on_start)
        MONITORING.register_callback(tool, MONITORING.events.PY_RETURN, self._on_return)
        MONITORING.register_callback(tool, MONITORING.events.LINE, self._on_line)
        MONITORING.set_events(tool, MONITORING.events.PY_START)

    def start(self, follow: bool = False) -> None:
        self.lines, self.visits, self.steps, self._calls = {}, {}, 0, {}
        self._missed, self._seen = {**self._missed, **self._seen}, {}
        self.resume()

    def resume(self) -> None:
        """Setting a code object's events anew switches them on again, without disturbing other code or tools."""
        missed, self._missed = self._missed, {}
        for code in list(missed.values()):
            MONITORING.set_local_events(self._tool, code, 0)
            MONITORING.set_local_events(self._tool, code, self._events)
        self._is_paused = False

    def pause(self) -> None:
        self._is_paused = True

    @contextlib.contextmanager
    def _suspended(self) -> Iterator[None]:
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            if not was_paused:
                self.resume()

    def sample(self, frame: FrameType | None) -> None:
        """A busy test already runs at full speed."""

    def _on_start(self, code: CodeType, _offset: int) -> object:
        """Called once for each code object."""
        if path := project_path(code.co_filename):
            self._paths[id(code)] = code, path
            MONITORING.set_local_events(self._tool, code, self._events)
        return MONITORING.DISABLE

    def _on_return(self, code: CodeType, _offset: int, _value: object) -> object:
        if self._is_paused:
            return None
        self.steps += STEPS_IN_A_CALL
        calls = self._calls[id(code)] = self._calls.get(id(code), 0) + 1
        return MONITORING.DISABLE if calls >= COUNTED_CALLS else None

    def _on_line(self, code: CodeType, line: int) -> object:
        if self._is_paused:
            self._missed[id(code)] = code
        else:
            self._seen[id(code)] = code
            self.lines.setdefault(self._paths[id(code)][1], set()).add(line)
        return MONITORING.DISABLE
