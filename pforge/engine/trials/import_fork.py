"""Screens candidates for code that runs at import: pytest starts once, and forks for each just before that import."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, cast

from ..checkout import Checkout
from ..config import project_path
from ..confine import guard
from ..process import forks
from ..suite import failures
from ..suite.recorder import Recorder
from ..suite.records import Plan
from ..suite.runs import pytest_uses_project


def leading_failures(checkout: Checkout, plan: Plan, path: str, versions: Sequence[bytes]) -> int | None:
    """How many of the file's versions fail the plan's tests, up to the first one that may pass them.

    None if there is no safe place to fork: the tests do not import the file as they start, or threads run by then.
    """
    if pytest_uses_project():
        return None
    deadline, failed = forks.now() + plan.seconds, None
    checkout.suites_run += 1
    with contextlib.ExitStack() as stack, contextlib.suppress(forks.Silent, EOFError):
        stack.enter_context(checkout.holding(path, checkout.read(path)))  # without its bytecode, the file is opened
        child = stack.enter_context(forks.Child.fork(_Session(checkout, plan, path, versions).run, recorded=True))
        while True:
            failed = child.receive(min(3 * plan.patience, deadline - forks.now()))
    return failed


class _Session:
    """Runs pytest until the file is opened. From there on, a fork for each version completes the run."""

    def __init__(self, checkout: Checkout, plan: Plan, path: str, versions: Sequence[bytes]) -> None:
        self._checkout, self._plan, self._path, self._versions = checkout, plan, path, versions
        self._has_forked, self._awaited = False, set(plan.must_pass)

    def run(self, link: Connection) -> None:
        self._link = link
        failures.cut_formatting()
        sys.addaudithook(self._audit)
        Recorder(self._plan, cast(Connection, self)).run()
        self._end(may_pass=True)

    def send(self, message: tuple[str, Any]) -> None:
        """Takes the recorder's messages, and ends the fork as soon as its verdict is known."""
        kind, content = message
        if not self._has_forked:
            if kind == "collected":
                os._exit(0)
        elif kind == "outcome" and content.key in self._awaited:
            self._awaited.remove(content.key)
            if content.status != "passed" or not self._awaited:
                self._end(may_pass=content.status == "passed")
        elif (
            kind == "outcome" and content.is_collection and content.failure and content.file in (self._plan.files or ())
        ):
            self._end(may_pass=False)

    def _end(self, may_pass: bool) -> None:
        if self._has_forked and may_pass:
            self._link.send(None)
        os._exit(0)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or self._has_forked or not isinstance(name := arguments[0], str):
            return
        if name.endswith(os.path.basename(self._path)) and project_path(os.path.abspath(name)) == self._path:
            if threading.active_count() > 1 or guard.log.connected:
                os._exit(0)
            self._has_forked = True
            self._branch()

    def _branch(self) -> None:
        """Returns only in the forks. One that says nothing in time has failed."""
        self._checkout.adopt()
        for failed, version in enumerate(self._versions):
            self._link.send(failed)
            ours, theirs = Pipe()
            with contextlib.ExitStack() as stack:
                stack.enter_context(self._checkout.holding(self._path, version))
                if not (pid := os.fork()):  # it stays in this process group, and so ends with the session
                    self._link, self._held = theirs, stack.pop_all()
                    return
                theirs.close()
                with ours, contextlib.suppress(forks.Silent, EOFError):
                    forks.Child(pid, ours).receive(2 * self._plan.patience)
                    os._exit(0)
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        self._link.send(len(self._versions))
        os._exit(0)
