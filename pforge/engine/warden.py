"""The engine's first process. It runs no project code, and ends all the others when the host's pipe closes."""

from __future__ import annotations

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys

PR_SET_CHILD_SUBREAPER = 36


def stand_guard() -> None:
    """Return in a child process. The parent stays behind, waits for the end and cleans up."""
    if sys.platform == "linux":  # orphans, daemons too, then become our children instead of init's
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    server = os.fork()
    if server == 0:
        return
    os.close(1)
    pipe = select.poll()
    pipe.register(0, select.POLLHUP)
    while not pipe.poll(200) and server not in _reap():
        pass
    while family := _descendants():
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        _reap()
    os._exit(0)


def _reap() -> list[int]:
    ended = []
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.append(pid)
    return ended


def _descendants() -> list[int]:
    parents = _parents()
    family = [os.getpid()]
    for member in family:
        family.extend(pid for pid, parent in parents.items() if parent == member)
    return family[1:]


def _parents() -> dict[int, int]:
    parents = {}
    if os.path.exists("/proc/self/stat"):
        for entry in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{entry}/stat", "rb") as stat:
                parents[int(entry)] = int(stat.read().rpartition(b")")[2].split()[1])
        return parents
    with subprocess.Popen(["ps", "-A", "-o", "pid=", "-o", "ppid="], stdout=subprocess.PIPE) as listing:
        rows = [line.split() for line in listing.communicate()[0].splitlines()]
    return {int(pid): int(parent) for pid, parent in rows if int(pid) != listing.pid}
