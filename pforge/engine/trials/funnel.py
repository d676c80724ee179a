"""From the candidates that mend one test to those that mend all they can and break nothing.

The most promising one runs every test that reaches its site, in a fork of its own. A test that stops it is then tried
on all the others in one batch, since what breaks one wrong candidate usually breaks many.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from multiprocessing.connection import Connection

from ..process import forks
from .heartbeat import Heartbeat
from .ranking import Ranking
from .records import FORK, Action, Candidate, SearchReport, Test
from .runner import FULL
from .screen import Screen
from .trial_context import Replay, TrialContext
from .verdicts import FURTHER, PASSED, UNSWAPPABLE

MOST_PARTIAL_TRIALS = 10
MOST_STEPS, LEAST_STEP = 30, 5e-5  # of those that only let a test get further: how many, and how likely at least
MOST_MISLED = 3  # each costs a trial, so a mode is given up after so many
SCREENING = 0.7  # of the time that is left; once a candidate has passed, the rest is for its other tests
CHEAP_SUITE, PARTIAL_SUITE = 0.15, 1.0  # estimated seconds


class Funnel:
    def __init__(
        self,
        bench: TrialContext,
        actions: Sequence[Action],
        recipes: dict[str, Replay | None],
        findings: SearchReport,
        deadline: float,
    ) -> None:
        self._bench, self._actions, self._findings, self._deadline = bench, actions, findings, deadline
        self._recipes = recipes  # those that have been checked; None for a test that cannot be run warm
        self._stoppers: list[Test] = []
        self._misleading: Counter[str] = Counter()  # how many tests have needed more of pytest than each mode gives
        self.advancing: list[Candidate] = []  # with these, a failing test fails later

    def screen(self, recipe: Replay, candidates: Sequence[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        """Those that pass the test, and those that fail it."""
        passed, failed = list[Candidate](), list[Candidate]()
        for alone in (False, True):
            batch = [one for one in candidates if (self._findings.routes[one.action] == FORK) == alone]
            changes = [(self._actions[one.action].site, one.change) for one in batch]
            screen = Screen(self._bench, recipe, changes, alone)
            verdicts = screen.verdicts(forks.now() + SCREENING * (self._deadline - forks.now()))
            if PASSED not in verdicts.values():
                verdicts = screen.verdicts(self._deadline)
            self._findings.runs += screen.runs
            for index, verdict in sorted(verdicts.items()):
                if verdict == UNSWAPPABLE:
                    self._findings.cold.append(batch[index])
                else:
                    (passed if verdict == PASSED else failed).append(batch[index])
                    self.advancing += [batch[index]] * (verdict == FURTHER and not batch[index].change.lead)
        return passed, failed

    def narrow(self, ranked: Sequence[Candidate], ranking: Ranking, partial: bool) -> None:
        steps = [one for one in ranking.order(self.advancing)[:MOST_STEPS] if ranking.prior(one) >= LEAST_STEP]
        incomplete = self._sift(list(ranked), ranking, whole=True)
        if partial and not self._findings.survivors:
            order = {candidate: rank for rank, candidate in enumerate(ranked)}
            remaining = sorted(incomplete, key=order.__getitem__)
            for test in [test for test in self._stoppers if test.status == "passed"]:
                remaining = self._without_failures(test, remaining)[0]
            self._sift(remaining, ranking, whole=False)
        if partial and not self._findings.survivors:
            self._sift(ranking.refine(steps), ranking, whole=False)

    def _sift(self, remaining: list[Candidate], ranking: Ranking, whole: bool) -> list[Candidate]:
        """Returns the candidates that were dropped for leaving a failing test failing."""
        incomplete: list[Candidate] = []
        spent, trials = 0.0, 0
        while remaining and forks.now() < self._deadline:
            kept = self._findings.survivors
            outdone = kept and ranking.score(remaining[0]) <= max(survivor.score for survivor in kept)
            enough = outdone and (len(kept) >= (4 if whole else 2) or spent > CHEAP_SUITE)
            if enough or (not whole and trials >= MOST_PARTIAL_TRIALS):
                self._findings.more = True
                best = max((survivor.mends for survivor in kept), default=0)
                remaining = [one for one in remaining if whole and self._could_mend(one) > best]
                if not remaining:
                    break
            candidate, trials = remaining[0], trials + 1
            tests = self._tests_for(candidate, whole)
            stopper, mended = self._trial(candidate, tests, whole)
            if stopper is None:
                spent += sum(test.cost for test in tests) * ranking.keep(remaining[0], mended)
                remaining = ranking.refine(remaining[1:])
            elif self._is_sound(stopper):
                self._stoppers.insert(0, stopper)
                remaining, dropped = self._without_failures(stopper, remaining[1:])
                if stopper.failure:
                    incomplete += [candidate, *dropped]
                else:
                    self._findings.killers[stopper.key] = self._findings.killers.get(stopper.key, 0) + 1 + len(dropped)
        return incomplete

    def _without_failures(self, test: Test, candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        recipe = self._recipes[test.key]
        assert recipe
        reached = [one for one in candidates if self._bench.brief.reaches(self._actions[one.action], test)]
        failed = self.screen(recipe, reached)[1]
        gone = set(failed)
        return [one for one in candidates if one not in gone], failed

    def _could_mend(self, candidate: Candidate) -> int:
        return sum(
            not test.is_collection for test in self._bench.brief.covering(self._actions[candidate.action], "failed")
        )

    def _tests_for(self, candidate: Candidate, whole: bool) -> list[Test]:
        brief, action = self._bench.brief, self._actions[candidate.action]
        passing = brief.covering(action, "passed")
        if not whole:  # few partial patches are ever built on, and the oracle runs the rest for those
            costs = accumulate(test.cost for test in passing)
            passing = [test for test, cost in zip(passing, costs) if cost < PARTIAL_SUITE or test in self._stoppers]
        return [test for test in [*brief.covering(action, "failed"), *passing] if not test.is_collection]

    def _recipe(self, test: Test) -> Replay | None:
        if test.key in self._recipes:
            return self._recipes[test.key]
        if test.key not in self._bench.runner.items:
            return None
        modes = self._bench.runner.modes(test.key)
        return Replay(test, next(mode for mode in modes if mode == FULL or self._misleading[mode] < MOST_MISLED))

    def _is_sound(self, test: Test) -> bool:
        """Whether the test, as it was just run, does on the unpatched code what it was observed to do."""
        if test.key in self._recipes:
            return True
        used = self._recipe(test)
        plain = (recipe for recipe in self._bench.recipes(test) if not recipe.before)
        self._recipes[test.key] = next(filter(self._reproduces, plain), None)
        if used and self._recipes[test.key] not in (used, None):
            self._misleading[used.mode] += 1
        return self._recipes[test.key] == used

    def _reproduces(self, recipe: Replay) -> bool:
        def check() -> bool:
            self._bench.enter_fork()
            return self._bench.as_observed(recipe.test, self._bench.run(recipe, budget))

        budget = self._bench.first_budget(recipe)
        return bool(forks.in_fork(check, self._bench.wall_seconds(recipe, budget)))

    def _trial(self, candidate: Candidate, tests: list[Test], whole: bool) -> tuple[Test | None, int]:
        """The test that stops a candidate, if any, and how many failing tests it is not known to leave failing."""
        pulse, unmended = Heartbeat(), set[int]()
        while True:
            unmended.update(
                pulse.follow(functools.partial(self._run_all, candidate, tests, whole, unmended, pulse), self._deadline)
            )
            stopped = pulse.casualty
            self._findings.runs += len(tests) if stopped is None else stopped + 1
            if stopped is None:
                return None, sum(bool(test.failure) for test in tests) - len(unmended)
            if whole or stopped < 0 or not tests[stopped].failure or forks.now() >= self._deadline:
                return tests[max(stopped, 0)], 0
            unmended.add(stopped)

    def _run_all(
        self,
        candidate: Candidate,
        tests: list[Test],
        whole: bool,
        unmended: set[int],
        pulse: Heartbeat,
        link: Connection,
    ) -> None:
        bench, action = self._bench, self._actions[candidate.action]
        bench.enter_fork()
        probe = self._recipes[action.probe.key]
        if probe and self._findings.routes[candidate.action] != FORK:  # the site's module may be imported by the test
            bench.run(probe, bench.first_budget(probe))
            bench.look_again()
        bench.patcher(action.site).install(candidate.change)
        # A partial patch must break nothing, and that is cheaper to refute than its merits are to count.
        for index in sorted(range(len(tests)), key=lambda index: bool(tests[index].failure) != whole):
            recipe = self._recipe(tests[index])
            if recipe and index not in unmended:
                budget = bench.first_budget(recipe)
                beat = functools.partial(pulse.beat, index, bench.wall_seconds(recipe, budget))
                beat()
                overtime = bench.overtime(recipe.test)
                overtime.begin(beat)
                if bench.run(recipe, budget, overtime.progress):
                    if whole or not tests[index].failure:
                        return
                    link.send(index)
        pulse.rest()
