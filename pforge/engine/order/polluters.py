"""Finds the earlier tests that make a test fail which passes alone."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..checkout import Checkout
from ..code.project import Project
from ..process import forks
from ..protocol.outcomes import UNKNOWN_POLLUTERS, Leak
from ..suite.ddmin import smallest
from ..suite.observe import cost
from ..suite.records import Plan, Run, TracedOutcome
from ..suite.runs import run_suite
from .leaks import leaks_of
from .session import Session, in_session
from .writers import likely_polluters

BISECTING_SECONDS = 15.0  # and three runs of the suite
MOST_POLLUTERS, MOST_BISECTIONS, CONFIRMATIONS = 3, 3, 3


class Pollution(NamedTuple):
    polluters: list[str]  # the keys of tests, or the paths of files that do the harm when they are imported
    victims: list[str]
    leaks: list[Leak]  # those that break the first victim


def explain(checkout: Checkout, run: Run, plan: Plan) -> None:
    """Give each failing test that passes alone its polluters and their leaks, or else mark it as flaky."""
    if not (victims := [test for test in run.failed() if test.fails_after]):
        return
    deadline = forks.now() + min(plan.seconds, plan.enough / 2, BISECTING_SECONDS + 3 * run.seconds)
    undecided = [key for key, test in run.outcomes.items() if test.is_undecided]

    def revised(**changes: object) -> Plan:
        facts = {"seconds": deadline - forks.now(), "done": undecided, **changes}
        return dataclasses.replace(plan, **facts)  # type: ignore[arg-type]

    checkout.suites_run += 1
    checkout.restore()
    tests = [test for test in run.outcomes.values() if test.status in ("passed", "failed", "xfailed", "xpassed")]
    tests = [test for test in tests if not (test.is_collection or test.hangs)]
    found = in_session(checkout.tree, lambda session: _pollutions(session, tests, victims), deadline)
    checkout.restore()
    for polluters, keys, leaks in found or []:
        polluters = polluters or _harmful_imports(checkout, run, run.outcomes[keys[0]], revised)
        for key in keys if polluters else ():
            run.outcomes[key].fails_after = [run.outcomes[one].id if one in run.outcomes else one for one in polluters]
        run.outcomes[keys[0]].leaks = leaks
    if unexplained := [test.key for test in victims if test.fails_after == UNKNOWN_POLLUTERS]:
        untraced = run_suite(checkout, revised())  # the tracer alone may have made a timed test fail
        if any(test.key in unexplained for test in untraced.failed()):
            untraced = run_suite(checkout, revised(repeats=4, repeat_seconds=2 * run.seconds))
        for key in unexplained:
            if key in untraced.outcomes and untraced.outcomes[key].status in ("passed", "flaky"):
                run.outcomes[key].status, run.outcomes[key].fails_after = "flaky", []


def _pollutions(session: Session, tests: list[TracedOutcome], victims: list[TracedOutcome]) -> list[Pollution]:
    """A pollution without polluters is there as soon as the tests have been collected."""
    costs = {test.key: cost(test) for test in tests if test.key in session.items}
    order, left, found = list(costs), [test.key for test in victims if test.key in costs], []
    likely = likely_polluters(Project(session.checkout), tests)
    for _ in range(MOST_BISECTIONS):
        if not left:
            break
        victim = left.pop(0)
        earlier = order[: order.index(victim)]
        polluters = bisect(session, earlier, victim, sorted(earlier, key=costs.__getitem__), likely)
        if polluters is not None:
            later = [key for key in left if key not in polluters]
            statuses = session.statuses([*polluters, *later])[len(polluters) :] if later else []
            others = [key for key, status in zip(later, statuses) if status == "failed"]
            left = [key for key in left if key not in others]
            found.append(Pollution(polluters, [victim, *others], leaks_of(session, polluters, victim)))
    return found


def bisect(
    session: Session, earlier: Sequence[str], victim: str, cheapest_first: Sequence[str], likely: Collection[str] = ()
) -> list[str] | None:
    """The fewest of the earlier tests after which the victim always fails. None if there are no such few."""

    def pollute(keys: Sequence[str]) -> bool:
        chosen = set(keys)
        return session.statuses([*(key for key in earlier if key in chosen), victim])[-1] == "failed"

    def is_confirmed(keys: Sequence[str]) -> bool:
        return all(pollute(keys) for _ in range(CONFIRMATIONS))

    if is_confirmed([]):
        return []
    guess = [key for key in cheapest_first if key in likely]
    suspects = guess if 0 < len(guess) < len(earlier) / 4 and pollute(guess) else list(cheapest_first)
    # One test is nearly always to blame. So only the cheaper half ever runs: if it is clean, the other half is not.
    while len(suspects) > 1:
        cheaper, dearer = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        suspects = cheaper if pollute(cheaper) else dearer
    if suspects and is_confirmed(suspects):
        return suspects
    together = smallest(earlier, pollute) if len(earlier) > 1 and pollute(earlier) else []
    return together if 0 < len(together) <= MOST_POLLUTERS and is_confirmed(together) else None


def _harmful_imports(checkout: Checkout, run: Run, victim: TracedOutcome, plan: Callable[..., Plan]) -> list[str]:
    """The test files that make the victim fail by being collected."""

    def pollute(files: list[str]) -> bool:
        trial = plan(keys=[victim.key], files=[*files, victim.file])
        return trial.seconds > 0 and any(test.key == victim.key for test in run_suite(checkout, trial).failed())

    files = sorted({test.file for test in run.outcomes.values()} - {victim.file})
    found = smallest(files, pollute) if files and pollute(files) else []
    return found if len(found) <= MOST_POLLUTERS else []
