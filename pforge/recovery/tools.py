"""Runs git and uv, without pForge's own credentials and without ever prompting for input."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from pforge.errors import PForgeError
from pforge.sandbox.launch import without_own_variables

TIMEOUT = 1800  # seconds
NO_PROJECT = Path("/")  # a folder in which a tool finds no project's settings
QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "NO_COLOR": "1"}


class ToolFailed(PForgeError):
    stderr = ""  # all that the tool wrote to stderr


def run_tool(
    command: Sequence[str | Path],
    folder: Path,
    failure: str,
    remedy: str,
    seconds: float = TIMEOUT,
    variables: Mapping[str, str] | None = None,
) -> str:
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**(variables or without_own_variables()), **QUIET},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,  # so it has no terminal to ask for a password on
        )
    except OSError as error:
        raise PForgeError(f"{failure}: {command[0]} cannot be run ({error.strerror}).", remedy) from None
    with process:
        try:
            output, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise PForgeError(f"{failure}: it took more than {seconds:.0f} s.", remedy) from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        failed = ToolFailed(f"{failure}:\n{stderr.strip()[-1200:].rstrip('.')}.", remedy)
        failed.stderr = stderr
        raise failed
    return output


def make_environment(options: Sequence[str | Path], folder: Path, failure: str, seconds: float = TIMEOUT) -> None:
    """Makes an empty virtual environment. This is not confined: nothing is built, and uv may download a Python."""
    from uv import find_uv_bin

    remedy = "Install that Python where uv finds it, as with `uv python install`."
    run_tool([find_uv_bin(), "--quiet", "venv", *options], folder, failure, remedy, seconds)
