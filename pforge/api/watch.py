"""Watches one project from this process, and has a patch waiting when a save breaks its tests."""

import contextlib
import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import watchfiles

from pforge.agents.self_repair_agent import SelfRepairAgent, Vitals
from pforge.api.outputs import outputs_in
from pforge.api.project import Project
from pforge.api.repair import request_for, run_here
from pforge.errors import PForgeError
from pforge.orchestrator.references import blobs_of_request
from pforge.records.request import Request
from pforge.records.results import FixResult, Result
from pforge.reflector.bus import EventBus
from pforge.runtime.activation import Runtime
from pforge.runtime.watcher import Tick, Watcher, last_seen
from pforge.sandbox.pool import EnginePool
from pforge.snapshots.snapshot import ALWAYS_LINKED, CACHES, fingerprint

WAKE_MILLISECONDS = 250


class Watch:
    def __init__(self, project: Project, bus: EventBus, pytest_args: Sequence[str]) -> None:
        self._project, self._bus, self._arguments = project, bus, pytest_args
        self._runtime = Runtime(project.store, EnginePool(1), secrets.token_bytes(32), bus)
        self._background = ThreadPoolExecutor(1, "pforge-watch")
        self._jobs: dict[str, Future[Result]] = {}
        self._name = " ".join([str(project.root), *pytest_args])
        self._watcher = Watcher(
            self._runtime, self._name, lambda: fingerprint(project.root, project.cache), self._snapshot, self._open
        )
        self._cleared_for = ""  # the latest request at the last clearing of the cache

    def run(self) -> Generator[Tick | FixResult, None, None]:
        """Yield test runs and patches without end. The first run covers the whole suite."""
        self._runtime.start(["observer", "self_repair"])
        try:
            for number, saved in enumerate(self._saves()):
                whole = number == 0 or (not saved and self._self_repair())
                if (saved or whole) and (tick := self._watcher.tick(whole)):
                    self._runtime.pool.rest(0)
                    if number == 0 or saved or tick.opened:
                        yield tick
                for job in [job for job, future in self._jobs.items() if future.done()]:
                    result = self._jobs.pop(job).result()
                    if isinstance(result, FixResult) and result.stopped != "cancelled":
                        yield result
        finally:
            for job in self._jobs:
                self._runtime.journal.cancel(job)
            self._runtime.pool.close()
            self._background.shutdown()
            self._runtime.stop()

    def _saves(self) -> Iterator[bool]:
        """Yield, a few times a second, whether a file has changed."""
        outputs = {self._project.cache, *outputs_in(self._project.root)}

        def matters(_change: object, path: str) -> bool:
            file = Path(path)
            inside = file.relative_to(self._project.root).parts
            return not any(map(file.is_relative_to, outputs)) and (CACHES | ALWAYS_LINKED).isdisjoint(inside)

        changes = watchfiles.watch(
            self._project.root,
            watch_filter=matters,
            rust_timeout=WAKE_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        with contextlib.closing(changes):
            yield from map(bool, changes)

    def _self_repair(self) -> bool:
        """While idle, clear the cache and consult self-repair. Returns whether the whole suite should run again."""
        agent, store = self._runtime.agents["self_repair"], self._project.store
        assert isinstance(agent, SelfRepairAgent)
        watched = last_seen(store, self._name)
        if self._jobs or not watched.request:
            return False
        if watched.request != self._cleared_for:
            self._cleared_for, seen = watched.request, {watched.request}
            with contextlib.suppress(PForgeError):  # the request is from an earlier watch, and has been cleared out
                seen |= blobs_of_request(store, self._runtime.request(watched.request))
            self._project.clear_out(but=seen)
        stale = [(self._name, watched.at)] if watched.stale else []
        return bool(agent.diagnose(Vitals(time.time(), stale=stale)))

    def _snapshot(self) -> Request:
        self._project.read_settings()
        return request_for(self._project, self._arguments)

    def _open(self, job: str, request: Request) -> None:
        self._jobs[job] = self._background.submit(lambda: run_here(self._project, self._bus, request, job, time.time()))
