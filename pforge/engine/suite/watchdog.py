"""Stops a test that runs too long, by an exception. The parent process kills what ignores it."""

from __future__ import annotations

import signal
from collections.abc import Callable
from types import FrameType
from typing import Optional

STOP_SIGNAL = signal.SIGURG  # the parent's request; SIGALRM belongs to the tests and to pytest-timeout
TICKS = 4
Relief = Callable[[Optional[FrameType]], None]


class Stalled(BaseException):
    pass


class Watchdog:
    def __init__(self) -> None:
        self.fired = False
        self._relief: Relief | None = None
        self._armed = False
        self._progress: Callable[[], object] | None = None
        self._seen: object = None
        self._idle_ticks = 0
        signal.signal(signal.SIGPROF, self._on_tick)
        signal.signal(STOP_SIGNAL, self._stop)

    def arm(
        self, cpu_seconds: float = 0.0, progress: Callable[[], object] | None = None, relief: Relief | None = None
    ) -> None:
        """Allow so much CPU time; with `progress`, so much since its answer last changed.

        With `relief`, a test that has used it up gets that on every tick, and goes on.
        """
        self.fired, self._armed, self._relief = False, True, relief
        self._progress, self._seen, self._idle_ticks = progress, None, 0
        interval = cpu_seconds / TICKS if progress else cpu_seconds
        signal.setitimer(signal.ITIMER_PROF, interval, interval)

    def disarm(self) -> None:
        self._armed = False
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _on_tick(self, number: int, frame: FrameType | None) -> None:
        if self._progress:
            before, self._seen = self._seen, self._progress()
            self._idle_ticks = self._idle_ticks + 1 if before in (None, self._seen) else 0
            if self._idle_ticks < TICKS:
                return
            if self._relief:
                self._relief(frame)
                return
        self._stop(number, frame)

    def _stop(self, _number: int, _frame: FrameType | None) -> None:
        if self._armed:
            self.fired = True
            raise Stalled
