"""What the system tells of other processes: whose children they are, their memory, and what they wait for."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import subprocess

from ..confine import seccomp

HAS_PROC = os.path.exists("/proc/self/stat")
IN_USE = re.compile(rb"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)")


def descendants(ancestor: int) -> list[int]:
    parents = {pid: _parent(pid) for pid in _pids()} if HAS_PROC else _listed("ppid")
    found = [ancestor]
    for known in found:
        found.extend(pid for pid, parent in parents.items() if parent == known)
    return found[1:]


class Descendants:
    """This process's descendants, cheap enough to ask for many times a second."""

    def __init__(self) -> None:
        self._is_descendant: dict[int, bool] = {}

    def megabytes(self) -> dict[int, int]:
        """The memory that each process has touched. Thread stacks and mappings that are only reserved do not count."""
        if not HAS_PROC:
            sizes = _listed("rss")
            return {pid: sizes.get(pid, 0) >> 10 for pid in descendants(os.getpid())}
        self._is_descendant = {pid: self._belongs(pid) for pid in _pids()}
        return {pid: _kilobytes(pid) >> 10 for pid, is_descendant in self._is_descendant.items() if is_descendant}

    def _belongs(self, pid: int) -> bool:
        if pid not in self._is_descendant:
            parent = _parent(pid)
            self._is_descendant[pid] = parent == os.getpid() or (parent > 1 and self._belongs(parent))
        return self._is_descendant[pid]


def is_deadlocked(pid: int) -> bool:
    """Whether every thread waits for a lock with no timeout, and there is no child to release one. Only Linux tells."""
    calls = [_read(file).split() for file in glob.glob(f"/proc/{pid}/task/*/syscall")]
    futex = str(seccomp.number_of("futex")).encode()
    return bool(calls) and all(call[:1] == [futex] and call[4] == b"0x0" for call in calls) and not descendants(pid)


def seconds_queued(pid: int) -> float:
    """How long the process has stood ready to run while others had the cores. Only Linux tells."""
    fields = _read(f"/proc/{pid}/schedstat").split()
    return int(fields[1]) / 1e9 if fields else 0.0


def waits_for_disk(pid: int) -> bool:
    return _status(pid)[:1] == [b"D"]


def _pids() -> list[int]:
    return [int(entry) for entry in os.listdir("/proc") if entry.isdigit()]


def _parent(pid: int) -> int:
    fields = _status(pid)
    return int(fields[1]) if fields else 0


def _status(pid: int) -> list[bytes]:
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _kilobytes(pid: int) -> int:
    return sum(map(int, IN_USE.findall(_read(f"/proc/{pid}/status"))))


def _read(file: str) -> bytes:
    with contextlib.suppress(OSError), open(file, "rb", buffering=0) as opened:  # the process may have just ended
        return opened.read(8192)
    return b""


def _listed(column: str) -> dict[int, int]:
    with subprocess.Popen(["ps", "-A", "-o", "pid=", "-o", f"{column}="], stdout=subprocess.PIPE) as listing:
        rows = [line.split() for line in listing.communicate()[0].splitlines()]
    return {int(pid): int(value) for pid, value in rows if int(pid) != listing.pid}
