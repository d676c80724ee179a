"""Tries many candidates on one test, as many in each fork as can be trusted not to disturb each other."""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Sequence
from multiprocessing.connection import Connection

from .. import forks
from ..code.sites import Site
from ..strategies.scene import Change
from .bench import Bench, Recipe
from .pulse import Pulse
from .swap import NeedsCold

PASSED, FAILED, UNSWAPPABLE = "passed", "failed", "unswappable"
CHUNK = 32  # candidates between two checks that the unpatched test still does what it did


class Screen:
    def __init__(self, bench: Bench, recipe: Recipe, changes: Sequence[tuple[Site, Change]], alone: bool) -> None:
        self._bench, self._recipe, self._changes, self._alone = bench, recipe, changes, alone
        self._pulse = Pulse()
        self._verdicts: dict[int, str] = {}
        self._careful_until = 0
        self._overtime = bench.overtime(recipe.test)

    def verdicts(self, deadline: float) -> dict[int, str]:
        """By position. Some are missing if the deadline came first."""
        while len(self._verdicts) < len(self._changes) and forks.now() < deadline:
            pending = [index for index in range(len(self._changes)) if index not in self._verdicts]
            work = functools.partial(self._try_alone if self._alone else self._try_in_chunks, pending)
            for trusted, chunk in self._pulse.follow(work, deadline):
                if trusted:
                    self._verdicts.update(chunk)
                else:
                    self._careful_until = max(chunk) + 1
            if self._pulse.casualty is not None and forks.now() < deadline:
                if self._pulse.casualty >= 0:
                    self._verdicts[self._pulse.casualty] = FAILED
                else:  # even the unpatched test did not get through
                    self._alone = True
        return self._verdicts

    def _try_alone(self, pending: list[int], link: Connection) -> None:
        self._bench.enter_fork()
        link.send((True, {pending[0]: self._try(pending[0], self._bench.first_budget(self._recipe))}))
        self._pulse.rest()

    def _try_in_chunks(self, pending: list[int], link: Connection) -> None:
        bench, recipe = self._bench, self._recipe
        bench.enter_fork()
        first = bench.first_budget(recipe)
        for _ in range(2 if recipe.test.cost < 0.01 else 1):  # the second run's time is the typical one
            if not self._is_undisturbed(-1, first):
                return
        budget = bench.later_budget(recipe)
        bench.look_again()
        self._announce(pending)
        chunk: dict[int, str] = {}
        for index in pending:
            chunk[index] = self._try(index, budget)
            if len(chunk) >= CHUNK or index < self._careful_until or index == pending[-1]:
                undisturbed = self._is_undisturbed(index, min(first, 5 * budget))
                link.send((undisturbed or len(chunk) == 1, chunk))
                if not undisturbed:
                    break
                chunk = {}
        self._pulse.rest()

    def _announce(self, pending: list[int]) -> None:
        by_site: dict[Site, list[Change]] = defaultdict(list)
        for site, change in map(self._changes.__getitem__, pending):
            by_site[site].append(change)
        for site, changes in by_site.items():
            with contextlib.suppress(NeedsCold):
                self._bench.patcher(site).expect(changes)

    def _is_undisturbed(self, index: int, budget: float) -> bool:
        self._pulse.beat(index, self._bench.wall_seconds(self._recipe, budget))
        return self._bench.as_observed(self._recipe.test, self._bench.run(self._recipe, budget))

    def _try(self, index: int, budget: float) -> str:
        (site, change), wall = self._changes[index], self._bench.wall_seconds(self._recipe, budget)
        self._pulse.beat(index, wall)
        try:
            patcher = self._bench.patcher(site)
        except NeedsCold:
            return UNSWAPPABLE
        try:
            patcher.install(change)
            self._overtime.begin(functools.partial(self._pulse.beat, index, wall))
            error = self._bench.run(self._recipe, budget, self._overtime.progress)
        except NeedsCold:
            return UNSWAPPABLE
        except Exception:
            return FAILED
        finally:
            patcher.remove()
        return FAILED if error else PASSED
