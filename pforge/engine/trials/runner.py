"""Runs one collected test again and again, with as little of pytest as the test can do without."""

from __future__ import annotations

import inspect
import os
import sys
import time
from collections.abc import Callable, Generator
from typing import Any

import pytest
from _pytest import tmpdir
from _pytest.doctest import DoctestItem
from _pytest.unittest import TestCaseFunction

from .. import config
from ..checkout import Checkout
from ..confine import guard
from ..process import forks
from ..suite.plugin import status_of
from ..suite.watchdog import Stalled, Watchdog

# Call the function; set up its fixtures and call it; or go through pytest's whole protocol.
CALL, LIGHT, FULL = "call", "light", "full"
TEMPORARY_FOLDERS = {"tmp_path", "tmp_path_factory", "tmpdir"}
SELF_CONTAINED = {"request", "monkeypatch", "pytestconfig", "doctest_namespace", *TEMPORARY_FOLDERS}  # fixtures
REPORTS = getattr(tmpdir, "tmppath_result_key", None)  # from pytest 7.3, the tear-down of `tmp_path` reads this key
# From pytest 9, a test fails if any of its subtests has ever failed in this process.
FAILED_SUBTESTS: Any = getattr(sys.modules.get("_pytest.subtests"), "failed_subtests_key", None)


class NotPassed(Exception):
    """The test raised nothing that we saw, and still did not pass."""


class Runner:
    """A pytest plugin. Create it in the session; use it only in forks."""

    def __init__(self, session: pytest.Session, items: dict[str, Any], checkout: Checkout) -> None:
        self.items, self.cpu_seconds = items, 0.0
        self.leave: Callable[[BaseException | None], object] | None = None  # ends a fork before any tear-down
        self._started = 0.0
        self.setup_state: Any = session._setupstate
        self._checkout = checkout
        self.watchdog = Watchdog()
        self._folder = os.getcwd()
        self._reports: list[pytest.TestReport] = []
        self._raised: list[BaseException] = []
        self._modes: dict[str, list[str]] = {}
        self._globals: dict[str, dict[str, Any]] = {}
        if factory := getattr(session.config, "_tmp_path_factory", None):
            factory._retention_policy = "failed"  # each new folder is numbered by listing all that were kept

    def modes(self, key: str) -> list[str]:
        """The modes that may suit a test, fastest first."""
        if key not in self._modes:
            self._modes[key] = _modes_of(self.items[key])
        return self._modes[key]

    def run(
        self, key: str, mode: str, cpu_seconds: float, progress: Callable[[], object] | None = None
    ) -> BaseException | None:
        """None if the test passes, else what stopped it."""
        item = self.items[key]
        self._reports.clear()
        self._raised.clear()
        if isinstance(item, DoctestItem):  # a run empties a doctest's globals
            item.dtest.globs = dict(self._globals.setdefault(key, dict(item.dtest.globs)))
        started, self._started = time.process_time(), forks.now()
        try:
            self.watchdog.arm(cpu_seconds, progress)
            if mode == CALL:
                item.obj(**_parameters(item))
            elif mode == LIGHT:
                self._with_fixtures(item)
            else:
                self._with_protocol(item)
            self.watchdog.disarm()
        except BaseException as error:
            self.watchdog.disarm()
            self._raised.append(error)
        self.cpu_seconds = time.process_time() - started
        return self._verdict()

    def seconds_so_far(self) -> float:
        return forks.now() - self._started

    def _verdict(self) -> BaseException | None:
        if self.leave:
            self.leave(self._raised[0] if self._raised else Stalled() if self.watchdog.fired else None)
        os.chdir(self._folder)
        if guard.log.dirty:
            self._checkout.restore()
            guard.log.dirty = False
        error = self._raised[0] if self._raised else None
        if self.watchdog.fired and not isinstance(error, Stalled):
            return Stalled()
        if error is None and any(report.failed for report in self._reports):
            return NotPassed()
        return error

    def _with_fixtures(self, item: Any) -> None:
        self.setup_state.teardown_exact(item.parent)
        if not item._request:
            item._initrequest()
        if REPORTS:
            item.stash[REPORTS] = {}
        try:
            self.setup_state.setup(item)
            item.runtest()
            self._raised.extend(info.value for info in vars(item).pop("_excinfo", None) or [])  # unittest's way
        finally:
            if not self.leave:
                self.setup_state.teardown_exact(item.parent)  # wider fixtures stay set up
            item._request, item.funcargs = False, None

    def _with_protocol(self, item: Any) -> None:
        self.setup_state.teardown_exact(item.parent)
        item.config.stash.get(FAILED_SUBTESTS, {}).clear()
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if status_of(self._reports) == "passed":
            self._raised.clear()  # a plugin may have run it a second time
        else:
            self._raised.append(NotPassed())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        if (yield).get_result().failed and call.excinfo:
            self._raised.append(call.excinfo.value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)


def _parameters(item: Any) -> dict[str, Any]:
    return {name: item.callspec.params[name] for name in item._fixtureinfo.argnames}


def fixtures_of(item: Any) -> dict[str, Any]:
    return {name: found[-1] for name, found in item._fixtureinfo.name2fixturedefs.items() if found}


def _modes_of(item: Any) -> list[str]:
    """Other plugins' autouse fixtures are ignored, which is safe since a mode is checked before it is trusted."""
    plain = type(item) in (pytest.Function, TestCaseFunction, DoctestItem)
    if not plain or item.get_closest_marker("filterwarnings") or _needs_a_plugin(item):
        return [FULL]
    fixtures = fixtures_of(item)
    parameters = {name for name, fixture in fixtures.items() if _is_parameter(fixture)}
    local = {name for name, fixture in fixtures.items() if is_the_projects(fixture)} - parameters
    asked = {*item._fixtureinfo.argnames, *(name for fixture in local for name in fixtures[fixture].argnames)}
    asked.update(name for mark in item.iter_markers("usefixtures") for name in mark.args)
    if asked - parameters - local - SELF_CONTAINED:
        return [FULL]
    return [LIGHT, FULL] if local or asked - parameters or type(item) is not pytest.Function else [CALL, LIGHT, FULL]


def _is_parameter(fixture: Any) -> bool:
    return getattr(fixture.func, "__name__", "") == "get_direct_param_fixture_func"


def is_the_projects(fixture: Any) -> bool:
    """True also for the fixtures that pytest makes of `setup_method` and its kin."""
    code = getattr(fixture.func, "__code__", None)
    return bool(fixture.baseid or (code and config.project_path(code.co_filename)))


def _needs_a_plugin(item: Any) -> bool:
    function = getattr(item, "obj", None)
    return inspect.iscoroutinefunction(function) or hasattr(function, "hypothesis")
