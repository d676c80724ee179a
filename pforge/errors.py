"""The error that users see."""

import sys


class PForgeError(Exception):
    """pForge could not do what was asked. `cause` says why, and `remedy` what to do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


def check_system() -> None:
    """Call it before anything that needs POSIX is imported."""
    if sys.platform == "win32":
        raise PForgeError("pForge does not run on Windows, which cannot fork a process.", "Run it under WSL.")
