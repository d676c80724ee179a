"""Tells a run that is slow from one that is stuck.

A budget comes from a run that failed early, and with the right patch the test may have much more to do. So a run
goes on while calls into the project keep returning, or once it is past the check at which it used to fail.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from types import FrameType

from ..config import project_path
from ..protocol.outcomes import Outcome

LONGEST, LONGEST_AFTER_HANG = 1.5, 0.1  # CPU seconds for one run
ALLOWANCE = 3.0  # CPU seconds of extension, for all the runs in one fork


class TimeExtension:
    def __init__(self, test: Outcome, is_doctest: bool) -> None:
        self._file = "" if is_doctest else test.file  # a doctest's file is source
        frames = test.failure.frames if test.failure else []
        self._failed_at = next((line for path, line in frames if path == self._file), sys.maxsize)
        self._left, self._hangs = ALLOWANCE, test.hangs
        self._used = self._last = 0.0
        self._on_progress: Callable[[], None]
        self._call: object = None
        self._mark = object()

    def begin(self, on_progress: Callable[[], None]) -> None:
        self._on_progress, self._used, self._last, self._call = on_progress, 0.0, 0.0, None

    def progress(self) -> object:
        """For the watchdog: the same answer as last time if the run is stuck."""
        now = time.process_time()
        spent, self._last = now - (self._last or now), now
        call, line = self._position()
        returned = call is not self._call and not self._hangs  # the endless loop may be the test's own
        has_time = self._used < (LONGEST_AFTER_HANG if self._hangs else LONGEST) and self._left > 0
        if self._call is None or (has_time and (returned or line > self._failed_at)):
            self._used, self._left = self._used + spent, self._left - spent
            self._call, self._mark = call, object()
            self._on_progress()
        return self._mark

    def _position(self) -> tuple[object, int]:
        """The outermost call into the project's source, and the line that the test is on."""
        call, line = object(), 0
        frame: FrameType | None = sys._getframe()
        while frame:
            path = project_path(frame.f_code.co_filename)
            if path == self._file:
                line = frame.f_lineno
            elif path and not path.endswith("conftest.py"):
                call = frame
            frame = frame.f_back
        return call, line
