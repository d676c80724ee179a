"""Keeps engines alive between tasks, so that most find one that is warm."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from pforge.errors import PForgeError
from pforge.sandbox.client import Engine
from pforge.sandbox.early_run import EarlyRun
from pforge.sandbox.launch import Confinement
from pforge.settings import Settings

MOST_BY_DEFAULT = 8
AT_ONCE = 2  # the first waves have two shards; more engines start when a wave has work for them


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_BY_DEFAULT)


def takes_turns(settings: Settings) -> bool:
    """Whether test runs must not overlap, because they share a service or a folder outside the sandbox."""
    return bool(settings.services or settings.writable)


def engines_for(settings: Settings) -> int:
    return 1 if takes_turns(settings) else settings.jobs or usable_cores()


class EnginePool:
    def __init__(self, size: int, spares: bool = True) -> None:
        """A worker process runs one task at a time, so it turns `spares` off."""
        self.size, self.spares = size, spares
        self.early: EarlyRun | None = None
        self._used_at = time.monotonic()
        self._all: list[Engine] = []
        self._idle: list[Engine] = []  # the longest idle first
        self._changed = threading.Condition()
        self.closed = False

    @contextlib.contextmanager
    def lease(self, confinement: Confinement, objects: Path, tree: str, collecting: float = 0.0) -> Iterator[Engine]:
        """With the seconds that `collecting` takes, it may wait for a busy engine that has done so already."""
        with self._changed:
            while not self.closed and (seconds := self._wait_needed(confinement, tree, collecting)) != 0:
                self._changed.wait(seconds)
            engine = self._take(confinement, objects, tree)
        try:
            yield engine
        finally:
            self._give_back(engine)

    def warm_spares(self, confinement: Confinement, objects: Path, tree: str) -> None:
        """Start a second engine, and have all the idle ones collect the tests."""
        with self._changed:
            while len(self._all) < min(self.size, AT_ONCE) and self.spares and not self.closed:
                self._idle.append(self._start(confinement, objects, tree))
            for engine in self._idle:
                if engine.confinement == confinement:
                    engine.warm(tree)

    def interrupt(self, job: str) -> None:
        """Stop the job's busy engines. A caller that waits for one gets EngineLost."""
        with self._changed:
            for engine in self._all:
                if engine.confinement.job == job and engine not in self._idle:
                    engine.hang_up()

    def rest(self, seconds: float) -> None:
        """Close all engines if none has been used for `seconds`."""
        with self._changed:
            if len(self._idle) == len(self._all) and time.monotonic() - self._used_at > seconds:
                for engine in self._idle:
                    engine.close()
                self._all, self._idle = [], []

    def close(self) -> None:
        with self._changed:
            self.closed = True
            engines, self._all, self._idle = self._all, [], []
            self._changed.notify_all()
        for engine in engines:
            engine.hang_up()
        for engine in engines:
            engine.close()

    def _wait_needed(self, confinement: Confinement, tree: str, collecting: float) -> float | None:
        """None if there is no room. Otherwise the seconds until an idle engine is as ready as a busy one."""
        busy = [engine for engine in self._all if engine not in self._idle]
        if len(busy) >= min(self.size, engines_for(confinement.settings)):
            return None
        warm = [engine for engine in self._all if (engine.confinement, engine.warm_for) == (confinement, tree)]
        idle_since = min((engine.warm_since for engine in warm if engine not in busy), default=0.0)
        is_behind = any(engine.warm_since < idle_since for engine in warm)
        return max(idle_since + collecting - time.monotonic(), 0) if is_behind else 0

    def _take(self, confinement: Confinement, objects: Path, tree: str) -> Engine:
        if self.closed:
            raise PForgeError("The job was interrupted.")
        if fitting := [engine for engine in self._idle if engine.confinement == confinement]:
            engine = min(
                fitting, key=lambda one: (one.warm_since if one.warm_for == tree else math.inf, -one.has_trace)
            )
            self._idle.remove(engine)
            return engine
        if len(self._all) >= self.size:
            self._all.remove(oldest := self._idle.pop(0))
            oldest.close()
        return self._start(confinement, objects, tree)

    def _start(self, confinement: Confinement, objects: Path, tree: str) -> Engine:
        self._all.append(engine := Engine(confinement, objects, tree))
        return engine

    def _give_back(self, engine: Engine) -> None:
        with self._changed:
            self._used_at = time.monotonic()
            if engine in self._all and engine.closed:
                self._all.remove(engine)
                engine.close()
            elif engine in self._all:
                self._idle.append(engine)
            self._changed.notify_all()
