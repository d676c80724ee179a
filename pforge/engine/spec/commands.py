"""Runs a command in this engine's copy of the project."""

from __future__ import annotations

import subprocess
import tempfile

from .. import config
from ..process import forks
from ..protocol import replies

LONGEST_OUTPUT, NOT_FOUND = 2_000_000, 127


def run(command: list[str], seconds: float) -> replies.Command | None:
    """The command's exit code and output, or None if time runs out."""

    def work() -> replies.Command:
        with tempfile.TemporaryFile() as output:
            try:
                code = subprocess.call(command, cwd=config.current().root, stdout=output, stderr=output)
            except OSError as error:
                return {"code": NOT_FOUND, "output": str(error)}
            output.seek(0)
            return {"code": code, "output": output.read(LONGEST_OUTPUT).decode(errors="replace")}

    return forks.in_fork(work, seconds)
