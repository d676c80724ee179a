"""Holds a run of the suite that was started before anybody asked for it, on the guess that somebody will."""

import threading
from collections.abc import Callable

from pforge.errors import PForgeError
from pforge.records.runs import Run
from pforge.sandbox.process import Progress


class Abandoned(PForgeError):
    pass


class EarlyRun:
    def __init__(self, tree: str, work: Callable[[Progress], Run]) -> None:
        self.tree = tree
        self._run: Run | None = None
        self._is_abandoned = False
        self._follower: Progress | None = None
        self._thread = threading.Thread(target=self._do, args=[work], daemon=True)
        self._thread.start()

    def result(self, progress: Progress | None) -> Run | None:
        """Wait for the run. None if it was abandoned, or lost its engine."""
        self._follower = progress
        self._thread.join()
        return self._run

    def abandon(self) -> None:
        """The run ends with its current test."""
        self._is_abandoned = True

    def _do(self, work: Callable[[Progress], Run]) -> None:
        try:
            self._run = work(self._report)
        except (PForgeError, OSError):  # whoever needs the run will make it again, and meet the same trouble
            self._run = None

    def _report(self, done: int, total: int) -> None:
        if self._is_abandoned:
            raise Abandoned("Another patch is more promising.")
        if self._follower:
            self._follower(done, total)
