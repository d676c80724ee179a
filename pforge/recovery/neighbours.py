"""Finds what an install reads outside the project's folder: a uv workspace, and whatever a relative path names."""

import contextlib
import os
import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files, read_declared

OUTSIDE = re.compile(r"(?<![\w.])(?:\.\./)*\.\.(?![\w.])(?:/[\w./-]*)?")
BUILD_FILES = ("pyproject.toml", "setup.py")


def workspace_of(files: Files) -> str:
    """The relative path to the root of the project's uv workspace. Empty if it is in none, or is the root."""
    if not files.root or "workspace" in files.toml("pyproject.toml", "tool", "uv"):
        return ""
    for steps, folder in enumerate(files.root.parents, 1):
        way = "/".join([".."] * steps)
        if os.access(folder / "pyproject.toml", os.R_OK):
            workspace = files.toml(f"{way}/pyproject.toml", "tool", "uv", "workspace")
            inside = files.root.relative_to(folder).as_posix()
            is_member, is_excluded = (_matches(inside, workspace.get(key, [])) for key in ("members", "exclude"))
            return way if is_member and not is_excluded else ""
    return ""


def neighbours(root: Path) -> list[Path]:
    """Files and folders outside the project, with those that they name in turn."""
    found = [root]
    for folder in found:
        files, named = Files.under(folder), []
        with contextlib.suppress(PForgeError):  # the install says what cannot be read
            named = [workspace_of(files), *_named_by(files)] if folder.is_dir() else []
        for path in (Path(os.path.normpath(folder / way)) for way in named):
            is_whole = path in root.parents and not any((path / name).is_file() for name in BUILD_FILES)
            if path.exists() and not is_whole and not any(path.is_relative_to(known) for known in found):
                found.append(path)
    return found[1:]


def _named_by(files: Files) -> list[str]:
    """The `../` paths. In pyproject.toml only the tables for installing count, since a linter's may name anything."""
    whole = files.toml("pyproject.toml")
    tools = [files.toml("pyproject.toml", "tool", name) for name in ("uv", "poetry", "pdm")]
    declared = repr([whole.get("project"), whole.get("dependency-groups"), tools, files.toml("Pipfile")])
    found = OUTSIDE.findall(declared)
    for path, line in read_declared(files).lines:  # here a path starts at the project, or at the requirements file
        starts = ("", posixpath.dirname(path))
        found += (posixpath.join(start, way) for way in OUTSIDE.findall(line) for start in starts)
    return found


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(path, posixpath.normpath(str(pattern))) for pattern in patterns)
