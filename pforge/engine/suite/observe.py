"""Runs the suite once with coverage, then makes sure that each failure is real and steady."""

from __future__ import annotations

import dataclasses

from ..checkout import Checkout
from ..process import forks
from ..protocol.outcomes import UNKNOWN_POLLUTERS
from .records import Plan, Run, TracedOutcome
from .runs import Report, run_suite

STALL_SECONDS = 0.8
FOLLOWED = 8


def traced_run(checkout: Checkout, plan: Plan, report: Report) -> Run:
    traced = dataclasses.replace(plan, trace=True, stall=STALL_SECONDS, idle=plan.idle or plan.patience / 6)
    return run_suite(checkout, traced, report=report)


def observe(checkout: Checkout, plan: Plan, longest: float, report: Report, run: Run | None = None) -> Run:
    """Run the suite traced, unless `run` is given. Then rerun its failures alone.

    A test that outlasts the plan's patience, and is not shown to be endless, may have `longest` seconds.
    """
    deadline = forks.now() + plan.seconds

    def revised(**changes: object) -> Plan:
        return dataclasses.replace(plan, seconds=deadline - forks.now(), **changes)  # type: ignore[arg-type]

    traced = {"trace": True, "idle": plan.idle or plan.patience / 6}
    run = run or traced_run(checkout, plan, report)
    if _mark_slow_as_unrun(run) and not run.failed() and longest > plan.patience:  # only they can fail now
        plan = dataclasses.replace(plan, patience=longest)
        run = _with_slow_tests(checkout, run, revised(**traced))
    deadline = min(deadline, forks.now() + plan.enough / 2)
    failing = [outcome for outcome in run.failed() if not outcome.is_collection]
    if not failing:
        return run
    followed = [test for test in representatives(failing)[:FOLLOWED] if test.hangs or test.seconds < plan.patience]
    followed = followed[:1] + [outcome for outcome in followed[1:] if cost(outcome) < 0.05]
    chosen = {outcome.key: outcome for outcome in [*followed, *(test for test in failing if not test.hangs)]}
    if not chosen:
        return run
    hangs = any(outcome.hangs for outcome in chosen.values())
    is_endless = hangs and followed[0].hangs  # that has been shown, so it can be stopped as soon as it stalls
    alone = run_suite(
        checkout,
        revised(
            keys=list(chosen),
            files=sorted({outcome.file for outcome in chosen.values()}),
            trace=True,
            follow=[outcome.key for outcome in followed],
            stall=0.2 if is_endless else 0.0,
            idle=0.0 if is_endless else plan.idle,
            repeats=0 if hangs else 6,
            repeat_seconds=0.12,
        ),
    )
    for key, outcome in chosen.items():
        outcome.dependent = not _merge(outcome, alone.outcomes.get(key))
        if outcome.dependent and alone.outcomes[key].status == "passed":
            if all(alone.outcomes[key].repeats):
                outcome.fails_after = UNKNOWN_POLLUTERS
            else:
                outcome.status = "flaky"
    steady = {
        key: test for key, test in chosen.items() if test.status == "failed" and not (test.dependent or test.hangs)
    }
    if plan.afresh and steady:
        files = sorted({test.file for test in steady.values()})
        for key, again in run_suite(checkout, revised(keys=list(steady), files=files), {}).outcomes.items():
            if key in steady and again.status == "passed":
                steady[key].status = "flaky"
    return run


def _mark_slow_as_unrun(run: Run) -> list[str]:
    """A test that was stopped, and may only be slow, has no result. Returns the keys of such tests."""
    slow = [outcome for outcome in run.outcomes.values() if outcome.is_undecided]
    for outcome in slow:
        outcome.status, outcome.failure = "unrun", None
    return [outcome.key for outcome in slow]


def _with_slow_tests(checkout: Checkout, run: Run, plan: Plan) -> Run:
    """Run what has no result yet, until a slow test does not pass."""
    slow = _mark_slow_as_unrun(run)
    if not any(run.outcomes[key].is_collection for key in slow):
        plan.done, plan.must_pass = [key for key, test in run.outcomes.items() if test.status != "unrun"], slow
    later = run_suite(checkout, plan)
    _mark_slow_as_unrun(later)
    if not plan.must_pass:
        return later if later.outcomes else run
    for key, test in later.outcomes.items():
        if test.status != "unrun" or test.is_undecided:
            run.outcomes[key] = test
    run.complete, run.seconds = later.complete, run.seconds + later.seconds
    return run


def cost(outcome: TracedOutcome) -> float:
    """Seconds for one run of a test, estimated so that the figure is the same on every run."""
    if outcome.hangs or (outcome.failure and outcome.failure.random):
        return 0.03
    estimate = 0.0003 + outcome.steps * 1e-6
    slow = 0.05 * 4 ** sum(outcome.seconds > 0.15 * 4**power for power in range(6))
    return slow if outcome.seconds > 0.15 + 20 * estimate else estimate


def representatives(failing: list[TracedOutcome]) -> list[TracedOutcome]:
    """The cheapest test for each way of failing, cheapest first."""
    first: dict[object, TracedOutcome] = {}
    for outcome in sorted(failing, key=lambda outcome: (cost(outcome), outcome.key)):
        assert outcome.failure
        first.setdefault(outcome.failure.signature, outcome)
    return list(first.values())


def _merge(outcome: TracedOutcome, rerun: TracedOutcome | None) -> bool:
    """Add what the second run taught. False if the test behaved differently on its own."""
    if rerun is None or rerun.status == "unrun":
        return True
    if rerun.hangs and not outcome.hangs:  # the second run had less patience
        return True
    if rerun.status == "flaky":
        outcome.status = "flaky"
        return True
    if not (outcome.failure and rerun.failure and outcome.failure.gist == rerun.failure.gist):
        return False
    outcome.visits = rerun.visits
    for path, lines in rerun.lines.items():
        outcome.prepared[path] = lines - outcome.lines.setdefault(path, set())
        outcome.lines[path].update(lines)
    return True
