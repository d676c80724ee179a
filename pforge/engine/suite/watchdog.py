"""Stops a test that runs too long, by an exception. The parent process kills what ignores it."""

from __future__ import annotations

import signal
from collections.abc import Callable
from types import FrameType
from typing import Optional

from ..process import forks

INSPECTING_SECONDS, SOON_SECONDS = 0.4, 2.0
TICKS = 4
FrameHandler = Callable[[Optional[FrameType]], None]


class Stalled(BaseException):
    pass


class Watchdog:
    def __init__(self, inspect: FrameHandler | None = None) -> None:
        """`inspect` is called with a test's frame before the test is stopped."""
        self.fired = False
        self._inspect, self._inspected_at = inspect, 0.0
        self._on_idle: FrameHandler | None = None
        self._armed = False
        self._progress: Callable[[], object] | None = None
        self._seen: object = None
        self._idle_ticks = 0
        signal.signal(signal.SIGPROF, self._on_tick)
        signal.siginterrupt(signal.SIGPROF, False)  # a tick must not fail a call that waits for the supervisor
        signal.signal(forks.STOP_SIGNAL, self._on_request)

    def arm(
        self,
        cpu_seconds: float = 0.0,
        progress: Callable[[], object] | None = None,
        on_idle: FrameHandler | None = None,
    ) -> None:
        """Allow `cpu_seconds`. With `progress`, they count from the last change of its result.

        With `on_idle`, a test that has used them up is not stopped: `on_idle` is called on every tick instead.
        """
        self.fired, self._armed, self._on_idle = False, True, on_idle
        self._inspected_at = 0.0
        self._progress, self._seen, self._idle_ticks = progress, None, 0
        interval = cpu_seconds / TICKS if progress else cpu_seconds
        signal.setitimer(signal.ITIMER_PROF, interval, interval)

    def disarm(self) -> None:
        self._armed = False
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _on_tick(self, number: int, frame: FrameType | None) -> None:
        if self._inspected_at and forks.now() < self._inspected_at + INSPECTING_SECONDS:
            return
        if self._progress:
            before, self._seen = self._seen, self._progress()
            self._idle_ticks = self._idle_ticks + 1 if before in (None, self._seen) else 0
            if self._idle_ticks < TICKS:
                return
            if self._on_idle:
                self._on_idle(frame)
                return
        if self._inspect:
            self._on_request(number, frame)
        else:
            self.stop()

    def _on_request(self, _number: int, frame: FrameType | None) -> None:
        if self._inspected_at and forks.now() < self._inspected_at + SOON_SECONDS:
            self.stop()
        elif self._armed:
            self._inspected_at = forks.now()
            if self._inspect:
                self._inspect(frame)

    def stop(self) -> None:
        if self._armed:
            self.fired = True
            raise Stalled
