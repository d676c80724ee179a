"""The Python functions. The command line is a thin layer over the modules here."""

import os
from collections.abc import Sequence
from pathlib import Path

from pforge.api.project import Project
from pforge.api.repair import repair
from pforge.errors import PForgeError
from pforge.messaging.results import FixResult
from pforge.reflector.bus import EventBus


def fix(
    project: str | os.PathLike[str] = ".",
    *,
    pytest_args: Sequence[str] = (),
    apply: bool = False,
    allow_revert: bool | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    python: str | os.PathLike[str] | None = None,
) -> FixResult:
    """Find and prove a patch for the failing tests of a project, as `pforge fix` does.

    A suite that cannot be judged gives the status `blocked`. Bad arguments or settings raise PForgeError.
    """
    if isinstance(pytest_args, str):
        raise PForgeError("`pytest_args` is one string.", f"Pass a list, such as {pytest_args.split()!r}.")
    flags = {
        "allow_revert": allow_revert,
        "time_limit": time_limit,
        "jobs": jobs,
        "python": python and os.fspath(python),
    }
    with Project(Path(project), flags) as opened:
        return repair(opened, EventBus(), pytest_args, apply=apply)
