"""The event log, `events.jsonl` in the cache folder. Local commands append to it; `top` and `shell` follow it."""

import contextlib
import fcntl
import json
import os
from pathlib import Path
from typing import BinaryIO

from pforge.reflector.bus import EventBus
from pforge.reflector.events import CommandEndEvent, RuntimeEvent, event_from
from pforge.reflector.headless import HeadlessReflector

CURRENT, PREVIOUS = "events.jsonl", "events.1.jsonl"
ROTATE_AT = 1 << 20  # bytes, or about twenty small jobs
# A cache folder may have come with a clone, so a link in it is not followed and a pipe is not waited for.
SAFE_OPEN_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK


def record(bus: EventBus, folder: Path) -> None:
    """From now on, keep this bus's events in a cache folder, for as long as the folder exists."""
    if not any(isinstance(reflector, LogReflector) and reflector.folder == folder for reflector in bus.reflectors):
        bus.join(LogReflector(folder))


def is_gone(worker: str) -> bool:
    """Whether the process `pid@host` has ended. A process on another machine counts as alive."""
    process, _, host = worker.partition("@")
    try:
        if host == os.uname().nodename:
            os.kill(int(process), 0)
    except PermissionError:
        return False
    except (ProcessLookupError, ValueError, OverflowError):
        return True
    return False


class LogReflector(HeadlessReflector):
    """Opens the log anew for each event, so that any number of processes can write to it and rotate it."""

    def __init__(self, folder: Path, largest: int = ROTATE_AT) -> None:
        super().__init__()
        self.folder, self._largest = folder, largest
        self._worker = f"{os.getpid()}@{os.uname().nodename}"

    def on_agent_event(self, event: RuntimeEvent) -> None:
        # A command's output is left out: it may be of any size, and the store already has it.
        outputs = {"human": "", "semantic": None} if isinstance(event, CommandEndEvent) else {}
        signed = event.model_copy(update={"data": {**event.data, "worker": self._worker}, **outputs})
        with contextlib.suppress(OSError):
            self._append(json.dumps(signed.model_dump(), separators=(",", ":"), default=str).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        path = self.folder / CURRENT
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | SAFE_OPEN_FLAGS, 0o600)
        with open(descriptor, "wb", buffering=0) as file:
            file.write(line)
            if (written := os.fstat(file.fileno())).st_size > self._largest:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(written, path.stat()):  # else another process has already rotated it
                    path.replace(self.folder / PREVIOUS)


class Tail:
    """Follows the log like `tail -F`, from its oldest event and across rotations. The folder need not exist yet."""

    def __init__(self, folder: Path) -> None:
        self._path, self._unfinished, self._warned = folder / CURRENT, b"", False
        self._file = _opened(folder / PREVIOUS)

    def read(self) -> list[RuntimeEvent]:
        replaced = self._is_replaced()  # asked first, so that the old file's last lines are not missed
        lines = self._lines()
        if replaced:
            self.close()
            self._file, self._unfinished = _opened(self._path), b""
            lines += self._lines()
        return [event for line in lines if (event := self._parsed(line))]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _is_replaced(self) -> bool:
        try:
            present = self._path.stat()
        except OSError:
            return False
        file = self._file
        return not (file and os.path.samestat(present, os.fstat(file.fileno())) and present.st_size >= file.tell())

    def _lines(self) -> list[bytes]:
        *lines, self._unfinished = (self._unfinished + (self._file.read() if self._file else b"")).split(b"\n")
        return lines

    def _parsed(self, line: bytes) -> RuntimeEvent | None:
        """None for a malformed line, such as one that a full disk has cut short."""
        with contextlib.suppress(ValueError, TypeError, KeyError):
            fields = json.loads(line)
            if fields["version"] == RuntimeEvent.model_fields["version"].default:
                return event_from(fields)
            if not self._warned:
                self._warned = True
                problem = "Some events have a format that is too new, and are left out. Upgrade pForge."
                return RuntimeEvent(type="error", source="stream", data={"error": problem})
        return None


def _opened(path: Path) -> BinaryIO | None:
    with contextlib.suppress(OSError):
        return open(os.open(path, os.O_RDONLY | SAFE_OPEN_FLAGS), "rb") if path.is_file() else None
    return None
