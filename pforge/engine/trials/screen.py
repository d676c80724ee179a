"""Tries many candidates on one test, as many in each fork as can be trusted not to disturb each other."""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.connection import Connection

from ..code.sites import Site
from ..process import forks
from ..strategies.edit_context import Change
from ..suite.watchdog import Stalled
from . import grouping
from .heartbeat import Heartbeat
from .late_fork import LateFork
from .runner import FULL
from .swap import FunctionSwap, NeedsCold
from .trial_context import Replay, TrialContext
from .verdicts import FAILED, UNSWAPPABLE, verdict_of

CHUNK = 32  # runs between two checks that the unpatched test still does what it did
SLOW_TEST = 0.04  # seconds
SHADOWS_SECONDS = 0.02
MOST_MISHAPS = 3
Send = Callable[[dict[int, str], int, bool], bool]


class Screen:
    """A fork sends verdicts in chunks, each with the runs that it took, and with whether the check after it held."""

    def __init__(
        self, bench: TrialContext, recipe: Replay, changes: Sequence[tuple[Site, Change]], alone: bool
    ) -> None:
        self._bench, self._recipe, self._changes, self._alone = bench, recipe, changes, alone
        self._pulse = Heartbeat()
        self._verdicts: dict[int, str] = {}
        self._careful_until = self._mishaps = self.runs = 0
        self._overtime = bench.overtime(recipe.test)
        self._grouped = "grouping" not in bench.brief.without
        self._late = recipe.test.seconds >= SLOW_TEST and recipe.mode != FULL and not recipe.test.hangs
        self._odd: set[int] = set()  # candidates that have ended a fork while they were in a group

    def verdicts(self, deadline: float) -> dict[int, str]:
        """By position. Some are missing if the deadline came first."""
        while (pending := self._pending()) and forks.now() < deadline:
            work = functools.partial(self._try_alone if self._alone else self._try_together, pending)
            stage = ""
            for message in self._pulse.follow(work, deadline):
                if isinstance(message, str):
                    stage = message
                    self._grouped &= stage == "groups"
                    self._late &= stage != "chunks"
                else:
                    self._take(stage, *message)
            if (casualty := self._pulse.casualty) is not None and forks.now() < deadline:
                if casualty < 0:  # even the unpatched test did not get through
                    self._alone = True
                elif stage == "groups":
                    self._distrust([casualty])
                else:
                    self._verdicts[casualty] = FAILED
        return self._verdicts

    def _pending(self) -> list[int]:
        return [index for index in range(len(self._changes)) if index not in self._verdicts]

    def _take(self, stage: str, trusted: bool, chunk: dict[int, str], runs: int) -> None:
        self.runs += runs
        if trusted:
            self._verdicts.update(chunk)
        elif stage == "groups":
            self._distrust(chunk)
        elif stage == "late":
            self._late = False
        else:
            self._careful_until = max(chunk) + 1

    def _distrust(self, indices: Iterable[int]) -> None:
        self._odd.update(indices)
        self._mishaps += 1
        self._grouped &= self._mishaps < MOST_MISHAPS

    def _try_alone(self, pending: list[int], link: Connection) -> None:
        self._bench.enter_fork()
        link.send((True, {pending[0]: self._try(pending[0], self._bench.first_budget(self._recipe))}, 1))
        self._pulse.rest()

    def _try_together(self, pending: list[int], link: Connection) -> None:
        bench, recipe = self._bench, self._recipe
        bench.enter_fork()
        first = bench.first_budget(recipe)
        for _ in range(2 if recipe.test.cost < 0.01 else 1):  # the second run's time is the typical one
            if not self._is_undisturbed(-1, first):
                return
        budget = bench.later_budget(recipe)
        bench.look_again()

        def send(chunk: dict[int, str], runs: int, trusted: bool) -> bool:
            self._verdicts.update(chunk)
            link.send((trusted, chunk, runs))
            return trusted

        def check(index: int) -> bool:
            return self._is_undisturbed(index, min(first, 5 * budget))

        stages = {"groups": self._in_groups} if self._grouped else {}
        stages.update({"late": self._at_junctions} if self._late else {}, chunks=self._in_chunks)
        for name, stage in stages.items():
            link.send(name)
            if not stage(self._pending(), budget, send, check):
                break
        self._pulse.rest()

    def _in_groups(self, pending: list[int], budget: float, send: Send, check: Callable[[int], bool]) -> bool:
        families = grouping.families([(index, *self._changes[index]) for index in pending if index not in self._odd])
        self._announce([(site, hole.frame) for site, hole, _ in families])
        chunk, runs = dict[int, str](), 0
        for number, (site, hole, members) in enumerate(families, 1):
            with contextlib.suppress(NeedsCold, SyntaxError):
                patcher = self._bench.patcher(site)
                try:
                    patcher.install(hole.frame)
                    runs += self._race(hole, members, budget, chunk)
                finally:
                    patcher.remove()
            if runs >= CHUNK or number == len(families):
                if not send(chunk, runs, check(members[0][0])):
                    return False
                chunk, runs = {}, 0
        return True

    def _race(self, hole: grouping.Hole, members: grouping.Members, budget: float, chunk: dict[int, str]) -> int:
        """The unpatched code leads first. If the test then fails in another way, the shadows are not harmless."""
        neutral, test = grouping.compiled(hole.neutral), self._recipe.test
        assert neutral
        race = grouping.Race(neutral, members, hole.truth)
        error = self._run(members[0][0], budget + SHADOWS_SECONDS)
        if not self._bench.as_observed(test, error):
            return 1
        runs, (alike, groups) = 1, race.outcome(isinstance(error, Stalled))
        chunk.update((index, verdict_of(test, error)) for index, _ in alike)
        for (index, leader), *shadows in groups:
            race = grouping.Race(leader, shadows, hole.truth)
            error = self._run(index, budget + SHADOWS_SECONDS * (len(shadows) > 50))
            alike, others = race.outcome(isinstance(error, Stalled))
            chunk.update(dict.fromkeys([index, *(one for one, _ in alike)], verdict_of(test, error)))
            groups += others
            runs += 1
        return runs

    def _at_junctions(self, pending: list[int], budget: float, send: Send, check: Callable[[int], bool]) -> bool:
        bench, recipe = self._bench, self._recipe
        self._announce([self._changes[index] for index in pending])
        positions: dict[object, int] = {
            (site, change[:3]): index for index in pending for site, change in [self._changes[index]]
        }
        for site, change in map(self._changes.__getitem__, pending):
            with contextlib.suppress(NeedsCold):
                patcher = bench.patcher(site)
                waiting = positions[site, change[:3]] not in self._verdicts
                group = patcher.install_group(change) if waiting and isinstance(patcher, FunctionSwap) else []
                indices = {positions[site, key]: number for number, key in enumerate(group)}
                todo = [index for index in indices if index not in self._verdicts]
                if not todo:
                    continue

                def begin(position: int | None, todo: list[int] = todo) -> None:
                    self._begin(todo[position or 0], budget)
                    bench.runner.watchdog.arm(budget, self._overtime.progress)

                judge = functools.partial(verdict_of, recipe.test)
                junction = LateFork(bench.runner, [indices[index] for index in todo], len(group), begin, judge)
                trusted = bench.as_observed(recipe.test, self._run(todo[0], budget))
                patcher.remove()
                if not send(dict(zip(todo, junction.verdicts)), len(junction.verdicts), trusted):
                    return False
                if not junction.verdicts:  # the set-up is short
                    break
        return True

    def _in_chunks(self, pending: list[int], budget: float, send: Send, check: Callable[[int], bool]) -> bool:
        self._announce([self._changes[index] for index in pending])
        chunk: dict[int, str] = {}
        for index in pending:
            chunk[index] = self._try(index, budget)
            if len(chunk) >= CHUNK or index < self._careful_until or index == pending[-1]:
                undisturbed = check(index)
                send(chunk, len(chunk), undisturbed or len(chunk) == 1)
                if not undisturbed:
                    return False
                chunk = {}
        return True

    def _announce(self, changes: Sequence[tuple[Site, Change]]) -> None:
        by_site: dict[Site, list[Change]] = defaultdict(list)
        for site, change in changes:
            by_site[site].append(change)
        for site, coming in by_site.items():
            with contextlib.suppress(NeedsCold):
                self._bench.patcher(site).expect(coming)

    def _is_undisturbed(self, index: int, budget: float) -> bool:
        self._pulse.beat(index, self._bench.wall_seconds(self._recipe, budget))
        return self._bench.as_observed(self._recipe.test, self._bench.run(self._recipe, budget))

    def _begin(self, index: int, budget: float) -> None:
        beat = functools.partial(self._pulse.beat, index, self._bench.wall_seconds(self._recipe, budget))
        beat()
        self._overtime.begin(beat)

    def _run(self, index: int, budget: float) -> BaseException | None:
        self._begin(index, budget)
        return self._bench.run(self._recipe, budget, self._overtime.progress)

    def _try(self, index: int, budget: float) -> str:
        site, change = self._changes[index]
        self._pulse.beat(index, self._bench.wall_seconds(self._recipe, budget))
        try:
            patcher = self._bench.patcher(site)
        except NeedsCold:
            return UNSWAPPABLE
        try:
            patcher.install(change)
            return verdict_of(self._recipe.test, self._run(index, budget))
        except NeedsCold:
            return UNSWAPPABLE
        except Exception:
            return FAILED
        finally:
            patcher.remove()
