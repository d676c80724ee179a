"""Judges candidates by writing each to the checkout and starting pytest anew. Slow, and faithful everywhere.

Once a candidate has failed, those that follow it in the same file are screened by `import_fork` first.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import AbstractContextManager

from ..code.live import Live
from ..code.project import Project
from ..code.source import parse
from ..process import forks
from ..protocol.outcomes import Outcome
from ..suite.records import Plan, Run
from ..suite.runs import run_suite
from .generation import CPU_SECONDS, changes_for
from .import_fork import leading_failures
from .ranking import Ranking, splice_of
from .records import COLD, Action, Brief, Candidate, SearchReport
from .search import sort_out

MOST_STRAYS = 3  # of the candidates that a warm search could not swap in, this many get a cold trial
LEAST_STRAY = 0.01  # the share of the shard's chance that a stray needs, since its trial costs a third of the shard
FEWEST_SCREENED = 3
MOST_SURVIVORS, CLOSE = 2, 0.03  # a second survivor is worth a whole run only from this share of the first's score


class ColdSearch:
    def __init__(
        self, project: Project, brief: Brief, actions: Sequence[Action], report: SearchReport, deadline: float
    ) -> None:
        self._project, self._brief, self._actions = project, brief, actions
        self._report, self._deadline = report, deadline
        self._stoppers: list[str] = []
        self._revealed: list[Outcome] = []  # a test that failed once a survivor had let its file be imported
        self._failed: set[Candidate] = set()  # by the screen
        self._unscreened: set[tuple[str, str]] = set()  # files, each with a test that gives no place to fork

    def run(self, refuted: list[str]) -> None:
        report = self._report
        for index, action in enumerate(self._actions):
            if index not in report.routes:
                generate = functools.partial(changes_for, action, Live(), self._project, self._brief)
                changes = forks.in_fork(generate, min(3 * CPU_SECONDS, self._deadline - forks.now()))
                sort_out(report, self._actions, {index: (COLD, changes or [])})
        self._recount()
        ranking = Ranking(self._actions, self._project, refuted, report, self._brief)
        wanted = [candidate for candidate in report.cold if self._actions[candidate.action].cold]
        strays = [stray for stray in report.cold if not (self._actions[stray.action].cold or stray.change.lead)]
        best = max((survivor.score for survivor in report.survivors if survivor.mends >= self._brief.gaps), default=0)
        least = max(best, LEAST_STRAY * sum(action.chance for action in self._actions))
        strays = [stray for stray in strays if ranking.prior(stray) > least]
        kept: list[float] = []  # the scores of the survivors that leave no new test failing
        queue = ranking.refine(ranking.order([*wanted, *ranking.order(strays)[:MOST_STRAYS]]))
        for position, candidate in enumerate(queue):
            is_outdone = kept and ranking.score(candidate) < CLOSE * kept[0]
            if len(kept) >= MOST_SURVIVORS or is_outdone or forks.now() >= self._deadline:
                report.more = True
                break
            report.judged += 1
            is_after_a_failure = position or self._actions[candidate.action].window.start
            if is_after_a_failure and candidate not in self._failed:
                self._screen(queue[position:])
            mends, revealed = (0, []) if candidate in self._failed else self._trial(candidate)
            if not (mends and ranking.keep(candidate, mends, len(revealed))):
                continue
            if revealed:  # a less likely candidate gets a whole run only if it does better
                self._revealed += [test for test in revealed if test.status == "failed" and not test.is_collection][:1]
            else:
                kept.append(ranking.score(candidate))

    def _recount(self) -> None:
        """A line that also runs at import, such as a decorator's, may mend tests that never come to it."""
        survivors, brief = self._report.survivors, self._brief
        for survivor in sorted(survivors, key=lambda survivor: (-survivor.mends, -survivor.score))[:1]:
            action = self._actions[survivor.candidate.action]
            failing = (test for test in brief.tests.values() if test.status == "failed")
            others = [test for test in failing if not brief.reaches(action, test)]
            if action.imported and others and survivor.mends + len(others) == brief.gaps:
                with self._holding(survivor.candidate):
                    run = self._run(others, others)
                mends = survivor.mends + sum(self._passes(test, run) for test in others)
                survivors[survivors.index(survivor)] = survivor._replace(mends=mends)

    def _screen(self, queue: Sequence[Candidate]) -> None:
        """Find the failures among the candidates that have the file and the test of the first."""
        action, target = self._actions[queue[0].action], self._target(queue[0])
        alike = [candidate for candidate in queue if self._target(candidate) == target]
        if len(alike) < FEWEST_SCREENED or target in self._unscreened:
            return
        tests = self._first_tests(action)
        failed = leading_failures(
            self._project.checkout, self._plan(tests, tests), target[0], [*map(self._data, alike)]
        )
        self._unscreened.update([target] if failed is None else [])
        self._failed.update(alike[: failed or 0])
        self._report.runs += failed or 0
        self._report.screened |= bool(failed)

    def _target(self, candidate: Candidate) -> tuple[str, str]:
        action = self._actions[candidate.action]
        return action.site.source.path, action.probe.key

    def _data(self, candidate: Candidate) -> bytes:
        action = self._actions[candidate.action]
        return splice_of(action, candidate).apply(action.site.source.data)

    def _holding(self, candidate: Candidate) -> AbstractContextManager[object]:
        return self._project.checkout.holding(self._target(candidate)[0], self._data(candidate))

    def _first_tests(self, action: Action) -> list[Outcome]:
        """The failing test, and those that have stopped other candidates."""
        stoppers = (test for test in self._brief.covering(action, "passed") if test.key in self._stoppers)
        return [action.probe, *stoppers, *self._revealed]

    def _trial(self, candidate: Candidate) -> tuple[int, list[Outcome]]:
        """How many tests the candidate mends (0 if it breaks any), and the newly collected tests that do not pass."""
        action = self._actions[candidate.action]
        if not parse(action.site.source.replaced(*candidate.change[:3])):
            return 0, []
        failing, passing = (self._brief.covering(action, status) for status in ("failed", "passed"))
        tests = self._first_tests(action)
        with self._holding(candidate):
            first = self._run(tests, tests)
            if not all(self._passes(test, first) for test in tests):
                return 0, []
            run = self._run([*failing, *passing], passing, everything=action.probe.is_collection)
        failed = {outcome.key for outcome in run.failed()}
        if broken := next((test for test in passing if test.key in failed), None):
            self._stoppers.append(broken.key)
            self._report.killers[broken.key] = self._report.killers.get(broken.key, 0) + 1
        if broken or not all(self._passes(test, run) for test in passing):
            return 0, []
        new = [outcome for outcome in run.outcomes.values() if outcome.key not in self._brief.tests]
        revealed: list[Outcome] = [outcome for outcome in new if outcome.status in ("failed", "unrun")]
        return sum(self._passes(test, run) for test in failing), revealed

    def _run(self, tests: Sequence[Outcome], must_pass: Sequence[Outcome], everything: bool = False) -> Run:
        run = run_suite(self._project.checkout, self._plan(tests, must_pass, everything))
        self._report.runs += sum(outcome.status != "unrun" for outcome in run.outcomes.values())
        return run

    def _plan(self, tests: Sequence[Outcome], must_pass: Sequence[Outcome], everything: bool = False) -> Plan:
        chosen, suite = {test.key for test in tests}, list(self._brief.tests.values())
        last = max((index for index, test in enumerate(suite) if test.key in chosen and test.dependent), default=-1)
        tests = [*suite[: last + 1], *tests]  # an order-dependent test needs all the tests before it
        slowest = max(0 if test.hangs else test.seconds for test in tests)
        return Plan(
            seconds=self._deadline - forks.now(),
            patience=1 + 3 * self._brief.collect_seconds + 10 * slowest,
            keys=None if everything else [test.key for test in tests],
            files=None if everything else sorted({test.file for test in tests}),
            must_pass=[test.key for test in must_pass],
        )

    def _passes(self, test: Outcome, run: Run) -> bool:
        if test.is_collection:
            broken = {outcome.file for outcome in run.failed() if outcome.is_collection}
            shared = any(not file.endswith(".py") or file.endswith("conftest.py") for file in broken)
            blocked = shared or test.file in broken
            return run.complete and not run.error and not blocked and test.key not in run.outcomes
        outcome = run.outcomes.get(test.key)
        return bool(outcome and outcome.status == "passed" and not self._brief.trespasses(outcome.refusals))
