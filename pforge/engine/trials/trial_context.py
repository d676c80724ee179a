"""Gives each fork of a warm session the means to patch a site, to run a test and to budget its time."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from _pytest.doctest import DoctestItem

from .. import config
from ..code.sites import Site
from ..confine import guard
from ..protocol.outcomes import Outcome
from ..suite import failures
from ..suite.watchdog import Stalled
from .rebind import Rebinding, loaded_modules
from .records import Brief
from .runner import FULL, NotPassed, Runner
from .swap import FunctionSwap, LiveFunctions
from .time_extension import TimeExtension

SHORTEST_BUDGET = 0.02


class Replay(NamedTuple):
    """How to run a test so that it does what it did when it was observed."""

    test: Outcome
    mode: str
    before: Sequence[str] = ()  # the tests that it needs to run first


class TrialContext:
    def __init__(self, runner: Runner, live: LiveFunctions, brief: Brief, replays: dict[str, Replay | None]) -> None:
        self.runner, self.live, self.brief = runner, live, brief
        self.replays = replays  # the way to run each test that has proved faithful in this session, if one has
        self._modules = loaded_modules()
        self._patchers: dict[Site, FunctionSwap | Rebinding] = {}

    def enter_fork(self) -> None:
        os.dup2(1, 2)
        warnings.filterwarnings("ignore", category=SyntaxWarning)
        # From Python 3.13, swapping in a candidate that makes a generator warns, and a project may make that an error.
        warnings.filterwarnings("ignore", "Assigning a code object of non-matching type", DeprecationWarning)

    def look_again(self) -> None:
        """Take in the modules and functions that a test has made."""
        self.live.refresh()
        self._modules = loaded_modules()
        self._patchers.clear()

    def patcher(self, site: Site) -> FunctionSwap | Rebinding:
        if site not in self._patchers:
            if site.runs_at_import:
                self._patchers[site] = Rebinding(site, self._modules)
            else:
                filename = os.path.join(config.current().root, site.source.path)
                self._patchers[site] = FunctionSwap(site, self.live, filename)
        return self._patchers[site]

    def first_budget(self, replay: Replay) -> float:
        """CPU seconds for a test's first run in a process, which may have to import, compile and set up."""
        if replay.test.hangs:
            return 0.05 + self.brief.setup_seconds
        tests = [replay.test, *(self.brief.tests[key] for key in replay.before)]
        least = 2.0 if replay.test.failure and replay.test.failure.random else 0.25
        return least + 3 * self.brief.setup_seconds + 10 * sum(test.seconds for test in tests)

    def later_budget(self, replay: Replay) -> float:
        """CPU seconds for further runs. Call it right after a run of the unpatched test."""
        if replay.test.failure and replay.test.failure.random:  # it fails at its first example, and passes after all
            return self.first_budget(replay)
        return SHORTEST_BUDGET if replay.test.hangs else max(SHORTEST_BUDGET, 10 * self.runner.cpu_seconds)

    def wall_seconds(self, replay: Replay, budget: float) -> float:
        """When to kill a run that sleeps, or that swallows the watchdog's exception."""
        return 0.4 + 3 * budget + (0 if replay.test.hangs else 3 * replay.test.seconds)

    def run(self, replay: Replay, budget: float, progress: Callable[[], object] | None = None) -> BaseException | None:
        for key in replay.before:
            self.runner.run(key, FULL, budget)
        error = self.runner.run(replay.test.key, replay.mode, budget, progress)
        if guard.log.refusals and self.brief.trespasses(guard.log.take()):
            return error or NotPassed()
        return error

    def time_extension(self, test: Outcome) -> TimeExtension:
        return TimeExtension(test, isinstance(self.runner.items[test.key], DoctestItem))

    def as_observed(self, test: Outcome, error: BaseException | None) -> bool:
        """Whether a run ended as the test did on the unpatched code."""
        if error is None or test.failure is None:
            return error is None and test.failure is None
        if test.hangs:
            return isinstance(error, (Stalled, MemoryError))
        return failures.describe(error).is_like(test.failure)

    def replay_of(self, test: Outcome) -> Replay | None:
        """The replay that has proved faithful, or else the cheapest."""
        return self.replays.get(test.key, next(iter(self.possible_replays(test)), None))

    def possible_replays(self, test: Outcome) -> list[Replay]:
        """The replays to try for a test, cheapest first."""
        if test.key not in self.runner.items:
            return []
        keys = [key for key in self.runner.items if key in self.brief.tests] if test.dependent else []
        earlier = keys[: keys.index(test.key)] if test.dependent else []
        neighbours = [key for key in earlier if self.brief.tests[key].file == test.file]
        histories = [before for before in dict.fromkeys(map(tuple, (neighbours, earlier))) if before]
        alone = [Replay(test, mode) for mode in self.runner.modes(test.key)]
        return alone + [Replay(test, FULL, before) for before in histories]
