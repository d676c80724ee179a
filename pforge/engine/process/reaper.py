"""The reaper: an engine's first process, which runs no project code and supervises the processes that do.

It answers their trapped system calls, kills any that uses too much memory, and kills all when the host's pipe closes.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import functools
import os
import select
import signal
import socket
import struct
import sys
import termios
from collections.abc import Callable

from .. import config
from ..confine import refusals, seccomp, supervisor
from . import forks, processes

PR_SET_CHILD_SUBREAPER = 36
ROUND_SECONDS = 0.05 if processes.HAS_PROC else 0.25


def fork_server() -> None:
    """Fork, and return only in the child, which becomes the server. The parent stays as the reaper."""
    if sys.platform == "linux":  # orphans, daemons too, then become our children instead of init's
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    engine_config = config.current()
    supervised = engine_config.level != "audit" and seccomp.is_available()
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    terminal = _open_terminal(*engine_config.terminal) if engine_config.terminal else None
    if (server := os.fork()) == 0:
        if supervised:
            os.environ[supervisor.VARIABLE] = str(theirs.detach())
        ours.close()
        theirs.close()
        return
    os.close(1)
    try:
        Reaper(ours, terminal).watch(server)
    finally:
        while remaining := processes.descendants(os.getpid()):
            for pid in remaining:
                _signal(pid, signal.SIGKILL)
            _reap()
    os._exit(0)


class Reaper:
    def __init__(self, handover: socket.socket, terminal: int | None) -> None:
        self._handover = handover
        self._poll = select.poll()
        self._poll.register(0, select.POLLHUP)
        self._handlers: dict[int, Callable[[], object]] = {}
        self._descendants = processes.Descendants()
        self._warned: set[int] = set()
        self._listen(handover.fileno(), self._accept_listener)
        if terminal is not None:
            self._listen(terminal, lambda: os.read(terminal, 1 << 16))

    def watch(self, server: int) -> None:
        """Supervise until the host closes its pipe or the server exits."""
        while server not in _reap():
            self._check_memory()
            end = forks.now() + ROUND_SECONDS
            while (left := end - forks.now()) > 0:
                for descriptor, events in self._poll.poll(1000 * left):
                    if descriptor == 0:
                        return
                    if events & select.POLLIN:
                        self._handlers[descriptor]()
                    else:
                        self._poll.unregister(descriptor)
                        os.close(descriptor)

    def _listen(self, descriptor: int, handler: Callable[[], object]) -> None:
        self._handlers[descriptor] = handler
        self._poll.register(descriptor, select.POLLIN)

    def _accept_listener(self) -> None:
        for listener in socket.recv_fds(self._handover, 1, 1)[1]:
            self._listen(listener, functools.partial(supervisor.answer, listener))

    def _check_memory(self) -> None:
        """Kill a process over the limit. Halfway there, have its test inspected for an endless loop."""
        limit, sizes = config.current().memory_mb, self._descendants.megabytes()
        large = {pid for pid, size in sizes.items() if size > limit / 2}
        for pid in large:
            if sizes[pid] > limit:
                refusals.note(("memory-limit", f"{limit} MB"))
                _signal(pid, signal.SIGKILL)
            elif pid not in self._warned:
                _signal(pid, forks.STOP_SIGNAL)
        self._warned = large


def _open_terminal(columns: int, rows: int) -> int:
    """Give the tests a /dev/tty of their own, since the user has one. Returns the end at which their output arrives."""
    ours, theirs = os.openpty()
    if os.getsid(0) != os.getpid():
        os.setsid()
    fcntl.ioctl(theirs, termios.TIOCSCTTY, 0)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # so that the tests, as a background job, may configure it
    return ours


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _reap() -> list[int]:
    ended = []
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.append(pid)
    return ended
