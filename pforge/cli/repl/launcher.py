"""Runs each command as a process of its own, so that it behaves just as it does outside the shell."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pforge.reflector.layout import printable

COMMAND = [sys.executable, "-P", "-m", "pforge"]  # -P keeps the project's own modules out of pForge
STOP_SECONDS = 30


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which end the shell itself. Ctrl-C only ends a command."""


class Launcher:
    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self._options: dict[str, Any] = {"cwd": folder, "env": {**os.environ, **variables}}
        self._background: list[tuple[str, subprocess.Popen[bytes], threading.Thread]] = []

    @property
    def running(self) -> list[str]:
        """The names of the commands in the background."""
        return [name for name, process, _ in self._background if process.returncode is None]

    def run(self, arguments: Sequence[str], *, attended: bool) -> int:
        """Only an `attended` command may ask questions; in a script it would take the next line for an answer."""
        process = subprocess.Popen(
            [*COMMAND, *arguments], stdin=None if attended else subprocess.DEVNULL, **self._options
        )
        while True:
            try:
                code = process.wait()
                return 128 - code if code < 0 else code
            except KeyboardInterrupt as interrupt:  # at a terminal the command has had the same Ctrl-C
                if isinstance(interrupt, Terminated) or not attended:
                    _stop([process])
                    raise

    def start(self, arguments: Sequence[str]) -> None:
        """Run a command in the background, in its own session so that Ctrl-C for another command does not reach it."""
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([*COMMAND, *arguments], start_new_session=True, **(self._options | streams))
        label = f"[{len(self._background) + 1}] {arguments[0]}"
        relay = threading.Thread(target=_relay, args=[process, label], daemon=True)
        self._background.append((arguments[0], process, relay))
        print(f"{label} has started", file=sys.stderr, flush=True)
        relay.start()

    def wait(self) -> None:
        for _, _, relay in self._background:
            relay.join()

    def close(self) -> None:
        """No command outlives the shell."""
        _stop([process for _, process, _ in self._background])
        for _, _, relay in self._background:
            relay.join(1)  # a grandchild may hold the pipe open


def _relay(process: subprocess.Popen[bytes], label: str) -> None:
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            with contextlib.suppress(OSError):  # the terminal may have gone, and the pipe must still be emptied
                sys.stdout.write(printable(line.decode(errors="replace").removesuffix("\n")) + "\n")
                sys.stdout.flush()
    code = process.wait()
    with contextlib.suppress(OSError):
        print(f"{label} has ended with exit code {code}", file=sys.stderr, flush=True)


def _stop(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
