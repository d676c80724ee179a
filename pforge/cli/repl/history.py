"""The shell's history file, which belongs to the user and not to a project."""

import contextlib
from collections.abc import Iterable

import platformdirs
from prompt_toolkit.history import FileHistory

from pforge.records.redaction import redact


class History(FileHistory):
    """A line with a secret is not saved. If the file cannot be used, the shell works without it."""

    def __init__(self) -> None:
        self._path = platformdirs.user_state_path("pforge") / "history"
        super().__init__(self._path)

    def load_history_strings(self) -> Iterable[str]:
        with contextlib.suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        if redact(string) == string:
            with contextlib.suppress(OSError, UnicodeError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
                super().store_string(string)
