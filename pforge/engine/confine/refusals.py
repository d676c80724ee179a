"""The log of the sandbox's refusals, shared by an engine's processes. Each names the setting that would lift it."""

from __future__ import annotations

import contextlib
import json
import os

from .. import config

Refusal = tuple[str, str]  # the setting, and what was asked for
MOVE: Refusal = ("sandbox", "a file between folders")


def note(refusal: Refusal) -> None:
    with contextlib.suppress(OSError):  # a test may have filled the disk, or used up the descriptors
        descriptor = os.open(config.current().refusals, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, json.dumps(refusal).encode() + b"\n")
        os.close(descriptor)


class Reader:
    """Reads the refusals that are logged after its creation."""

    def __init__(self) -> None:
        self._file = open(config.current().refusals, "a+b", buffering=0)  # noqa: SIM115

    def take(self) -> list[Refusal]:
        return [tuple(json.loads(line)) for line in dict.fromkeys(self._file.read().splitlines())]

    def close(self) -> None:
        self._file.close()
