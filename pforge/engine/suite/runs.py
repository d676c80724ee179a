"""Runs the suite in a child process, and restarts it after a test hangs or crashes the interpreter."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Callable

from .. import config
from ..checkout import Checkout
from ..confine import refusals
from ..process import forks, processes
from ..protocol.outcomes import COLLECTION, CRASH, HANG, TEST_TIMEOUT, Failure
from .recorder import record
from .records import Plan, Run, TracedOutcome

GRACE_SECONDS = 0.5
MOST_RESTARTS = 4
Report = Callable[[int, int, list[str]], None]  # gets the finished tests, all tests, and the failing files


def run_suite(checkout: Checkout, plan: Plan, fresh: dict[str, str] | None = None, report: Report | None = None) -> Run:
    """Run in a fork that has never seen the project, or with `fresh` (its variables) in a new interpreter."""
    if fresh is None and pytest_uses_project():
        fresh = {}
    started = forks.now()
    checkout.suites_run += 1
    listener, left_out = _Listener(plan, report), plan.done
    for _ in range(1 + MOST_RESTARTS):
        plan = dataclasses.replace(plan, done=[*left_out, *listener.done()], tree=checkout.tree)
        checkout.restore()
        noted = refusals.Reader()
        work = functools.partial(record, plan)
        child = forks.Child.fork(work, recorded=True) if fresh is None else forks.Child.spawn(fresh)
        with child, contextlib.closing(noted):
            if fresh is not None:
                child.link.send(plan)
            fatal_test = listener.listen(child)
            if fatal_test:
                fatal_test.refusals += [refusal for refusal in noted.take() if refusal[0] == "memory-limit"]
        if fatal_test is None or fatal_test.is_collection or fatal_test.key in plan.must_pass:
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
def pytest_uses_project() -> bool:
    """True if this process imported the project along with pytest, so that a fork would hold stale code."""
    files = (vars(module).get("__file__") for name, module in list(sys.modules.items()) if "_pforge" not in name)
    return any(config.project_path(file) for file in files if file and not file.endswith("boot.py"))


class _Listener:
    def __init__(self, plan: Plan, report: Report | None) -> None:
        self.run = Run()
        self.collected_at = 0.0
        self.repeats: list[dict[str, bool]] = []
        self._deadline, self._patience, self._report = forks.now() + plan.seconds, plan.patience, report
        self._enough = forks.now() + plan.enough
        self._allowances, self._finished = plan.allowances, 0
        self._failing_files: list[str] = []
        self._is_endless = False  # the running test has been shown to be endless

    def done(self) -> list[str]:
        return [key for key, outcome in self.run.outcomes.items() if outcome.status != "unrun"]

    def listen(self, child: forks.Child) -> TracedOutcome | None:
        """Read one process's messages until it ends. Returns the test that hung or crashed the process, if any."""
        current: TracedOutcome | None = TracedOutcome("." + COLLECTION, ".", ".", "unrun")
        signals_sent = 0
        while not self.run.complete:
            try:
                wait = GRACE_SECONDS if signals_sent else self._patience_with(current)
                kind, content = child.receive(min(wait, self._deadline - forks.now()))
            except forks.Silent:
                if forks.now() >= self._deadline:
                    return None
                if signals_sent == 2:  # the first has the test inspected, and the second should have stopped it
                    return self._fail(current, Failure(HANG))
                signals_sent += 1
                self._is_endless |= processes.is_deadlocked(child.pid)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child.pid, forks.STOP_SIGNAL)
                continue
            except EOFError:
                return self._fail(current, Failure(CRASH, "the interpreter exited"))
            if kind == "endless":
                self._is_endless = True
                continue
            signals_sent = 0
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

    def _patience_with(self, test: TracedOutcome | None) -> float:
        key = test.key if test and not test.is_collection else COLLECTION
        return max(self._patience, self._allowances.get(key, 0))

    def _note(self, outcome: TracedOutcome) -> None:
        if outcome.hangs and not self._is_endless:
            outcome.refusals.append((TEST_TIMEOUT, f"{self._patience_with(outcome):g} s"))
        self._is_endless = False
        self.run.outcomes[outcome.key] = outcome
        self._finished += 1
        if outcome.status == "failed" and not outcome.is_undecided:
            self._deadline = min(self._deadline, self._enough)
            self._failing_files += {outcome.file}.difference(self._failing_files)
        if self._report:
            self._report(self._finished, len(self.run.outcomes), self._failing_files)

    def _fail(self, outcome: TracedOutcome | None, failure: Failure) -> TracedOutcome | None:
        if outcome:
            outcome.status, outcome.failure = "failed", failure
            self._note(outcome)
        return outcome
