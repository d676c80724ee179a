"""Tries many candidates on one test, as many in each fork as can be trusted not to disturb each other.

A fork goes through three stages: grouped expressions, late forks for a slow test, and then one run for each candidate.
Between chunks it runs the unpatched test. If that no longer does what was observed, a candidate has left state behind,
and the chunk is judged again in a new fork.
"""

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
SHADOWS_SECONDS = 0.02  # extra CPU time for a run that evaluates a group's shadows
MOST_MISHAPS = 3  # grouping is given up once it has crashed or disturbed this many forks
Send = Callable[[dict[int, str], int, bool], bool]  # takes verdicts, the runs they took, and whether to trust them


class Screen:
    """Judges a list of changes on one test. With `alone`, each change gets a fork of its own."""

    def __init__(
        self, context: TrialContext, replay: Replay, changes: Sequence[tuple[Site, Change]], alone: bool
    ) -> None:
        self._context, self._replay, self._changes, self._alone = context, replay, changes, alone
        self._heartbeat = Heartbeat()
        self._verdicts: dict[int, str] = {}
        self._careful_until = self._mishaps = self.runs = 0
        self._extension = context.time_extension(replay.test)
        self._grouped = "grouping" not in context.brief.without
        self._late = replay.test.seconds >= SLOW_TEST and replay.mode != FULL and not replay.test.hangs
        self._ungrouped: set[int] = set()  # candidates that have ended a fork while they were in a group

    def verdicts(self, deadline: float) -> dict[int, str]:
        """The verdicts, by the position of their change. Some are missing if the deadline came first."""
        while (pending := self._pending()) and forks.now() < deadline:
            work = functools.partial(self._try_alone if self._alone else self._try_together, pending)
            stage = ""
            for message in self._heartbeat.follow(work, deadline):
                if isinstance(message, str):
                    stage = message
                    self._grouped &= stage == "groups"
                    self._late &= stage != "chunks"
                else:
                    self._take(stage, *message)
            if (culprit := self._heartbeat.stopped_at) is not None and forks.now() < deadline:
                if culprit < 0:  # even the unpatched test did not get through
                    self._alone = True
                elif stage == "groups":
                    self._distrust([culprit])
                else:
                    self._verdicts[culprit] = FAILED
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
        self._ungrouped.update(indices)
        self._mishaps += 1
        self._grouped &= self._mishaps < MOST_MISHAPS

    def _try_alone(self, pending: list[int], link: Connection) -> None:
        self._context.enter_fork()
        link.send((True, {pending[0]: self._try(pending[0], self._context.first_budget(self._replay))}, 1))
        self._heartbeat.rest()

    def _try_together(self, pending: list[int], link: Connection) -> None:
        context, replay = self._context, self._replay
        context.enter_fork()
        first = context.first_budget(replay)
        for _ in range(2 if replay.test.cost < 0.01 else 1):  # the second run's time is the typical one
            if not self._is_undisturbed(-1, first):
                return
        budget = context.later_budget(replay)
        context.look_again()

        def send(chunk: dict[int, str], runs: int, trusted: bool) -> bool:
            self._verdicts.update(chunk)
            link.send((trusted, chunk, runs))
            return trusted

        def check(index: int) -> bool:
            return self._is_undisturbed(index, min(first, 5 * budget))

        stages = {"groups": self._in_groups, "late": self._in_late_forks, "chunks": self._in_chunks}
        wanted = {"groups": self._grouped, "late": self._late, "chunks": True}
        for name in filter(wanted.get, stages):
            link.send(name)
            if not stages[name](self._pending(), budget, send, check):
                break
        self._heartbeat.rest()

    def _in_groups(self, pending: list[int], budget: float, send: Send, check: Callable[[int], bool]) -> bool:
        groupable = [(index, *self._changes[index]) for index in pending if index not in self._ungrouped]
        families = grouping.families(groupable)
        self._announce([(site, hole.frame) for site, hole, _ in families])
        chunk, runs = dict[int, str](), 0
        for number, (site, hole, members) in enumerate(families, 1):
            with contextlib.suppress(NeedsCold, SyntaxError):
                patcher = self._context.patcher(site)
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
        neutral, test = grouping.compiled(hole.neutral), self._replay.test
        assert neutral
        race = grouping.Race(neutral, members, hole.truth)
        error = self._run(members[0][0], budget + SHADOWS_SECONDS)
        if not self._context.as_observed(test, error):
            return 1
        runs, (alike, groups) = 1, race.outcome(isinstance(error, Stalled))
        chunk.update((index, verdict_of(test, error)) for index, _ in alike)
        for (index, leader), *shadows in groups:
            race = grouping.Race(leader, shadows, hole.truth)
            error = self._run(index, budget + SHADOWS_SECONDS if len(shadows) > 50 else budget)
            alike, others = race.outcome(isinstance(error, Stalled))
            chunk.update(dict.fromkeys([index, *(shadow for shadow, _ in alike)], verdict_of(test, error)))
            groups += others
            runs += 1
        return runs

    def _in_late_forks(self, pending: list[int], budget: float, send: Send, check: Callable[[int], bool]) -> bool:
        context, replay = self._context, self._replay
        changes = [self._changes[index] for index in pending]
        self._announce(changes)
        positions: dict[object, int] = {(site, change[:3]): index for index, (site, change) in zip(pending, changes)}
        for site, change in changes:
            with contextlib.suppress(NeedsCold):
                patcher = context.patcher(site)
                waiting = positions[site, change[:3]] not in self._verdicts
                group = patcher.install_group(change) if waiting and isinstance(patcher, FunctionSwap) else []
                indices = {positions[site, key]: number for number, key in enumerate(group)}
                todo = [index for index in indices if index not in self._verdicts]
                if not todo:
                    continue

                def begin(position: int | None, todo: list[int] = todo) -> None:
                    self._begin(todo[position or 0], budget)
                    context.runner.watchdog.arm(budget, self._extension.progress)

                judge = functools.partial(verdict_of, replay.test)
                late_fork = LateFork(context.runner, [indices[index] for index in todo], len(group), begin, judge)
                trusted = context.as_observed(replay.test, self._run(todo[0], budget))
                patcher.remove()
                if not send(dict(zip(todo, late_fork.verdicts)), len(late_fork.verdicts), trusted):
                    return False
                if not late_fork.verdicts:  # the set-up is short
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
                self._context.patcher(site).expect(coming)

    def _is_undisturbed(self, index: int, budget: float) -> bool:
        self._heartbeat.beat(index, self._context.wall_seconds(self._replay, budget))
        return self._context.as_observed(self._replay.test, self._context.run(self._replay, budget))

    def _begin(self, index: int, budget: float) -> None:
        beat = functools.partial(self._heartbeat.beat, index, self._context.wall_seconds(self._replay, budget))
        beat()
        self._extension.begin(beat)

    def _run(self, index: int, budget: float) -> BaseException | None:
        self._begin(index, budget)
        return self._context.run(self._replay, budget, self._extension.progress)

    def _try(self, index: int, budget: float) -> str:
        site, change = self._changes[index]
        self._heartbeat.beat(index, self._context.wall_seconds(self._replay, budget))
        try:
            patcher = self._context.patcher(site)
        except NeedsCold:
            return UNSWAPPABLE
        try:
            patcher.install(change)
            return verdict_of(self._replay.test, self._run(index, budget))
        except NeedsCold:
            return UNSWAPPABLE
        except Exception:
            return FAILED
        finally:
            patcher.remove()
