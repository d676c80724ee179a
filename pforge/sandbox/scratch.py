"""An engine's temporary folder. It stays locked while in use, so a later run can tell that a killed one left it."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from pathlib import Path

from pforge.errors import PForgeError

PREFIX = "pforge-box-"
YOUNG_SECONDS = 10  # a folder exists for a moment before it is locked
LEAST_ROOM = 1 << 18  # bytes


class Scratch:
    def __init__(self, parent: Path | None = None) -> None:
        _sweep(parent := parent or Path(tempfile.gettempdir()))
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).resolve()
        self._lock = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def check_room(self) -> None:
        """On a full disk anything may fail, and neither the interpreter nor the project is to blame."""
        if shutil.disk_usage(self.path.parent).free < LEAST_ROOM:
            raise PForgeError(
                f"There is no space left in {self.path.parent}, where pForge copies the project to run its tests.",
                "Free some, or set TMPDIR to a folder with room.",
            )

    def remove(self) -> None:
        _remove(self.path)
        os.close(self._lock)


def _sweep(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            found = os.fstat(descriptor)
            if found.st_uid == os.geteuid() and found.st_mtime < time.time() - YOUNG_SECONDS:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent, folders, _ in os.walk(folder):  # anything left was made read-only by a test
        for path in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
