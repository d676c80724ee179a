"""Finds the interpreter that the project's tests run in."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from pforge.errors import PForgeError
from pforge.recovery import tool_environments
from pforge.snapshots import git

USUAL_NAMES = (".venv", "venv", "env", ".env")


def find_python(root: Path, named: str | None) -> str | None:
    """The interpreter of the user's environment for this project, if there is one.

    Symbolic links are not followed: an environment's interpreter links to a base Python that lacks its packages.
    """
    if named:
        path = root / Path(named).expanduser()
        found = shutil.which(path / "bin/python" if path.is_dir() else path) or shutil.which(named)
        if not found:
            remedy = "Name one, or its environment, with --python."
            raise PForgeError(f"There is no Python interpreter at {named}.", remedy)
        return os.path.abspath(found)
    for folder in _environments(root):
        if shutil.which(python := folder / "bin/python"):
            return str(python)
        if python.is_symlink():
            remedy = "Make the environment anew, or use --python."
            raise PForgeError(f"{python} leads to an interpreter that is gone.", remedy)
    return None


def ambient_python() -> str:
    """The Python on the PATH, which may have nothing to do with the project."""
    if _is_pforges(os.environ.get("VIRTUAL_ENV")):
        return os.path.join(sys.prefix, "bin/python")
    return os.path.abspath(shutil.which("python") or shutil.which("python3") or sys.executable)


def _environments(root: Path) -> Iterator[Path]:
    """Candidates in order: the project's own, an activated one, a workspace's, then one that a tool keeps elsewhere."""
    if named := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield root / named
    yield from (root / name for name in USUAL_NAMES)
    if (active := os.environ.get("VIRTUAL_ENV")) and not _is_pforges(active):
        yield Path(active)
    yield from sorted(marker.parent for marker in root.glob("*/pyvenv.cfg"))
    top = git.top_of(root) or root
    yield from (folder / ".venv" for folder in root.parents if folder.is_relative_to(top))
    yield from tool_environments.of(root)
    if (active := os.environ.get("CONDA_PREFIX")) and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(active)


def _is_pforges(environment: str | None) -> bool:
    return os.path.realpath(environment) == os.path.realpath(sys.prefix) if environment else False
