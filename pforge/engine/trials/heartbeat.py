"""Tells a parent, through shared memory, what its fork is working on and by when that should be done."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from ..process import forks, processes

LAYOUT = struct.Struct("qd")
RESTING = -2
START_SECONDS, POLL_SECONDS = 10.0, 0.05


class Heartbeat:
    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, LAYOUT.size)

    def beat(self, index: int, seconds: float) -> None:
        LAYOUT.pack_into(self._memory, 0, index, forks.now() + seconds)

    def rest(self) -> None:
        self.beat(RESTING, START_SECONDS)

    @property
    def stopped_at(self) -> int | None:
        """What the last fork was working on when it ended; None if it had finished."""
        index: int = LAYOUT.unpack(self._memory)[0]
        return None if index == RESTING else index

    def follow(self, work: Callable[[Connection], object], deadline: float) -> Iterator[Any]:
        """Do the work in a fork and pass on its messages, until it ends or is overdue.

        Time that the fork spends waiting for a core or a disk does not count, so that a busy machine loses no patch.
        """
        self.beat(-1, START_SECONDS)
        due = queued = on_disk = 0.0
        with forks.Child.fork(work) as child:
            while forks.now() < deadline:
                try:
                    yield child.receive(POLL_SECONDS)
                except forks.Silent:
                    if due != (due := LAYOUT.unpack(self._memory)[1]):
                        queued, on_disk = processes.seconds_queued(child.pid), 0.0
                    on_disk += POLL_SECONDS * processes.waits_for_disk(child.pid)
                    if forks.now() > due + processes.seconds_queued(child.pid) - queued + on_disk:
                        return
                except EOFError:
                    return
