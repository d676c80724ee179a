"""What a store keeps of one project from job to job: what became of its patches, and its last green tree."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Literal

from pforge.errors import PForgeError
from pforge.messaging.records import Base, Lesson, Record, Request
from pforge.messaging.results import FixResult
from pforge.orchestrator.learning import lessons_of
from pforge.orchestrator.state import PuzzleState
from pforge.sandbox.tree import Entry, Tree
from pforge.storage.store import Store, parse

MOST_LESSONS, MOST_FILES = 200, 100


class Memory(Record):
    version: Literal[1] = 1
    lessons: list[Lesson] = []
    green: str = ""  # a tree


def informed(request: Request, store: Store) -> Request:
    """The request, with what the store knows of its project."""
    memory, bases = _recall(store, request.project), request.bases
    with contextlib.suppress(PForgeError):  # its blobs may have been collected
        if memory.green not in ("", request.tree):
            then, now = Tree.load(store, memory.green), Tree.load(store, request.tree)
            both = [one.entries for one in (then, now)]
            paths = [path for path in then.differences(now) if all(_is_source(path, entries) for entries in both)]
            dirty = {path for path, versions in request.older.items() if any(dict(versions).values())}
            files = {path: (then.entries[path].content, path in dirty or not request.in_git) for path in paths}
            if 0 < len(files) <= MOST_FILES and all(store.get(blob) is not None for blob, _ in files.values()):
                bases = [Base(name="when the suite was last green", files=files), *bases]
    return request.model_copy(update={"lessons": memory.lessons, "bases": bases})


def note_green(store: Store, request: Request) -> None:
    if not request.pytest_args:
        _keep(store, request.project, green=request.tree)


def note_job(store: Store, request: Request, state: PuzzleState) -> None:
    if state.closed and state.closed.status == "green":
        note_green(store, request)
    if lessons := lessons_of(state):
        _teach(store, request.project, lessons)


def note_decision(store: Store, project: str, result: FixResult, kept: bool) -> None:
    _teach(store, project, [Lesson(**dict(change), job=f"{result.job} patch", kept=kept) for change in result.changes])


def _teach(store: Store, project: str, lessons: Sequence[Lesson]) -> None:
    """They take the place of earlier ones about the same thing, so saying it twice changes nothing."""
    earlier = [one for one in _recall(store, project).lessons if one.job != lessons[0].job]
    _keep(store, project, lessons=[*earlier, *dict.fromkeys(lessons)][-MOST_LESSONS:])


def _is_source(path: str, entries: Mapping[str, Entry]) -> bool:
    return path.endswith(".py") and path in entries and entries[path].kind == "file" and not entries[path].ignored


def _recall(store: Store, project: str) -> Memory:
    text = store.recall(f"memory:{project}")
    return parse(Memory, text) if text else Memory()


def _keep(store: Store, project: str, **facts: object) -> None:
    store.remember(f"memory:{project}", _recall(store, project).model_copy(update=facts).model_dump_json())
