"""Runs any sequence of tests in a fork of one pytest session, so that many orders cost only one collection."""

from __future__ import annotations

import gc
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import pytest

from ..checkout import Checkout
from ..process import forks
from ..protocol.outcomes import Status
from ..suite import failures
from ..suite.plugin import EnginePlugin, status_of

Answer = TypeVar("Answer")
GRACE_SECONDS = 1.0


def in_session(tree: str, work: Callable[[Session], Answer], deadline: float) -> Answer | None:
    """What `work` makes of the collected tests. None if they cannot be collected in time."""

    def collect() -> Answer | None:
        answers: list[Answer] = []
        failures.cut_formatting()
        Session(tree, deadline, lambda session: answers.append(work(session))).main()
        return answers[0] if answers else None

    return forks.in_fork(collect, deadline - forks.now() + GRACE_SECONDS)


class Session(EnginePlugin):
    def __init__(self, tree: str, deadline: float, work: Callable[[Session], object]) -> None:
        super().__init__()
        self._tree, self._deadline, self._work = tree, deadline, work
        self._reports: list[pytest.TestReport] = []
        self.items: dict[str, pytest.Item] = {}
        self.on_shared_fixture: Callable[[Any, object], None] = lambda _definition, _value: None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.items = {self.key(item): item for item in session.items}
        self.checkout = Checkout.as_found(self._tree)
        gc.freeze()
        self._work(self)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        result = yield
        if fixturedef.scope != "function" and not result.excinfo:
            self.on_shared_fixture(fixturedef, result.get_result())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def run(self, keys: Sequence[str], following: str = "") -> list[Status]:
        """Run tests in this process. The fixtures that the test `following` shares with them stay set up."""
        statuses = []
        for key, after in zip(keys, [*keys[1:], following]):
            self._reports.clear()
            self.items[key].ihook.pytest_runtest_protocol(item=self.items[key], nextitem=self.items.get(after))
            statuses.append(status_of(self._reports))
        return statuses

    def in_fork(self, work: Callable[[], Answer]) -> Answer | None:
        """None if time runs out. The project's files are put back afterwards."""
        if (left := self._deadline - forks.now()) <= 0:
            return None
        try:
            return forks.in_fork(work, left)
        finally:
            self.checkout.restore()

    def statuses(self, keys: Sequence[str]) -> list[Status]:
        return self.in_fork(lambda: self.run(keys)) or ["unrun"] * len(keys)
