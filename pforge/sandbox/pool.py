"""Keeps engines alive between tasks, so that most find one that is warm."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from pforge.errors import PForgeError
from pforge.sandbox.engine import Engine
from pforge.sandbox.launch import Confinement
from pforge.settings import Settings

MOST_BY_DEFAULT = 8
AT_ONCE = 2  # the first waves have two shards; more engines start when a wave has work for them


def engines_for(settings: Settings) -> int:
    if settings.services or settings.writable:  # tests that share something outside the sandbox take turns
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return settings.jobs or min(cores, MOST_BY_DEFAULT)


class EnginePool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._all: list[Engine] = []
        self._idle: list[Engine] = []  # the longest idle first
        self._changed = threading.Condition()
        self.closed = False

    @contextlib.contextmanager
    def lease(self, confinement: Confinement, objects: Path, tree: str) -> Iterator[Engine]:
        with self._changed:
            self._changed.wait_for(lambda: self.closed or self._idle or len(self._all) < self.size)
            engine = self._take(confinement, objects, tree)
        try:
            yield engine
        finally:
            self._give_back(engine)

    def warm_spares(self, confinement: Confinement, objects: Path, tree: str) -> None:
        """Start a second engine, and have all the idle ones collect the tests."""
        with self._changed:
            while len(self._all) < min(self.size, AT_ONCE) and not self.closed:
                self._idle.append(self._start(confinement, objects, tree))
            for engine in self._idle:
                if engine.confinement == confinement:
                    engine.warm(tree)

    def close(self) -> None:
        with self._changed:
            self.closed = True
            engines, self._all, self._idle = self._all, [], []
            self._changed.notify_all()
        for engine in engines:
            engine.hang_up()
        for engine in engines:
            engine.close()

    def _take(self, confinement: Confinement, objects: Path, tree: str) -> Engine:
        if self.closed:
            raise PForgeError("The job was interrupted.")
        if fitting := [engine for engine in self._idle if engine.confinement == confinement]:
            engine = max(fitting, key=lambda one: one.warm_for == tree)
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
            if engine in self._all and engine.closed:
                self._all.remove(engine)
                engine.close()
            elif engine in self._all:
                self._idle.append(engine)
            self._changed.notify_all()
