"""Which lines of the project a test runs, in its own process, its threads and its Python children."""

from __future__ import annotations

import atexit
import contextlib
import marshal
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ..config import project_path

CHILD_VARIABLE = "PFORGE_ENGINE_TRACE"
# After so many calls in one test a function has mostly shown its lines, and tracing it further only costs time.
TRACED_CALLS = 100

TraceFunction = Callable[[FrameType, str, Any], Any]


class Tracer:
    """Call `start` before each test. With `follow`, it also records the order in which lines ran."""

    def __init__(self) -> None:
        self.lines: dict[str, set[int]] = {}
        self.visits: dict[tuple[str, int], list[int]] = {}
        self.steps = 0
        self._on_call: TraceFunction | None = None

    def start(self, follow: bool = False) -> None:
        self.lines, self.visits, self.steps = {}, {}, 0
        recorders: dict[str, TraceFunction | None] = {}
        calls: dict[object, dict[int, int] | None] = {}  # by a module's file and a function's line

        def on_call(frame: FrameType, _event: str, _argument: Any) -> TraceFunction | None:
            self.steps += 1
            module = frame.f_globals.get("__file__")  # `f_code` would wake the audit hook, which takes longer
            try:
                counts = calls[module]
            except KeyError:
                counts = calls[module] = None if isinstance(module, str) and not project_path(module) else {}
            if counts is None:
                return None
            line = frame.f_lineno
            count = counts[line] = counts.get(line, 0) + 1
            if count > TRACED_CALLS and module and not follow:
                return None
            if (filename := frame.f_code.co_filename) not in recorders:
                path = project_path(filename)
                recorders[filename] = (self._follower if follow else self._collector)(path) if path else None
            return recorders[filename]

        self._on_call = on_call
        threading.settrace(self._on_call_in_thread)
        self.resume()

    def resume(self) -> None:
        sys.settrace(self._on_call)

    def pause(self) -> None:
        sys.settrace(None)

    def sample(self, frame: FrameType | None) -> None:
        """Let a busy test run untraced, until it is caught on a line that it had not reached."""
        before = self.reach()
        for caller, line in traceback.walk_stack(frame):
            if line and (path := project_path(caller.f_code.co_filename)):
                self.lines.setdefault(path, set()).add(line)
        (self.pause if self.reach() == before else self.resume)()

    def exempt(self, owner: object, name: str) -> None:
        """Replace a function by one that runs untraced."""
        function = getattr(owner, name)

        def untraced(*arguments: object) -> object:
            with self._suspended():
                return function(*arguments)

        setattr(owner, name, untraced)

    @contextlib.contextmanager
    def _suspended(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(None)
        try:
            yield
        finally:
            sys.settrace(before)

    def reach(self) -> int:
        return sum(map(len, list(self.lines.values())))

    def _on_call_in_thread(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._on_call(frame, event, argument) if self._on_call else None

    def _collector(self, path: str) -> TraceFunction:
        add = self.lines.setdefault(path, set()).add

        def on_line(frame: FrameType, _event: str, _argument: Any) -> TraceFunction:
            add(frame.f_lineno)
            return on_line

        return on_line

    def _follower(self, path: str) -> TraceFunction:
        add, visits = self.lines.setdefault(path, set()).add, self.visits

        def on_line(frame: FrameType, event: str, _argument: Any) -> TraceFunction:
            if event == "line":
                self.steps += 1
                visit = visits.get((path, frame.f_lineno))
                if visit is None:
                    add(frame.f_lineno)
                    visits[path, frame.f_lineno] = [self.steps, self.steps, 1]
                else:
                    visit[1] = self.steps
                    visit[2] += 1
            return on_line

        return on_line

    def take_children(self) -> None:
        """Add the lines that child processes have recorded in files."""
        folder = os.environ.get(CHILD_VARIABLE, "")
        for name in os.listdir(folder) if os.path.isdir(folder) else []:
            with open(os.path.join(folder, name), "rb") as file:
                data = file.read()
            os.unlink(os.path.join(folder, name))
            for path, lines in marshal.loads(data).items() if data else []:
                self.lines.setdefault(path, set()).update(lines)


def trace_as_child() -> None:
    folder = os.environ.get(CHILD_VARIABLE)
    if not folder:
        return
    tracer = Tracer()

    def save_lines() -> None:
        tracer.pause()
        with open(os.path.join(folder, str(os.getpid())), "wb") as file:
            file.write(marshal.dumps(tracer.lines))

    atexit.register(save_lines)
    tracer.start()
