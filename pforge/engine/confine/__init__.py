"""The parts of the sandbox that act from inside the interpreter."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterable

from .. import config
from . import bytecode, guard, redirect

COPIES_VARIABLE = "PFORGE_ENGINE_COPIES"


@functools.cache
def enter() -> redirect.SnapshotFinder:
    """Point this process's imports at the snapshot, and install the audit hook."""
    bytecode.install(config.current())
    guard.install(config.current())
    return redirect.install(config.current(), json.loads(os.environ.get(COPIES_VARIABLE, "{}")))


def reach_children(files: Iterable[str]) -> None:
    """Confine every Python process that a test starts as well, through `child/sitecustomize.py`."""
    enter().copies = redirect.installed_copies(config.current(), files)
    os.environ[COPIES_VARIABLE] = json.dumps(enter().copies)
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    inherited = [redirect.relocate(config.current(), entry) for entry in entries if entry]
    os.environ["PYTHONPATH"] = os.pathsep.join([os.path.join(os.path.dirname(__file__), "child"), *inherited])
