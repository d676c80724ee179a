"""The base of the engine's pytest plugins: gives tests stable keys, and overrides options that would interfere."""

from __future__ import annotations

import contextlib
import io
import json
import os
import sys
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .. import config
from ..code import depth
from ..protocol.outcomes import FIRST_VARIABLE, FROM_FOLDER, Status

# These stop early, skip or shuffle tests, move them to other processes, take the tracer, wait for a person, or
# start pForge again.
OVERRIDES: dict[str, object] = {
    "continue_on_collection_errors": True,
    "cov_source": [],
    "dist": "no",
    "failedfirst": False,
    "lf": False,
    "looponfail": False,
    "maxfail": 0,
    "newfirst": False,
    "no_cov": True,
    "numprocesses": 0,
    "pforge": False,
    "randomly_reorganize": False,
    "stepwise": False,
    "testmon": False,
    "trace": False,
    "tx": [],
    "usepdb": False,
    "xmlpath": None,
}


class EnginePlugin:
    def __init__(self) -> None:
        self.keys: dict[pytest.Item, str] = {}
        self.startup_error: BaseException | None = None
        self._ordinals: Counter[str] = Counter()

    def main(self, traceback: str = "no") -> tuple[int, str]:
        """Run pytest with this plugin. Returns its exit code and the end of its stderr."""
        depth.restore_recursion_limit()
        arguments = config.current().pytest_args
        if arguments and arguments[0].startswith(FROM_FOLDER):
            _start_in(arguments[0].removeprefix(FROM_FOLDER))
            arguments = arguments[1:]
        sys.argv = ["pytest", *arguments]
        complaints = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", errors="replace")
        with contextlib.redirect_stderr(complaints):
            code = pytest.main([f"--tb={traceback}", *arguments], plugins=[self])
        complaints.seek(0)
        return int(code), complaints.read()[-2000:].strip()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, None]:
        _override(early_config.known_args_namespace)
        result = yield
        if result.excinfo:
            self.startup_error = result.excinfo[1]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        _override(config.option)
        yield

    @pytest.hookimpl(tryfirst=True, specname="pytest_collection_modifyitems")
    def pytest_add_documents(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        root, documents = config.current().root, config.current().documents
        for path in sorted(set(documents).difference(map(file_of, items))) if documents else ():
            from ..spec.examples import Document

            items += session.genitems(Document.from_parent(session, path=Path(root, path), nodeid=path))

    @pytest.hookimpl(trylast=True, specname="pytest_collection_modifyitems")
    def pytest_reproduce_order(self, items: list[pytest.Item]) -> None:
        if first := {key: place for place, key in enumerate(json.loads(os.environ.get(FIRST_VARIABLE, "[]")))}:
            items.sort(key=lambda item: first.get(self.key(item), len(first)))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        file, separator, name = item.nodeid.partition("::")
        function = file + separator + name.partition("[")[0]
        self.keys[item] = f"{function}#{self._ordinals[function]}"
        self._ordinals[function] += 1
        _stop_shrinking(getattr(item, "function", None))

    def key(self, item: pytest.Item) -> str:
        if item not in self.keys:  # a plugin added it after collection
            self.pytest_itemcollected(item)
        return self.keys[item]


def _start_in(member: str) -> None:
    """Do as `python -m pytest` does in that folder."""
    root = config.current().root
    os.environ["PWD"] = folder = os.path.join(root, member)
    os.chdir(folder)
    if root in sys.path:
        sys.path[sys.path.index(root)] = folder


def file_of(node: pytest.Item | pytest.Collector) -> str:
    return config.project_path(os.fspath(node.path)) or ""


def status_of(reports: list[pytest.TestReport]) -> Status:
    """One word for a test's reports. Only a plain pass is a pass."""
    if any(report.failed for report in reports):
        return "failed"
    if any(hasattr(report, "wasxfail") for report in reports):
        return "xfailed" if any(report.skipped for report in reports) else "xpassed"
    calls = [report for report in reports if report.when == "call"]
    return "passed" if calls and calls[-1].passed else "skipped"


def _stop_shrinking(function: Any) -> None:
    """Hypothesis spends most of a failing test on making its example small, and any example tells us enough."""
    if settings := getattr(function, "_hypothesis_internal_use_settings", None):
        phases = [phase for phase in settings.phases if phase.name not in ("shrink", "explain")]
        function._hypothesis_internal_use_settings = type(settings)(settings, phases=phases, report_multiple_bugs=False)


def _override(options: object) -> None:
    for name, value in OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)
