"""Starts one engine process, exchanges lines of JSON with it, and ends it."""

import contextlib
import json
import subprocess
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from pforge.engine.protocol.replies import Versions
from pforge.engine.protocol.requests import Request
from pforge.errors import PForgeError
from pforge.sandbox.launch import Confinement, precompile, prepare
from pforge.sandbox.masking import SecretMask
from pforge.sandbox.scratch import Scratch

Progress = Callable[[int, int], None]
START_SECONDS, GRACE_SECONDS = 120, 10


class EngineLost(PForgeError):
    pass


class EngineProcess:
    """Closing the engine's stdin ends it and all its descendants, so it cannot outlive the host."""

    def __init__(self, confinement: Confinement, objects: Path, tree: str) -> None:
        self.confinement = confinement
        self.closed = False
        self.mask: SecretMask | None = None  # set by the workspace
        self.so_far: tuple[int, int, list[str]] = 0, 0, []  # of a run: the tests done, all tests, the failing files
        self._closing = threading.Lock()
        self._scratch = Scratch()
        self._log = self._scratch.path / "log"
        try:
            launch = prepare(confinement, self._scratch.path, objects, tree)
        except OSError:
            with contextlib.ExitStack() as cleaning:
                cleaning.callback(self._scratch.remove)
                self._scratch.check_room()
            raise
        try:
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    launch.command,
                    cwd=launch.folder,
                    env=launch.variables,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            self._scratch.remove()
            cause = f"{launch.command[0]} cannot be run: {error.strerror}."
            raise EngineLost(cause, "Name another with --python.") from None

    @cached_property
    def versions(self) -> Versions:
        with self._timeout(START_SECONDS):
            versions = cast(Versions, self._receive())
        precompile(self.confinement.placement, versions["python"])
        return versions

    def _ask(self, operation: str, request: Request, progress: Progress | None = None) -> Any:
        assert self.versions
        with self._timeout(request["seconds"] + GRACE_SECONDS):
            self._send(operation, request)
            while "progress" in (message := self._receive()):
                self.so_far = message["progress"]
                try:
                    if progress:
                        progress(*self.so_far[:2])
                except PForgeError:  # the caller has lost interest, and the engine is in the middle of a run
                    self.hang_up()
                    raise
        self._scratch.check_room()
        message = self.mask.covered(message) if self.mask else message
        if "error" in message:
            raise PForgeError(f"The engine failed:\n{message['error']}", "This is a fault in pForge. Please report it.")
        return message["answer"]

    def hang_up(self) -> None:
        self.closed = True
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def close(self) -> None:
        self.hang_up()
        with self._closing:
            if self._process.returncode is None:
                try:
                    self._process.wait(GRACE_SECONDS)
                except subprocess.TimeoutExpired:
                    self._process.kill()
                    self._process.wait()
                assert self._process.stdout
                self._process.stdout.close()
                self._scratch.remove()

    def _send(self, operation: str, request: Request) -> None:
        with contextlib.suppress(OSError, ValueError):  # the next read tells what happened
            assert self._process.stdin
            text = json.dumps({"operation": operation, "request": request})
            self._process.stdin.write((self.mask.unmasked(text) if self.mask else text).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        with contextlib.suppress(ValueError):
            while line := self._process.stdout.readline():
                if line.startswith(b'{"'):  # a `sitecustomize` may print before the engine takes over
                    return cast(dict[str, Any], json.loads(line))
        stderr = ""
        with contextlib.suppress(OSError):
            stderr = self._log.read_text(errors="replace").strip()[-1500:]
        stderr = self.mask.covered(stderr) if self.mask else stderr
        self.hang_up()
        self._scratch.check_room()
        raise EngineLost(
            f"The engine in {self.confinement.placement.python} stopped" + (f":\n{stderr}" if stderr else "."),
            "It needs CPython 3.9 or later; name the project's interpreter with --python.",
        )

    def _timeout(self, seconds: float) -> contextlib.ExitStack:
        timer, stack = threading.Timer(seconds, self.hang_up), contextlib.ExitStack()
        timer.daemon = True
        timer.start()
        stack.callback(timer.cancel)
        return stack
