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
    """Point this process's imports at the snapshot and start refusing what it must not do."""
    bytecode.install(config.current())
    guard.install(config.current())
    return redirect.install(config.current(), json.loads(os.environ.get(COPIES_VARIABLE, "{}")))


def reach_children(files: Iterable[str]) -> None:
    """Have every Python process that a test starts do the same, through `child/sitecustomize.py`."""
    here = config.current()
    enter().copies = redirect.installed_copies(here, files)
    os.environ[COPIES_VARIABLE] = json.dumps(enter().copies)
    inherited = [
        redirect.relocate(here, entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry
    ]
    os.environ["PYTHONPATH"] = os.pathsep.join([os.path.join(os.path.dirname(__file__), "child"), *inherited])
