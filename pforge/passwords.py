"""The passwords that pForge generates for the servers that it starts, each in a file that only the user can read."""

import os
import secrets
import tempfile
from pathlib import Path

import platformdirs

from pforge.errors import PForgeError


def password_folder() -> Path:
    return platformdirs.user_state_path("pforge") / "passwords"


def new_password() -> str:
    return secrets.token_hex(24)


def read_private(name: str) -> str:
    """The file's text. It is empty if there is no such file, or if another user may have read or written it."""
    try:
        with (password_folder() / name).open(encoding="utf-8-sig", errors="replace") as file:
            stat = os.fstat(file.fileno())
            return file.read().strip() if stat.st_uid == os.geteuid() and not stat.st_mode & 0o077 else ""
    except OSError:
        return ""


def write_private(name: str, text: str) -> Path:
    """Write atomically, to a file that is private from the moment of its creation."""
    folder = password_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
            file.write(f"{text}\n")
        os.replace(file.name, folder / name)
    except OSError as error:
        cause = f"A password cannot be kept in {folder}: {error.strerror}."
        raise PForgeError(cause, "Name a folder of your own in XDG_STATE_HOME.") from None
    return folder / name
