"""Runs a slow test's set-up only once: the test runs up to the suspect code, and forks there for each candidate."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Sequence

from .runner import Runner
from .variants import SWITCH
from .verdicts import FAILED, FURTHER, PASSED

EXIT_CODES = {PASSED: 40, FURTHER: 41, FAILED: 42}
LEAST_SET_UP = 0.015  # seconds; a fork is not worth less


class LateFork:
    """Stands in for the switch of `variants`, so that `__eq__` is called when the test first reaches the site.

    The process that has forked goes on last, with the unpatched code. If it then fails as it was observed to, the
    candidates have left nothing behind that matters.
    """

    def __init__(
        self,
        runner: Runner,
        variants: Sequence[int],
        unpatched: int,
        begin: Callable[[int | None], None],
        judge: Callable[[BaseException | None], str],
    ) -> None:
        self._runner, self._variants, self._unpatched = runner, variants, unpatched
        self._begin, self._judge = begin, judge
        self.verdicts: list[str] = []  # in the order of the variants; the last ones may be missing
        setattr(builtins, SWITCH, self)

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        chosen = self._branch() if self._runner.seconds_so_far() >= LEAST_SET_UP else self._unpatched
        setattr(builtins, SWITCH, chosen)
        return chosen == other

    def _branch(self) -> int:
        for position, variant in enumerate(self._variants):
            self._begin(position)
            if not (child := os.fork()):
                self._begin(position)  # a fork inherits no timer
                self._runner.leave = lambda error: os._exit(EXIT_CODES[self._judge(error)])
                return variant
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            self.verdicts.append(next((verdict for verdict in EXIT_CODES if EXIT_CODES[verdict] == code), FAILED))
            if self.verdicts[-1] != FAILED:  # it may have left state that the unpatched run cannot reveal
                break
        self._begin(None)
        return self._unpatched
