"""Runs the unpatched code and each patch on the same sample of tests and inputs, and gathers the findings."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from multiprocessing.connection import Connection
from typing import Any

from ..code.project import Project
from ..process import forks
from ..protocol import replies, requests
from ..protocol.outcomes import Outcome
from ..trials.generation import text_of
from ..trials.records import Brief
from ..trials.trial_context import TrialContext
from . import questions
from .conduct import conduct_of
from .findings import Finding
from .nearby import NearbyTest, nearby_tests
from .patches import Part, Patch, installed
from .perturb import Perturbation
from .reading import Wording

# How many tests are traced, and their estimated seconds in all. Estimates keep the sample the same in every run.
MOST_FAILING, FAILING_SECONDS, SLOWEST_TEST = 6, 0.1, 1.0
MOST_PASSING, PASSING_SECONDS = 40, 0.08
# How many failing and passing tests get other inputs; how many inputs each gets, and their estimated seconds.
VARIED_TESTS, MOST_INPUTS, INPUT_SECONDS = 2, 12, 0.03
Input = tuple[NearbyTest, Perturbation]
Observed = dict[Any, Any]  # a test's key gives its Conduct; a key with a Perturbation, the sightings


def without_running(project: Project, brief: Brief, request: requests.Scrutinize) -> list[replies.Scrutiny]:
    """For a project that has no warm session."""
    tests, wordings = _failing_text(project, brief), (Wording(Patch(project, files)) for files in request["patches"])
    return [_reply([*wording.findings(tests), Finding("not run", 1)]) for wording in wordings]


def scrutinize(context: TrialContext, project: Project, request: requests.Scrutinize) -> list[replies.Scrutiny]:
    examination = _Examination(context, project, forks.now() + request["seconds"])
    tests, found = _failing_text(project, context.brief), []
    for patch in (Patch(project, files) for files in request["patches"]):
        wording = Wording(patch)
        found.append(_reply([*wording.findings(tests), *examination.findings(patch, wording.lost_literals())]))
    return found


def _reply(findings: Sequence[Finding]) -> replies.Scrutiny:
    """Of several findings with one name, the first stands."""
    first = {finding.name: finding for finding in reversed(findings)}
    return {
        "features": {name: round(finding.value, 3) for name, finding in first.items()},
        "doubts": {name: finding.doubt for name, finding in first.items() if finding.doubt},
    }


def _failing_text(project: Project, brief: Brief) -> str:
    failing = [test for test in brief.tests.values() if test.status == "failed"][:MOST_FAILING]
    return "\n".join(text_of(test, project) for test in failing)


def _sample(tests: Sequence[Outcome], most: int, seconds: float) -> list[Outcome]:
    """The first test, and as many more as fit."""
    spent = accumulate(test.cost for test in tests[:most])
    return [test for test, cost in zip(tests, spent) if cost <= seconds or (test is tests[0] and cost <= SLOWEST_TEST)]


def _varied(tests: Sequence[Outcome]) -> list[Outcome]:
    """One of each test function first, so that the rows of one parametrized test do not fill a sample."""
    seen: Counter[str] = Counter()
    turns = {}
    for test in tests:
        function = test.key.partition("#")[0]
        seen[function] += 1
        turns[test.key] = seen[function]
    return sorted(tests, key=lambda test: turns[test.key])


class _Examination:
    def __init__(self, context: TrialContext, project: Project, deadline: float) -> None:
        self._context, self._project, self._deadline = context, project, deadline
        self._nearby: dict[str, list[NearbyTest]] = {}
        self._unpatched: dict[object, Observed] = {}  # patches of one function share these runs

    def findings(self, patch: Patch, lost: Sequence[str]) -> Iterator[Finding]:
        """`lost` has the strings that the patch removes."""
        at_lines, in_functions = self._context.brief.near(patch.lines)
        reaching = [test for tests in (at_lines, in_functions) for test in _varied(tests) if not test.is_collection]
        failing = _sample([test for test in reaching if test.status == "failed"], MOST_FAILING, FAILING_SECONDS)
        passing = _sample([test for test in reaching if test.status == "passed"], MOST_PASSING, PASSING_SECONDS)
        tests, inputs = [*failing, *passing], [*self._inputs(failing, lost), *self._inputs(passing, lost)]
        new = self._observe(patch.parts, tests, inputs) if patch.parts and failing else {}
        if not any(test.key in new and new[test.key].passed for test in failing):
            yield Finding("not run", 1)
            return
        old = self._without_patch(patch, tests, inputs)
        if forks.now() >= self._deadline:  # what was not seen must not count in the patch's favour
            yield Finding("not run", 1)
        both = old.keys() & new.keys()
        runs = [questions.Pair(test, old[test.key], new[test.key]) for test in tests if test.key in both]
        pairs = [pair for pair in runs if pair.new.passed and pair.old.passed == (pair.test.status == "passed")]
        yield from questions.results(pairs)
        yield from questions.branches(patch.parts, pairs)
        yield from questions.accidents(pairs)
        yield from questions.types(pairs)
        sound = {pair.test.key for pair in pairs}
        near = [
            questions.Neighbour(test, change, old[key], new[key])
            for test, change in inputs
            if test.test.key in sound and (key := (test.test.key, change)) in both
        ]
        yield from questions.neighbours(near, lost)

    def _inputs(self, tests: Sequence[Outcome], lost: Sequence[str]) -> Iterator[Input]:
        """Some neighbours of the first tests' inputs, and the strings that the patch removes."""
        for test in islice((test for outcome in tests for test in self._nearby_test(outcome)), VARIED_TESTS):
            count = min(MOST_INPUTS, int(INPUT_SECONDS / (test.test.cost + test.probe.seconds)))
            for change in [*test.probe.replacements(lost)[:count], *test.probe.perturbations()[:count]]:
                with contextlib.suppress(SyntaxError, ValueError):
                    test.prepare(change)
                    yield test, change

    def _nearby_test(self, test: Outcome) -> list[NearbyTest]:
        """Empty if the test has no input to change."""
        if test.key not in self._nearby:
            found = nearby_tests(self._context, self._project, [test])
            self._nearby[test.key] = [nearby for nearby in found if nearby.probe.has_inputs]
        return self._nearby[test.key]

    def _without_patch(self, patch: Patch, tests: Sequence[Outcome], inputs: Sequence[Input]) -> Observed:
        known = self._unpatched.setdefault(tuple(part.old for part in patch.parts), {})
        tests = [test for test in tests if test.key not in known]
        inputs = [(test, change) for test, change in inputs if (test.test.key, change) not in known]
        if tests or inputs:
            known.update(self._observe([Part(old, old) for old, _ in patch.parts], tests, inputs, twice=True))
        return known

    def _observe(
        self, parts: list[Part], tests: Sequence[Outcome], inputs: Sequence[Input], twice: bool = False
    ) -> Observed:
        """Whatever a fork gets done in time. With `twice`, an input counts only if two runs of it agree."""
        context = self._context

        def work(link: Connection) -> None:
            context.enter_fork()
            with contextlib.suppress(Exception), installed(context, parts, watched=True) as codes:
                for test in tests:
                    if replay := context.replay_of(test):
                        link.send((test.key, conduct_of(context, replay, codes)))
                for nearby, change in inputs:
                    seen = nearby.watch(change)
                    if not twice or seen == nearby.watch(change):
                        link.send(((nearby.test.key, change), seen))

        found = []
        with forks.Child.fork(work) as child, contextlib.suppress(forks.Silent, EOFError):
            while forks.now() < self._deadline:
                found.append(child.receive(min(self._deadline - forks.now(), 2 * SLOWEST_TEST)))
        return dict(found)
