"""Keeps a warm pytest session: it has collected the tests and runs none itself, and every trial is a fork of it."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar, cast

import pytest
from _pytest.warnings import catch_warnings_for_item

from .. import strategies
from ..checkout import Checkout, stored
from ..code import depth
from ..code.project import Project
from ..confine import guard
from ..process import forks
from ..protocol import requests
from ..suite import failures
from ..suite.plugin import EnginePlugin
from .database import Database
from .records import Brief
from .runner import Runner
from .swap import LiveFunctions
from .trial_context import Replay, TrialContext

GRACE_SECONDS = 3.0
Request = TypeVar("Request", bound=requests.OfObservation)
Answer = TypeVar("Answer")


@functools.lru_cache(maxsize=1)
def brief_of(observation: str) -> Brief:
    return Brief(stored(observation))


class WarmSession:
    """The server's handle on the session. Collection goes on in the background until the first search."""

    def __init__(self, project: Project) -> None:
        self.tree, self._checkout = project.checkout.tree, project.checkout
        self._child = forks.Child.fork(functools.partial(_serve, project))
        self._ready: bool | None = None

    @property
    def is_collecting(self) -> bool:
        return self._ready is None and not self._child.link.poll()

    def ask(self, work: Callable[[TrialContext, Project, Request], Answer], request: Request) -> Answer | None:
        """Call `work` in the session's process. None if there is no session to ask."""
        deadline = forks.now() + request["seconds"]
        try:
            if self._ready is None:
                patience = 2 + 10 * brief_of(request["observation"]).collect_seconds
                self._ready = self._child.receive(min(patience, request["seconds"]))
            if not self._ready:
                return None
            self._child.link.send((work, {**request, "seconds": deadline - forks.now()}, self._checkout.suites_run))
            return cast(Answer, self._child.receive(deadline - forks.now() + GRACE_SECONDS))
        except (forks.Silent, EOFError, BrokenPipeError):
            self._ready = False
            return None

    def close(self) -> None:
        self._child.close()


@functools.cache
def _is_deep(project: Project, path: str) -> bool:
    source = project.source(path)
    return source is not None and depth.is_deep(source)


def _serve(project: Project, link: Connection) -> None:
    def answer_searches(runner: Runner, live: LiveFunctions) -> None:
        replays: dict[str, Replay | None] = {}
        database = Database(runner)
        link.send(not guard.log.connected)  # forks must not share a connection to a service
        while True:
            work, request, suites_run = link.recv()
            project.checkout.restore()
            brief, began = brief_of(request["observation"]), forks.now()
            if database.provide(brief, suites_run):
                project.checkout.adopt()
                live.refresh()
                guard.log.take()
                request["seconds"] -= forks.now() - began
            guard.log.dirty = False
            sites = request.get("actions") or request.get("suspects", ())
            if any(_is_deep(project, site["path"]) for site in sites):
                depth.raise_recursion_limit()  # only then, since it makes every runaway recursion slower
            link.send(work(TrialContext(runner, live, brief, replays), project, request))

    failures.cut_formatting()
    Collected(project.checkout, answer_searches).main()


class Collected(EnginePlugin):
    """Collects the tests, and then does some work in place of running them."""

    def __init__(self, checkout: Checkout, work: Callable[[Runner, LiveFunctions], None]) -> None:
        super().__init__()
        self._checkout, self._work = checkout, work

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._checkout.adopt()
        guard.log.take()
        runner = Runner(session, {self.key(item): item for item in session.items}, self._checkout)
        session.config.pluginmanager.register(runner)
        live = LiveFunctions()
        live.refresh()
        strategies.strategies()
        gc.freeze()
        with catch_warnings_for_item(config=session.config, ihook=session.config.hook, when="runtest", item=None):
            self._work(runner, live)
        return True
