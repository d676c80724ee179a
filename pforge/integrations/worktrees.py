"""Finds the checkouts of a project that a coding agent has worked in."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from pforge.limits import LARGEST_PAYLOAD
from pforge.snapshots import git

EDITING_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")


def twins(folder: Path) -> dict[Path, Path]:
    """The same folder in each worktree of its repository, by that worktree's top."""
    folder = folder.resolve()
    if not (own := git.top_of(folder)):
        return {}
    places = {top: top / folder.relative_to(own) for top in [own, *git.worktrees(folder)]}
    return {top: place for top, place in places.items() if place.is_dir()}


def worked_in(home: Path, cwd: Path, transcript: Path | None) -> list[Path]:
    """The twins of `home` in which the agent has edited a file, and last the one that it is in.

    The other worktrees are left out, since the user or another agent may be at work there.
    """
    places = twins(home)

    def place_of(path: Path) -> Path | None:
        tops = (top for top in (path, *path.parents) if top in places)  # the nearest, since they can be nested
        return next((places[top] for top in tops), None)

    present = place_of(cwd.resolve()) or home.resolve()
    edited = {place for file in _edited(transcript) if (place := place_of(file)) and file.is_relative_to(place)}
    return [*sorted(edited - {present}), present]


def _edited(transcript: Path | None) -> set[Path]:
    """The review says so if the transcript cannot be read."""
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
