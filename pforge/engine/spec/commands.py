"""Runs a command in this engine's copy of the project."""

from __future__ import annotations

import subprocess
import tempfile
from typing import Any

from .. import config
from ..process import forks

LONGEST_OUTPUT, NOT_FOUND = 2_000_000, 127


def run(command: list[str], seconds: float) -> dict[str, Any] | None:
    """None if time has run out."""

    def work() -> dict[str, Any]:
        with tempfile.TemporaryFile() as output:
            try:
                code = subprocess.call(command, cwd=config.current().root, stdout=output, stderr=output)
            except OSError as error:
                return {"code": NOT_FOUND, "output": str(error)}
            output.seek(0)
            return {"code": code, "output": output.read(LONGEST_OUTPUT).decode(errors="replace")}

    found: dict[str, Any] | None = forks.in_fork(work, seconds)
    return found
