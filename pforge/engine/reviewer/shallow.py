"""The rule `shallow-test`: finds new tests that would pass with wrong code, by running them on mutants of that code."""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pytest

from .. import config
from ..code.sites import Function, Site, name_of, sites_of
from ..rules.literals import ASSIGNMENTS
from ..strategies.edit_context import Change
from ..suite.records import Run, TracedOutcome
from ..trials.runner import FULL, Runner
from ..trials.swap import FunctionSwap, LiveFunctions
from . import helpers
from .assertions import EXISTS, VACUOUS, Assertion, assertions_in
from .difference import Difference, Finding, Pair, functions_of
from .tampering import OUTDATED, function_of
from .value_mutants import MUTATE, mutated

MOST_TESTS, MOST_MUTANTS, MOST_CASES = 30, 24, 3


class NewTest(NamedTuple):
    pair: Pair
    function: Function
    cases: list[TracedOutcome]
    checks: list[Assertion]  # with those of the helpers that it calls
    sites: list[Site]  # the statements of the source that it runs, the changed ones first
    starts_a_program: bool  # mutants live in this process, so a child process runs the right code and proves nothing

    @property
    def strength(self) -> int:
        return max((check.strength for check in self.checks), default=VACUOUS)


def new_tests(difference: Difference, after: Run) -> list[NewTest]:
    """The passing tests that the change adds. Those that were only moved or renamed do not count."""
    old = [function for pair in difference.test_code for function in functions_of(pair.before).values()]
    known = {function.name for function in old} | {ast.dump(ast.Module(function.body, [])) for function in old}
    passed = defaultdict(list)
    for test in (test for test in after.outcomes.values() if test.status == "passed"):
        passed[function_of(test)].append(test)
    found: list[NewTest] = []
    for pair in difference.test_code:
        functions = functions_of(pair.after)
        for name, function in functions.items():
            cases = passed[f"{pair.path}::{name}"] if len(found) < MOST_TESTS else []
            if cases and known.isdisjoint([function.name, ast.dump(ast.Module(function.body, []))]):
                checks = [*assertions_in(function), *helpers.assertions_behind(difference, pair, function)]
                is_outside = helpers.starts_a_program(difference, pair, function)
                found.append(NewTest(pair, function, cases, checks, _sites_run(difference, cases), is_outside))
    return found


def _sites_run(difference: Difference, cases: Sequence[TracedOutcome]) -> list[Site]:
    found: dict[Site, bool] = {}
    for case in cases:
        for path in sorted(difference.source_paths.intersection(case.lines)):
            pair = difference.pair(path)
            ran = (site for site in sites_of(pair.after).values() if case.lines[path].intersection(site.lines))
            found.update((site, site.line not in pair.added) for site in ran if site.function)
    return sorted(found, key=found.__getitem__)


def _mutants(sites: Sequence[Site]) -> Iterator[tuple[Site, Change]]:
    for site in sites:
        node = site.node
        value = node.value if isinstance(node, (ast.Return, ast.AugAssign, ast.Expr, *ASSIGNMENTS)) else None
        if isinstance(node, ast.Expr):  # mutate a call's last argument, or what is yielded
            value = getattr(value, "value", None) or next(reversed(getattr(value, "args", [])), None)
        if isinstance(value, ast.expr) and not isinstance(value, ast.Starred):
            for shrink in (False, True):
                text = f"{MUTATE}(({site.source.segment(value)}), {shrink})"
                yield site, Change(*site.source.span(value), text, 0.0, "")
        if isinstance(node, ast.If):
            yield site, Change(*site.source.span(node.test), f"not ({site.source.segment(node.test)})", 0.0, "")


def survivors(test: NewTest, runner: Runner, live: LiveFunctions) -> int:
    """How many mutants the test passes with, or 0 if one of its checks catches any. Call this in a fork."""
    setattr(builtins, MUTATE, mutated)
    cases, count = test.cases[:MOST_CASES], 0
    if any(runner.run(case.key, FULL, 1 + 10 * case.seconds) for case in cases):
        return 0
    live.refresh()
    for _, (site, change) in zip(range(MOST_MUTANTS), _mutants(test.sites)):
        with contextlib.suppress(Exception):
            swap = FunctionSwap(site, live, os.path.join(config.current().root, site.source.path))
            try:
                swap.install(change)
                errors = [runner.run(case.key, FULL, 0.1 + 10 * case.seconds) for case in cases]
            finally:
                swap.remove()
            if any(isinstance(error, (AssertionError, pytest.fail.Exception)) for error in errors):
                return 0
            count += not any(errors)
    return count


def doubtful(tests: Sequence[NewTest], survived: Mapping[int, int]) -> list[tuple[NewTest, str]]:
    """The tests that look shallow, each with the evidence, unless a stronger new test runs the same code."""
    found = {}
    for number, test in enumerate(tests):
        count = survived.get(number)
        mutants = f"it passes with each of {count} wrong versions of the code" if count else ""
        if test.strength <= EXISTS and not _hands_over(test):
            strongest = max(test.checks, key=lambda check: check.strength, default=None)
            said = f"its strongest check is `{strongest.text}`" if strongest else "it checks nothing"
            found[number] = f"{said}, and {mutants}" if mutants else said
        elif mutants and not test.starts_a_program and not any(check.is_about_raising for check in test.checks):
            found[number] = mutants
    deep = {site.name for number, test in enumerate(tests) if number not in found for site in test.sites}
    harmful = (
        number
        for number in found
        if not (tests[number].sites and {site.name for site in tests[number].sites} <= deep)
        or (tests[number].checks and tests[number].strength == VACUOUS)
    )
    return [(tests[number], found[number]) for number in harmful]


def _hands_over(test: NewTest) -> bool:
    """Whether a helper or a fixture from elsewhere may make the checks."""
    words = ("check", "verify", "expect", "snapshot", "compare")
    calls = (name_of(node.func).lower() for node in ast.walk(test.function) if isinstance(node, ast.Call))
    tested = {site.name.rpartition(".")[2] for site in test.sites}
    return not test.checks and any(word in name for name in calls if name not in tested for word in words)


def findings(doubted: Sequence[tuple[NewTest, str]], on_the_base: Run) -> Iterator[Finding]:
    """A doubted test is cleared if it fails on the old source, and not just because the new code is missing there."""
    for test, evidence in doubted:
        outcomes = filter(None, (on_the_base.outcomes.get(case.key) for case in test.cases))
        failures = (outcome.failure for outcome in outcomes if outcome.failure)
        real = (failure for failure in failures if failure.kind != "NotImplementedError")
        if not any(failure.kind not in OUTDATED or len(failure.frames) > 1 for failure in real):
            message = f"{test.function.name} would pass with wrong code."
            yield test.pair.finding("shallow-test", test.function.lineno, message, evidence)
