"""Names the state that a polluter leaves behind: of all that it changes, the least whose undoing saves the victim."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from .. import config
from ..process import forks
from ..protocol.outcomes import Leak, Line
from ..suite.ddmin import smallest
from .session import Session
from .state import Change, Place, State, Watch, is_own

MOST_LEAKS, TRACING_SECONDS = 3, 2.0


def leaks_of(session: Session, polluters: Sequence[str], victim: str) -> list[Leak]:
    def imported_late() -> list[str]:
        known = set(sys.modules)
        session.run(polluters, victim)
        modules = list(sys.modules.items())
        return [name for name, module in modules if name not in known and type(module) is type(sys) and is_own(module)]

    def investigate() -> list[Leak]:
        for name in late:  # a module has to be there before its state can be noted
            with contextlib.suppress(BaseException):
                importlib.import_module(name)
        return _Investigation(session, polluters, victim).leaks()

    late = session.in_fork(imported_late) or [] if polluters else []
    return session.in_fork(investigate) or [] if polluters else []


class _Investigation:
    def __init__(self, session: Session, polluters: Sequence[str], victim: str) -> None:
        self._session, self._polluters, self._victim = session, polluters, victim
        self._state = State()
        self._files = len(self._state.watches)
        self._state.watches.append(_files(session))
        session.on_shared_fixture = self._note_fixture

    def leaks(self) -> list[Leak]:
        found = self._session.in_fork(lambda: {change.leak.name: (at, change.leak) for at, change in self._pollute()})
        if not found or self._saves([]):
            return []
        # Undoing a library's private state may break it, so the project's own and the process's are tried first.
        likely = [
            name for name, (at, leak) in found.items() if (at <= self._files and _is_likely(leak)) or not leak.module
        ]
        enough = next(filter(self._saves, filter(None, [likely, list(found)])), [])
        names = smallest(enough, self._saves)
        if len(names) > MOST_LEAKS:
            return []
        for position, leak in map(found.__getitem__, names):
            if position != self._files and not leak.frames:
                leak.frames = self._session.in_fork(lambda: self._origin(position, leak.name)) or []  # noqa: B023
        return [found[name][1] for name in names]

    def _note_fixture(self, definition: Any, value: object) -> None:
        code = getattr(definition.func, "__code__", None)
        if code and (path := config.project_path(code.co_filename)):
            name = f"the {definition.scope}-wide fixture `{definition.argname}`"
            self._state.note(value, Place("", "", Leak("fixture", name, frames=[(path, code.co_firstlineno)])))

    def _pollute(self) -> list[tuple[int, Change]]:
        self._session.run(self._polluters, self._victim)
        return list(self._state.changes())

    def _saves(self, names: list[str]) -> bool:
        def run() -> bool:
            for change in (change for _, change in self._pollute() if change.leak.name in names):
                with contextlib.suppress(Exception):
                    change.undo()
            return self._session.run([self._victim]) == ["passed"]

        return bool(self._session.in_fork(run))

    def _origin(self, position: int, name: str) -> list[Line]:
        """The project's calls, outermost first, at the line that last took the state away from what it was."""
        watch, end = self._state.watches[position], forks.now() + TRACING_SECONDS
        origin: list[Line] = []
        running: list[Line] = []
        was_changed = False

        def trace(frame: FrameType, event: str, _argument: object) -> Any:
            nonlocal origin, running, was_changed
            if not config.project_path(frame.f_code.co_filename) or forks.now() > end:
                return None
            is_changed = any(change.leak.name == name for change in watch())
            if is_changed != was_changed:
                origin, was_changed = (running or _calls(frame)) if is_changed else [], is_changed
            running = _calls(frame.f_back if event == "return" else frame)
            return trace

        sys.settrace(trace)
        self._session.run(self._polluters, self._victim)
        sys.settrace(None)
        return origin


def _is_likely(leak: Leak) -> bool:
    module = sys.modules.get(leak.module)
    return leak.kind in ("variable", "setting") or bool(module and is_own(module))


def _calls(frame: FrameType | None) -> list[Line]:
    stack = traceback.walk_stack(frame) if frame else ()
    return [(path, line) for caller, line in stack if (path := config.project_path(caller.f_code.co_filename))][::-1]


def _files(session: Session) -> Watch:
    root = config.current().root

    def stamps() -> dict[str, tuple[int, int]]:
        found = {}
        for folder, folders, names in os.walk(root):
            paths = {name: config.project_path(os.path.join(folder, name)) for name in folders}
            folders[:] = [name for name in folders if paths[name] and name not in ("__pycache__", ".pytest_cache")]
            for file in (os.path.join(folder, name) for name in names):
                found[os.path.relpath(file, root)] = (status := os.lstat(file)).st_size, status.st_mtime_ns
        return found

    before = stamps()

    def watch() -> Iterator[Change]:
        if paths := sorted({path for path, _ in before.items() ^ stamps().items()}):
            name = f"the file {paths[0]}" + (f" and {len(paths) - 1} more" if paths[1:] else "")
            yield Change(Leak("file", name), session.checkout.restore)

    return watch
