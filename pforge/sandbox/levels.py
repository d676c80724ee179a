"""The three levels of confinement, and which of them this machine has."""

import ctypes
import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable

from pforge.errors import PForgeError
from pforge.settings import Level

LANDLOCK_CREATE_RULESET, LANDLOCK_ASK_FOR_VERSION = 444, 1
PR_SET_DUMPABLE = 4


def bubblewrap_command() -> list[str]:
    """The start of every bubblewrap command: a read-only file system, and separate PID and IPC namespaces."""
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    rights = ["--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE"] if os.geteuid() == 0 else []
    return ["bwrap", *mounts, "--unshare-pid", "--unshare-ipc", *rights]


@functools.cache
def _has_bubblewrap() -> bool:
    command = [*bubblewrap_command(), "--unshare-net", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(command, capture_output=True).returncode == 0


def landlock_version() -> int:
    """The kernel's version of Landlock, or less than 1 if it has none."""
    if sys.platform != "linux":
        return 0
    version: int = ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, 0, LANDLOCK_ASK_FOR_VERSION)
    return version


AVAILABLE: dict[Level, Callable[[], bool]] = {
    "bubblewrap": _has_bubblewrap,
    "landlock": lambda: landlock_version() > 0,
    "audit": lambda: True,
}
REQUIREMENTS = {
    "bubblewrap": "`bwrap` and the right to make namespaces",
    "landlock": "Linux 5.13 or later with Landlock on",
}


def choose_level(forced: Level | None) -> Level:
    if forced and not AVAILABLE[forced]():
        remedy = "Unset PFORGE_SANDBOX and the `sandbox` setting to get the strongest level that there is."
        raise PForgeError(f"The {forced} sandbox needs {REQUIREMENTS[forced]}.", remedy)
    return forced or next(level for level, available in AVAILABLE.items() if available())


def keep_environment_private() -> None:
    """Stop the user's other processes, tests among them, from reading this process's memory and variables."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
