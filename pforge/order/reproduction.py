"""Looks for a hash seed, a time zone or an order under which a test fails here as it did in a report."""

import contextlib
import re
import time
from collections.abc import Callable, Sequence

from pforge.engine.protocol.outcomes import Outcome
from pforge.records.conditions import Attempt, Conditions, Report
from pforge.records.request import Request
from pforge.records.runs import Run
from pforge.sandbox.client import Engine
from pforge.validation import conditions
from pforge.validation.conditions import Variables
from pforge.validation.flaws import Asker, OutOfTime
from pforge.validation.observing import longest

SHARE = 0.4  # of the time that is left; the rest is for mending
MOST_TESTS, MOST_REORDERED = 50, 3


def attempt(engine: Engine, request: Request, run: Run, deadline: float | None) -> Attempt | None:
    """None if no test passes that fails in the report. Other conditions are tried only if the suite is green."""
    if not request.report or request.conditions:
        return None
    tests = [test for test in _tests_named(request.report.failing, run) if test.status == "passed"]
    ids = [test.id for test in tests]
    if not tests or not run.complete or run.having("failed"):
        return Attempt(tests=ids) if tests else None
    ask = Asker(engine, deadline and time.time() + SHARE * (deadline - time.time()))
    keys, files = [test.key for test in tests[:MOST_TESTS]], sorted({test.file for test in tests[:MOST_TESTS]})
    run_with = conditions.runner(ask, request.tree, longest(request.settings), files)

    def failing(variables: Variables) -> list[str]:
        return [test.key for test in run_with(variables, keys).having("failed")]

    with contextlib.suppress(OutOfTime):
        # A test that fails whenever it runs alone would fail under every seed too.
        if not failing({}) and (found := _variables(failing, request.report)):
            return Attempt(tests=ids, conditions=Conditions(variables=found[0], tests=found[1], files=files))
        for test in tests[:MOST_REORDERED]:
            earlier = engine.failing_order(
                tree=request.tree, seconds=ask.seconds(), victim=test.key, orders=_orders(request.report, run, test)
            )
            if earlier is not None:
                order = Conditions(first=[*earlier, test.key], tests=[test.key], files=[test.file]) if earlier else None
                return Attempt(tests=list(dict.fromkeys([test.id, *ids])), conditions=order, fails_alone=not earlier)
        ask.seconds()
        count = len(conditions.variants(request.report.zone))
        return Attempt(tests=ids, tried=f"alone, in other orders, and under {count} hash seeds and time zones")
    return Attempt(tests=ids)


def _variables(failing: Callable[[Variables], list[str]], report: Report) -> tuple[Variables, list[str]] | None:
    """A seed and a zone are tried together, and then one by one. A failure counts only if it shows again."""
    for both in conditions.variants(report.zone):
        if first := failing(both):
            for variables in [*({name: value} for name, value in both.items()), both]:
                again = [key for key in failing(variables) if key in first]
                if again and set(again) <= set(failing(variables)):
                    return variables, again
    return None


def _orders(report: Report, run: Run, victim: Outcome) -> list[list[str]]:
    """What ran before the victim in the report, and then all other tests."""
    usual = [test.key for test in run.having("passed", "xfailed", "xpassed")]
    reported = [test.key for test in _tests_named(report.order, run)]
    orders = [reported[: reported.index(victim.key)] if victim.key in reported else [], usual]
    passed, known = usual[: usual.index(victim.key)], set(usual)
    return [
        order for order in orders if order and [key for key in order if key != victim.key and key in known] != passed
    ]


def _tests_named(names: Sequence[str], run: Run) -> list[Outcome]:
    """A report may have been made from another folder, or with `--junit-prefix`, so only the ends have to agree."""
    by_function: dict[str, list[tuple[str, Outcome]]] = {}
    for test in run.tests:
        address, bracket, parameters = test.id.partition("[")
        dotted = "." + re.sub(r"\.py(?=::|$)", "", address).replace("/", ".").replace("::", ".") + bracket + parameters
        by_function.setdefault(_function(dotted), []).append((dotted, test))
    found = {}
    for name in (f".{name}" for name in names):
        alike = by_function.get(_function(name), [])
        same = [test for dotted, test in alike if dotted == name]
        for test in (same or [test for dotted, test in alike if dotted.endswith(name) or name.endswith(dotted)])[:1]:
            found[test.key] = test
    return list(found.values())


def _function(dotted: str) -> str:
    return dotted[dotted.partition("[")[0].rfind(".") :]
