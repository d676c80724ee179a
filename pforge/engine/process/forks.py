"""Child processes that run arbitrary code: each in its own process group, under limits, and ended as a whole."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from ..confine import supervisor

Result = TypeVar("Result")
LARGEST_FILE = 4 << 30
# The first signal has the test inspected for an endless loop. A second soon after stops the test.
STOP_SIGNAL = signal.SIGURG  # SIGALRM belongs to the tests and to pytest-timeout


def now() -> float:
    """Seconds on a clock that test libraries do not freeze."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


class Silent(Exception):
    """The child sent no message in time."""


class Child:
    """Use as a context manager; `receive` raises EOFError once the child is gone."""

    def __init__(self, pid: int, link: Connection) -> None:
        self.pid, self.link = pid, link

    @classmethod
    def fork(cls, work: Callable[[Connection], object], *, recorded: bool = False) -> Child:
        ours, theirs = Pipe()
        pid = os.fork()
        if pid == 0:
            try:
                os.setpgid(0, 0)
                ours.close()
                supervisor.join(files=recorded)
                work(theirs)
            except BaseException:
                os.write(2, traceback.format_exc().encode(errors="replace"))
            finally:
                os._exit(0)
        theirs.close()
        return cls(pid, ours)

    @classmethod
    def spawn(cls, variables: dict[str, str]) -> Child:
        """Start a new interpreter, which shares no state with this one, to run a suite."""
        ours, theirs = Pipe()
        boot = os.path.join(os.path.dirname(os.path.dirname(__file__)), "boot.py")
        process = subprocess.Popen(
            [sys.executable, boot, "suite", str(theirs.fileno())],
            pass_fds=[theirs.fileno(), *map(int, os.environ.get(supervisor.VARIABLE, "").split())],
            env={**os.environ, **variables},
            preexec_fn=os.setpgrp,
        )
        process.returncode = 0  # `close` waits for it
        theirs.close()
        return cls(process.pid, ours)

    def receive(self, seconds: float) -> Any:
        if not self.link.poll(max(seconds, 0)):
            raise Silent
        try:
            return self.link.recv()
        except OSError as error:
            raise EOFError from error

    def close(self) -> None:
        for end in (os.kill, os.killpg):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                end(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.link.close()

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def in_fork(work: Callable[[], Result], seconds: float) -> Result | None:
    """What `work` returns in a fork, or None if the fork dies or takes too long."""
    with Child.fork(lambda link: link.send(work())) as child:
        try:
            return cast(Result, child.receive(seconds))
        except (Silent, EOFError):
            return None


def limit_files() -> None:
    """Let this process and its children write no core dump and no enormous file."""
    for kind, amount in ((resource.RLIMIT_FSIZE, LARGEST_FILE), (resource.RLIMIT_CORE, 0)):
        with contextlib.suppress(ValueError, OSError):  # a lower hard limit is already in force
            resource.setrlimit(kind, (amount, resource.getrlimit(kind)[1]))
