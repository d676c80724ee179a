"""Starts a recorded run in another process, and sees it through hangs and crashes."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Callable

from .. import forks, place
from ..checkout import Checkout
from .recorder import record
from .records import COLLECTION, CRASH, HANG, Failure, Outcome, Plan, Run
from .watchdog import STOP_SIGNAL

GRACE_SECONDS = 0.5
MOST_RESTARTS = 4


def run_suite(
    checkout: Checkout,
    plan: Plan,
    fresh: dict[str, str] | None = None,
    report: Callable[[int, int], None] | None = None,
) -> Run:
    """Run in a fork that has never seen the project, or with `fresh` (its variables) in a new interpreter."""
    if fresh is None and _pytest_uses_project():
        fresh = {}
    started = forks.now()
    checkout.suites_run += 1
    listener = _Listener(plan, report)
    for _ in range(1 + MOST_RESTARTS):
        plan = dataclasses.replace(plan, done=listener.done(), tree=checkout.tree)
        checkout.restore()
        child = forks.Child.fork(functools.partial(record, plan)) if fresh is None else forks.Child.spawn(fresh)
        with child:
            if fresh is not None:
                child.link.send(plan)
            casualty = listener.listen(child)
        if casualty is None or casualty.is_collection or casualty.key in plan.must_pass:
            break
    run = listener.run
    run.seconds = forks.now() - started
    run.collect_seconds = (listener.collected_at or forks.now()) - started
    for key, outcome in run.outcomes.items():
        outcome.repeats = [repeat[key] for repeat in listener.repeats if key in repeat]
        if outcome.status == "failed" and any(outcome.repeats):
            outcome.status = "flaky"
    return run


@functools.cache
def _pytest_uses_project() -> bool:
    """True if this process imported the project along with pytest, so that a fork would hold stale code."""
    files = (vars(module).get("__file__") for name, module in list(sys.modules.items()) if "_pforge" not in name)
    return any(place.project_path(file) for file in files if file and not file.endswith("boot.py"))


class _Listener:
    def __init__(self, plan: Plan, report: Callable[[int, int], None] | None) -> None:
        self.run = Run()
        self.collected_at = 0.0
        self.repeats: list[dict[str, bool]] = []
        self._deadline, self._patience, self._report = forks.now() + plan.seconds, plan.patience, report
        self._enough = forks.now() + plan.enough
        self._finished = 0

    def done(self) -> list[str]:
        return [key for key, outcome in self.run.outcomes.items() if outcome.status != "unrun"]

    def listen(self, child: forks.Child) -> Outcome | None:
        """Follow one process to its end. Returns the test that took the process with it, if one did."""
        current: Outcome | None = Outcome("." + COLLECTION, ".", ".", "unrun")
        warned = False
        while not self.run.complete:
            try:
                wait = GRACE_SECONDS if warned else self._patience
                kind, content = child.receive(min(wait, self._deadline - forks.now()))
            except forks.Silent:
                if forks.now() >= self._deadline:
                    return None
                if warned:
                    return self._lose(current, Failure(HANG))
                warned = True
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child.pid, STOP_SIGNAL)
                continue
            except EOFError:
                return self._lose(current, Failure(CRASH, "the interpreter exited"))
            warned = False
            if kind == "stop" or forks.now() >= self._deadline:
                return None
            if kind == "start":
                current = content
            elif kind == "outcome":
                current = None
                self._note(content)
            elif kind == "collected":
                current, self.collected_at = None, self.collected_at or forks.now()
                self.run.outcomes.update({outcome.key: outcome for outcome in content})
            elif kind == "repeated":
                self.repeats.append(content)
            else:
                vars(self.run).update(content)
        return None

    def _note(self, outcome: Outcome) -> None:
        self.run.outcomes[outcome.key] = outcome
        self._finished += 1
        if outcome.status == "failed":
            self._deadline = min(self._deadline, self._enough)
        if self._report:
            self._report(self._finished, len(self.run.outcomes))

    def _lose(self, outcome: Outcome | None, failure: Failure) -> Outcome | None:
        if outcome:
            outcome.status, outcome.failure = "failed", failure
            self._note(outcome)
        return outcome
