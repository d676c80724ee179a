"""The pytest plugin that records one run. It sends each outcome to the parent at once, so a crash loses nothing."""

from __future__ import annotations

import dataclasses
import gc
import os
import sys
import tempfile
import threading
import traceback
from collections.abc import Generator
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from .. import config
from ..checkout import Checkout
from ..confine import guard, redirect, refusals
from ..process import forks
from ..protocol.outcomes import COLLECTION, HANG, Failure
from . import failures, loops, monitoring, shares, tracing
from .plugin import EnginePlugin, file_of, status_of
from .records import Plan, TracedOutcome
from .watchdog import Watchdog

SHORTEST_STALL = 0.04
MOST_HANGS, MOST_FORMATTED = 12, 20
# Rewriting is slow. Explaining an assertion calls `__repr__` in failing tests alone, which would make that a suspect.
UNTRACED = ("_rewrite_test", "_saferepr", "_call_reprcompare", "_format_assertmsg")
CLEAN_EXITS = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


def record_from(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    link = Connection(descriptor)
    record(link.recv(), link)


def record(plan: Plan, link: Connection) -> None:
    os.environ.update(plan.variables)
    Recorder(plan, link).run()


class Recorder(EnginePlugin):
    def __init__(self, plan: Plan, link: Connection) -> None:
        super().__init__()
        self._plan, self._link = plan, link
        self._must_pass = set(plan.must_pass)
        self._tracer = monitoring.tracer_for(bool(plan.follow)) if plan.trace else None
        self._watchdog = Watchdog(self._inspect if plan.trace else None)
        self._refusals = refusals.Reader()
        self._compared: tuple[object, ...] = ()
        self._formatted = 0
        self._reports: list[pytest.TestReport] = []
        self._failure: Failure | None = None
        self._passed: list[str] = []
        self._hangs = 0
        self._setup_seconds = 0.0
        self._collected = self._muted = self._is_red = self._ran_tests = False
        self._test_code: set[str | None] = set()

    def run(self) -> None:
        if self._tracer:
            os.environ[tracing.CHILD_VARIABLE] = tempfile.mkdtemp(prefix="trace-")
            for name in UNTRACED:
                self._tracer.exempt(rewrite, name)
            self._tracer.start()
        self._watchdog.arm()
        guard.log.is_starting = True
        try:
            code, complaint = self.main("auto")
        except BaseException as error:  # a plugin, a settings module or pytest's configuration failed to load
            self.startup_error = error
            code, complaint = pytest.ExitCode.INTERNAL_ERROR, f"{type(error).__name__}: {error}"
        self._watchdog.disarm()
        if not self._collected:
            self._end_collection([])
        failure = failures.describe(self.startup_error) if self.startup_error else None
        if failure and failure.frames and not self._ran_tests:
            self._report_collection(failure.frames[0][0], failure.frames[0][0], failure)
        elif code not in CLEAN_EXITS and not (self._is_red and code == pytest.ExitCode.TESTS_FAILED):
            self._send_facts(error=complaint or (failure and failure.message) or f"it ends with exit code {code}")
        self._send_facts(loaded=_loaded_packages(), asked_for_withheld=guard.log.asked_for_withheld)
        self._send_facts(complete=True, setup_seconds=self._setup_seconds, foreign=_foreign_modules())

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = config.project_path(str(collection_path))
        if self._plan.files is None or path in (None, ".") or collection_path.name == "__init__.py":
            return None
        return None if any(config.within(file, str(path)) or file == "." for file in self._plan.files) else True

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._link.send(("start", _collection_outcome(collector.nodeid, file_of(collector))))
            patterns = [pattern for pattern in collector.config.getini("python_files") if pattern != "*.py"]
            if any(collector.path.match(pattern) for pattern in patterns):
                self._test_code.add(file_of(collector))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            outcome = _collection_outcome(report.nodeid, report.nodeid.partition("::")[0])
            self._link.send(("outcome", dataclasses.replace(outcome, status="skipped")))

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self._report_collection(node.nodeid, file_of(node), failures.describe(call.excinfo.value))

    def pytest_sessionfinish(self) -> None:
        if self._is_red:  # skip pytest's slow final garbage collections, whose warnings can only fail a green run
            gc.freeze()

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.startup_error = excinfo.value

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        yield
        wanted, done = self._plan.keys and set(self._plan.keys), set(self._plan.done)
        chosen = [item for item in items if (wanted is None or self.key(item) in wanted) and self.key(item) not in done]
        items[:] = sorted(chosen, key=lambda item: file_of(item) not in self._plan.first)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._test_code.update(file_of(item) for item in self.keys if isinstance(item, pytest.Function))
        settings = sys.modules.get(os.environ.get("DJANGO_SETTINGS_MODULE", ""))
        for module in [*session.config.pluginmanager.get_plugins(), settings]:
            if isinstance(module, type(sys)):
                self._test_code.add(config.project_path(vars(module).get("__file__") or "<none>"))
        self._end_collection(session.items)
        if self._plan.shares > 1:
            files = shares.files_of(self._plan.share, self._plan.shares, map(file_of, self.keys))
            session.items[:] = [item for item in session.items if file_of(item) in files]
        wanted = self._plan.repeat_keys
        repeated = [item for item in session.items if wanted is None or self.key(item) in wanted]
        if self._plan.repeats and repeated and threading.active_count() == 1:  # a fork would lose the threads
            self._repeat(repeated)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        outcome = self._unrun(item)
        self._send("start", outcome)
        self._reports, self._failure = [], None
        started = forks.now()
        if self._tracer:
            self._tracer.start(outcome.key in self._plan.follow)
            self._tracer.pause()
        self._ran_tests = True
        if (yield).excinfo:  # `pytest.exit`, or a plugin's crash
            return
        outcome.seconds = forks.now() - started
        self._finish(outcome)
        if (outcome.status != "passed" and outcome.key in self._must_pass) or self._hangs >= MOST_HANGS:
            self._link.send(("stop", None))
            os._exit(0)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        """Watch the test and its fixtures, and leave pytest's own work between them alone."""
        plan, tracer = self._plan, self._tracer
        if tracer and plan.idle and not self._hangs:  # the test may only be slow, so it is not stopped
            self._watchdog.arm(plan.idle, tracer.reach, tracer.sample)
        else:  # once one test has stalled the others probably share its loop, and all of them must not take minutes
            stall = plan.stall and max(plan.stall / 4**self._hangs, SHORTEST_STALL)
            self._watchdog.arm(stall, tracer.reach if tracer else None)
        if self._tracer:
            self._tracer.resume()
        yield
        if self._tracer:
            self._tracer.pause()
        self._watchdog.disarm()
        if self._watchdog.fired and not self._failure:
            self._failure = Failure(HANG)

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        compared, self._compared = self._compared, ()
        may_have_failed = call.excinfo or vars(item).get("_excinfo")  # unittest's failures reach the call later
        if may_have_failed and (self._watchdog.fired or not self._is_report_read(item.config)):
            vars(item).update(dict.fromkeys(("repr_failure", "_repr_failure_py"), lambda *_, **__: "failed"))
        report = (yield).get_result()
        self._formatted += report.failed
        if call.when == "setup":
            self._setup_seconds = max(self._setup_seconds, min(call.duration, self._plan.patience))
        if report.failed and call.excinfo and not (self._failure and self._failure.frames):
            self._failure = failures.describe(call.excinfo.value, compared)
            if self._watchdog.fired:
                self._failure.kind = HANG
                traceback.clear_frames(call.excinfo.tb)  # they may hold all that the loop has piled up

    def pytest_assertrepr_compare(self, left: object, right: object) -> None:
        self._compared = left, right

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def _is_report_read(self, config: pytest.Config) -> bool:
        """Formatting a failure is slow, and its text matters only to a plugin that may act on it."""
        hooks = config.hook.pytest_runtest_makereport.get_hookimpls()
        foreign = [hook for hook in hooks if not hook.function.__module__.startswith(("_pytest.", __name__))]
        return bool(foreign) and self._formatted < MOST_FORMATTED

    def _inspect(self, frame: FrameType | None) -> None:
        def on_endless() -> None:
            self._link.send(("endless", None))
            self._watchdog.stop()

        loops.Inspection(frame, on_endless)

    def _finish(self, outcome: TracedOutcome) -> None:
        hung = self._failure is not None and self._failure.kind == HANG
        self._hangs += hung
        outcome.status = "failed" if hung else status_of(self._reports)
        if outcome.status == "failed":
            self._is_red = True
            outcome.failure = self._failure or Failure("Failed", str(self._reports[-1].longrepr or ""))
        outcome.refusals = self._refusals.take()
        if self._tracer:
            self._tracer.take_children()
            outcome.lines, outcome.visits, outcome.steps = self._tracer.lines, self._tracer.visits, self._tracer.steps
        if outcome.status == "passed":
            self._passed.append(outcome.key)
        self._send("outcome", outcome)

    def _repeat(self, items: list[pytest.Item]) -> None:
        def run_again() -> dict[str, bool]:
            self._muted, self._tracer, self._must_pass = True, None, set()
            for item, following in zip(items, [*items[1:], None]):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            return {self.key(item): self.key(item) in self._passed for item in items}

        checkout = Checkout.as_found(self._plan.tree)
        end = forks.now() + self._plan.repeat_seconds
        for _ in range(self._plan.repeats):
            self._link.send(("repeated", forks.in_fork(run_again, end - forks.now()) or {}))
            checkout.restore()
            self._refusals.take()
            if forks.now() >= end:
                break

    def _end_collection(self, items: list[pytest.Item]) -> None:
        self._collected, guard.log.is_starting = True, False
        self._watchdog.disarm()
        if self._tracer:
            self._tracer.pause()
            self._send_facts(imported=self._tracer.lines)
        self._send_facts(test_code=sorted(filter(None, self._test_code)), import_refusals=self._refusals.take())
        self._link.send(("collected", [self._unrun(item) for item in items]))

    def _unrun(self, item: pytest.Item) -> TracedOutcome:
        return TracedOutcome(self.key(item), item.nodeid, file_of(item), "unrun")

    def _report_collection(self, nodeid: str, file: str, failure: Failure) -> None:
        outcome, self._is_red = _collection_outcome(nodeid, file), True
        outcome.status, outcome.failure, outcome.refusals = "failed", failure, self._refusals.take()
        self._link.send(("outcome", outcome))

    def _send_facts(self, **facts: object) -> None:
        self._link.send(("facts", facts))

    def _send(self, kind: str, outcome: TracedOutcome) -> None:
        if not self._muted:
            self._link.send((kind, outcome))


def _collection_outcome(nodeid: str, file: str) -> TracedOutcome:
    return TracedOutcome((nodeid or file) + COLLECTION, nodeid or file, file, "unrun")


def _foreign_modules() -> dict[str, str]:
    """Modules that came from the user's tree in spite of the redirection."""
    files = _module_files().items()
    return {name: file for name, file in files if file and redirect.relocate(config.current(), file) != file}


def _loaded_packages() -> list[str]:
    return sorted({name.partition(".")[0] for name, file in _module_files().items() if "-packages/" in str(file)})


def _module_files() -> dict[str, str | None]:
    modules = list(sys.modules.items())
    return {name: vars(module).get("__file__") for name, module in modules if type(module) is type(sys)}
