"""Finds the checkouts of a project that a coding agent has worked in."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from pforge.limits import LARGEST_PAYLOAD
from pforge.snapshots import git

EDITING_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")


def in_each_worktree(folder: Path) -> dict[Path, Path]:
    """The same folder in each worktree of its repository, keyed by that worktree's root."""
    folder = folder.resolve()
    if not (current := git.top_of(folder)):
        return {}
    copies = {top: top / folder.relative_to(current) for top in [current, *git.worktrees(folder)]}
    return {top: copy for top, copy in copies.items() if copy.is_dir()}


def worked_in(home: Path, cwd: Path, transcript: Path | None) -> list[Path]:
    """The copies of `home` in which the agent has edited a file. The copy that it is in now comes last.

    The other worktrees are left out, since the user or another agent may be at work there.
    """
    copies = in_each_worktree(home)

    def copy_for(path: Path) -> Path | None:
        tops = (top for top in (path, *path.parents) if top in copies)  # the nearest, since they can be nested
        return next((copies[top] for top in tops), None)

    present = copy_for(cwd.resolve()) or home.resolve()
    edited = {copy for file in _edited(transcript) if (copy := copy_for(file)) and file.is_relative_to(copy)}
    return [*sorted(edited - {present}), present]


def _edited(transcript: Path | None) -> set[Path]:
    """The files that the transcript shows as edited. An unreadable transcript is left for the review to report."""
    files: set[Path] = set()
    if transcript and transcript.is_file():
        with contextlib.suppress(OSError), transcript.open("rb") as lines:
            while line := lines.readline(LARGEST_PAYLOAD):
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    files.update(_edited_in(line) if b'"tool_use"' in line else ())
    return files


def _edited_in(line: bytes) -> Iterator[Path]:
    for block in json.loads(line)["message"]["content"]:
        if block.get("type") == "tool_use" and block.get("name") in EDITING_TOOLS:
            yield Path(block["input"].get("file_path") or block["input"]["notebook_path"]).resolve()
