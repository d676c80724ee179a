"""Finds the tests that fail, or are skipped, only because the sandbox holds back one of the user's variables.

A variable can be read in ways that no hook sees, and many libraries look for credentials that they can do without.
So only a run with the variables tells.
"""

from __future__ import annotations

import dataclasses

from ..checkout import Checkout
from ..process import forks
from .records import Plan, Run, TracedOutcome
from .runs import run_suite

STALL_SECONDS = 0.2


def blame(checkout: Checkout, run: Run, plan: Plan, variables: dict[str, str]) -> None:
    """Add a `pass-env` refusal to the first test whose outcome changes when it is given the variables."""
    skipped = [test for test in run.outcomes.values() if test.status == "skipped" and run.asked_for_withheld]
    hanging = [test for test in run.failed() if test.hangs]
    tests = [test for test in [*run.failed(), *skipped] if test not in hanging[1:]]
    if not (variables and tests):
        return
    deadline = forks.now() + plan.seconds

    def differing(subset: list[TracedOutcome], given: dict[str, str]) -> list[TracedOutcome]:
        chosen = dataclasses.replace(plan, seconds=deadline - forks.now(), variables=given)
        if hanging and hanging[0] in subset:
            chosen.trace, chosen.stall = True, STALL_SECONDS
        if not any(test.dependent for test in run.outcomes.values()):
            chosen.keys, chosen.files = [test.key for test in subset], sorted({test.file for test in subset})
        again = run_suite(checkout, chosen)
        return [test for test in subset if _differs(test, again)]

    if changed := differing(tests, variables):
        unsteady = differing(changed, {})
        for test in [test for test in changed if test not in unsteady][:1]:
            culprit = next((name for name, value in variables.items() if differing([test], {name: value})), None)
            test.refusals.append(("pass-env", culprit or " and ".join(variables)))


def _differs(test: TracedOutcome, again: Run) -> bool:
    later = again.outcomes.get(test.key)
    if later is None:
        return again.complete
    gists = [outcome.failure and outcome.failure.gist for outcome in (test, later)]
    is_refused_more = any(refusal not in test.refusals for refusal in later.refusals if refusal[0] == "services")
    return later.status != "unrun" and (later.status != test.status or gists[0] != gists[1] or is_refused_more)
