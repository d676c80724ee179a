"""Narrows the candidates that pass one failing test down to those that fix all they can and break nothing.

The best candidate runs every test that reaches its site, in a fork of its own. A test that stops it (a stopper) is then
tried on all the other candidates in one batch, since what breaks one wrong candidate usually breaks many.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from multiprocessing.connection import Connection

from ..process import forks
from ..protocol.outcomes import Outcome
from .heartbeat import Heartbeat
from .ranking import Ranking
from .records import FORK, Action, Candidate, SearchReport
from .runner import FULL
from .screen import Screen
from .trial_context import Replay, TrialContext
from .verdicts import FURTHER, PASSED, UNSWAPPABLE

MOST_PARTIAL_TRIALS = 10
MOST_STEPS, LEAST_STEP = 30, 5e-5  # for candidates that only get a test further: how many, and the least prior
MOST_MISLED = 3  # a run mode is given up once it has misjudged this many tests, since each costs a trial
SCREENING = 0.7  # the share of the time left for screening, if a candidate passes; its other tests need the rest
LAST_CHECK_SECONDS = 1.0  # past the deadline, so that a test is not written off as unsound for want of time
CHEAP_SUITE, PARTIAL_SUITE, RIVAL_SUITE = 0.15, 0.3, 1.0  # estimated seconds


class Funnel:
    def __init__(self, context: TrialContext, actions: Sequence[Action], report: SearchReport, deadline: float) -> None:
        self._context, self._actions, self._report, self._deadline = context, actions, report, deadline
        self._stoppers: list[Outcome] = []
        self._misleading: Counter[str] = Counter()  # how many tests have needed more of pytest than each mode gives
        self.advancing: list[Candidate] = []  # with these, a failing test fails later

    def screen(self, replay: Replay, candidates: Sequence[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        """The candidates that pass the test, and those that fail it."""
        passed, failed, routes = list[Candidate](), list[Candidate](), self._report.routes
        for alone in (False, True):
            batch = [candidate for candidate in candidates if (routes[candidate.action] == FORK) == alone]
            changes = [(self._actions[candidate.action].site, candidate.change) for candidate in batch]
            screen = Screen(self._context, replay, changes, alone)
            verdicts = screen.verdicts(forks.now() + SCREENING * (self._deadline - forks.now()))
            if PASSED not in verdicts.values():
                verdicts = screen.verdicts(self._deadline)
            self._report.runs += screen.runs
            for index, verdict in sorted(verdicts.items()):
                if verdict == UNSWAPPABLE:
                    self._report.cold.append(batch[index])
                else:
                    (passed if verdict == PASSED else failed).append(batch[index])
                    if verdict == FURTHER and not batch[index].change.lead:
                        self.advancing.append(batch[index])
        return passed, failed

    def narrow(self, ranked: Sequence[Candidate], ranking: Ranking, partial: bool) -> None:
        """Add survivors to the report. With `partial`, fall back on candidates that leave some tests failing."""
        steps = [step for step in ranking.order(self.advancing)[:MOST_STEPS] if ranking.prior(step) >= LEAST_STEP]
        incomplete = self._sift(list(ranked), ranking, whole=True)
        if partial and not self._report.survivors:
            order = {candidate: rank for rank, candidate in enumerate(ranked)}
            remaining = sorted(incomplete, key=order.__getitem__)
            for test in [test for test in self._stoppers if test.status == "passed"]:
                remaining = self._without_failures(test, remaining)[0]
            self._sift(remaining, ranking, whole=False)
        if partial and not self._report.survivors:
            self._sift(ranking.refine(steps), ranking, whole=False)

    def _sift(self, remaining: list[Candidate], ranking: Ranking, whole: bool) -> list[Candidate]:
        """Returns the candidates that were dropped for leaving a failing test failing."""
        incomplete: list[Candidate] = []
        spent, trials = 0.0, 0
        while remaining and forks.now() < self._deadline:
            kept = self._report.survivors
            outdone = kept and ranking.score(remaining[0]) <= max(survivor.score for survivor in kept)
            affordable = RIVAL_SUITE if whole and len(kept) == 1 else CHEAP_SUITE  # one rival tells the most
            enough = outdone and (len(kept) >= (4 if whole else 2) or spent > affordable)
            if enough or (not whole and trials >= MOST_PARTIAL_TRIALS):
                self._report.more = True
                best = max((survivor.mends for survivor in kept), default=0)
                remaining = [rival for rival in remaining if whole and self._could_mend(rival) > best]
                if not remaining:
                    break
            candidate, trials = remaining[0], trials + 1
            tests = self._tests_for(candidate, whole)
            stopper, mended = self._trial(candidate, tests, whole)
            if stopper is None:
                if ranking.keep(candidate, mended):
                    spent += sum(test.cost for test in tests)
                remaining = ranking.refine(remaining[1:])
            elif self._is_sound(stopper):
                self._stoppers.insert(0, stopper)
                remaining, dropped = self._without_failures(stopper, remaining[1:])
                if stopper.failure:
                    incomplete += [candidate, *dropped]
                else:
                    self._report.killers[stopper.key] = self._report.killers.get(stopper.key, 0) + 1 + len(dropped)
        return incomplete

    def _without_failures(self, test: Outcome, candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        replay = self._context.replays[test.key]
        assert replay
        reaches, actions = self._context.brief.reaches, self._actions
        reached = [candidate for candidate in candidates if reaches(actions[candidate.action], test)]
        failed = self.screen(replay, reached)[1]
        gone = set(failed)
        return [candidate for candidate in candidates if candidate not in gone], failed

    def _could_mend(self, candidate: Candidate) -> int:
        failing = self._context.brief.covering(self._actions[candidate.action], "failed")
        return sum(not test.is_collection for test in failing)

    def _tests_for(self, candidate: Candidate, whole: bool) -> list[Outcome]:
        brief, action = self._context.brief, self._actions[candidate.action]
        passing = brief.covering(action, "passed")
        if not whole:  # few partial patches are ever built on, and the oracle runs the rest for those
            costs = accumulate(test.cost for test in passing)
            passing = [test for test, cost in zip(passing, costs) if cost < PARTIAL_SUITE or test in self._stoppers]
        return [test for test in [*brief.covering(action, "failed"), *passing] if not test.is_collection]

    def _replay(self, test: Outcome) -> Replay | None:
        if test.key in self._context.replays:
            return self._context.replays[test.key]
        if test.key not in self._context.runner.items:
            return None
        modes = self._context.runner.modes(test.key)
        return Replay(test, next(mode for mode in modes if mode == FULL or self._misleading[mode] < MOST_MISLED))

    def _is_sound(self, test: Outcome) -> bool:
        """Whether the test, as it was just run, does on the unpatched code what it was observed to do."""
        if test.key in self._context.replays:
            return True
        used = self._replay(test)
        plain = (replay for replay in self._context.possible_replays(test) if not replay.before)
        self._context.replays[test.key] = next(filter(self._reproduces, plain), None)
        if used and self._context.replays[test.key] not in (used, None):
            self._misleading[used.mode] += 1
        return self._context.replays[test.key] == used

    def _reproduces(self, replay: Replay) -> bool:
        def check(link: Connection) -> None:
            self._context.enter_fork()
            heartbeat.beat(0, self._context.wall_seconds(replay, budget))
            link.send(self._context.as_observed(replay.test, self._context.run(replay, budget)))

        heartbeat, budget = Heartbeat(), self._context.first_budget(replay)
        return any(list(heartbeat.follow(check, self._deadline + LAST_CHECK_SECONDS)))

    def _trial(self, candidate: Candidate, tests: list[Outcome], whole: bool) -> tuple[Outcome | None, int]:
        """The test that stops a candidate, if any, and how many failing tests it is not known to leave failing."""
        heartbeat, unmended = Heartbeat(), set[int]()
        while True:
            work = functools.partial(self._run_all, candidate, tests, whole, unmended, heartbeat)
            unmended.update(heartbeat.follow(work, self._deadline))
            stopped = heartbeat.stopped_at
            self._report.runs += len(tests) if stopped is None else stopped + 1
            if stopped is None:
                return None, sum(bool(test.failure) for test in tests) - len(unmended)
            if whole or stopped < 0 or not tests[stopped].failure or forks.now() >= self._deadline:
                return tests[max(stopped, 0)], 0
            unmended.add(stopped)

    def _run_all(
        self,
        candidate: Candidate,
        tests: list[Outcome],
        whole: bool,
        skip: set[int],
        heartbeat: Heartbeat,
        link: Connection,
    ) -> None:
        """Runs in a fork, and returns at the first stopper. The heartbeat tells the parent which test that was."""
        context, action = self._context, self._actions[candidate.action]
        context.enter_fork()
        probe = self._context.replays[action.probe.key]
        if probe and self._report.routes[candidate.action] != FORK:  # the site's module may be imported by the test
            context.run(probe, context.first_budget(probe))
            context.look_again()
        context.patcher(action.site).install(candidate.change)
        # For a partial patch the passing tests go first, since a broken one ends the trial.
        for index in sorted(range(len(tests)), key=lambda index: bool(tests[index].failure) != whole):
            replay = self._replay(tests[index])
            if replay and index not in skip:
                budget = context.first_budget(replay)
                beat = functools.partial(heartbeat.beat, index, context.wall_seconds(replay, budget))
                beat()
                extension = context.time_extension(replay.test)
                extension.begin(beat)
                if context.run(replay, budget, extension.progress):
                    if whole or not tests[index].failure:
                        return
                    link.send(index)
        heartbeat.rest()
