"""A project's memory from job to job: its patches and what became of them, its plan steps, its last green tree."""

import contextlib
import logging
from collections.abc import Sequence
from typing import Literal

from pforge.errors import PForgeError
from pforge.memory.adapter import SessionHookAdapter
from pforge.memory.past_patches import fingerprint_of, past_patch_of
from pforge.memory.service import ReflectionService
from pforge.messaging.amp import JobClosed
from pforge.orchestrator.state import PuzzleState
from pforge.planning.risk import lessons_of
from pforge.records.base import Record
from pforge.records.memory import Lesson, PastPatch
from pforge.records.request import Base, Request
from pforge.records.results import FixResult, Result
from pforge.records.reviews import Mark, ReviewResult, Step, Submission
from pforge.snapshots.tree import Tree
from pforge.storage.store import Store, load, parse
from pforge.tidy.planning import identity

MOST_LESSONS, MOST_FILES, MOST_PATCHES = 200, 100, 30
Decision = Literal["applied", "rejected", "undone"]


class StepRecord(Record):
    status: Mark
    attempts: int
    tree: str  # the tree that was reviewed last


class Memory(Record):
    version: Literal[1] = 1
    lessons: list[Lesson] = []
    green: str = ""  # a tree
    packages: dict[str, str] = {}  # their versions then
    remedies: list[PastPatch] = []
    rejected: list[str] = []
    steps: dict[str, StepRecord] = {}  # by the plan's name and the step's id


def with_memory(request: Request, store: Store) -> Request:
    """The request, with what the store knows of its project."""
    memory, bases = _recall(store, request.project), request.bases
    if request.submission:
        return request.model_copy(update={"submission": _with_marks(request.submission, request.tree, memory)})
    with contextlib.suppress(PForgeError):  # its blobs may have been collected
        if memory.green not in ("", request.tree):
            then, now = Tree.load(store, memory.green), Tree.load(store, request.tree)
            sources = {path for path in then.files() if path.endswith(".py")}.intersection(now.files())
            paths = [path for path in then.differences(now) if path in sources]
            dirty = {path for path, versions in request.older.items() if any(dict(versions).values())}
            files = {path: (then.entries[path].content, path in dirty or not request.in_git) for path in paths}
            if 0 < len(files) <= MOST_FILES and all(store.get(blob) is not None for blob, _ in files.values()):
                bases = [Base(name="when the suite was last green", files=files), *bases]
    known = [] if "memory" in request.settings.without else memory.remedies
    facts = {"lessons": memory.lessons, "bases": bases, "remedies": known, "rejected": memory.rejected}
    return request.model_copy(update={**facts, "green_packages": memory.packages})


def _with_marks(submission: Submission, tree: str, memory: Memory) -> Submission:
    """Reviewing the same files again is no new attempt. A step that the plan calls accepted stays accepted."""

    def marked(step: Step) -> Step:
        if not (mark := memory.steps.get(f"{submission.plan}#{step.id}")):
            return step
        status = "accepted" if step.status == "accepted" else mark.status
        return step.model_copy(update={"status": status, "attempts": mark.attempts - (mark.tree == tree)})

    return submission.model_copy(update={"steps": list(map(marked, submission.steps))})


def last_green(store: Store, project: str) -> str:
    return _recall(store, project).green


def note_green(store: Store, request: Request) -> None:
    if not request.pytest_args:
        _update(store, request.project, green=request.tree)


def note_job(store: Store, request: Request, state: PuzzleState) -> None:
    """Remember what a closed job has shown. Call this before anything is written to the project."""
    assert state.closed
    project, result = request.project, result_of(store, state.closed)
    _reflect(store, project, state)
    if isinstance(result, ReviewResult):
        if result.step and request.submission and result.decision in ("accept", "refine", "rollback"):
            mark = StepRecord(status=result.step.status, attempts=result.step.attempts, tree=request.tree)
            steps = {**_recall(store, project).steps, f"{request.submission.plan}#{result.step.id}": mark}
            _update(store, project, steps=steps)
        return
    if result.status == "green":
        note_green(store, request)
        _update(store, project, packages=state.environment.packages if state.environment else {})
    if request.goal == "update":
        return
    if lessons := lessons_of(state):
        _add_lessons(store, project, lessons)
    mended = [key for check in state.patches for key in check.verdict.mended]
    if result.status == "fixed" and mended and (patch := past_patch_of(store, result, mended)):
        _update(store, project, remedies=[*_patches_except(store, project, patch.fingerprint), patch][-MOST_PATCHES:])


def note_decision(store: Store, project: str, result: FixResult, decision: Decision) -> None:
    """A patch that is undone is not tried first again, and one that is rejected is not offered at all."""
    if result.goal == "tidy":
        _note_rejections(store, project, [identity(piece) for piece in result.pieces if not piece.kept], decision)
        return
    if result.goal == "update":
        return
    kept, job = decision == "applied", f"{result.job} patch"
    _add_lessons(store, project, [Lesson(**dict(change), job=job, kept=kept) for change in result.changes])
    fingerprint = fingerprint_of(store, result)
    _note_rejections(store, project, [fingerprint], decision)
    if not kept:
        _update(store, project, remedies=_patches_except(store, project, fingerprint))


def result_of(store: Store, closed: JobClosed) -> Result:
    return load(store, ReviewResult, closed.result) if closed.review else load(store, FixResult, closed.result)


def _reflect(store: Store, project: str, state: PuzzleState) -> None:
    try:
        if not state.completion:
            raise PForgeError("It was closed without its summarizer.")
        SessionHookAdapter(ReflectionService(store, project)).dispatch_hook_payload(store.get(state.completion))
    except PForgeError as error:
        logging.getLogger("pforge").warning("Job %s leaves no episode: %s", state.job[:8], error.cause)


def _note_rejections(store: Store, project: str, keys: list[str], decision: Decision) -> None:
    """Any other decision withdraws an earlier rejection."""
    unrelated = [key for key in _recall(store, project).rejected if key not in keys]
    _update(store, project, rejected=unrelated + keys if decision == "rejected" else unrelated)


def _patches_except(store: Store, project: str, fingerprint: str) -> list[PastPatch]:
    return [patch for patch in _recall(store, project).remedies if patch.fingerprint != fingerprint]


def _add_lessons(store: Store, project: str, lessons: Sequence[Lesson]) -> None:
    """Replaces the earlier lessons of the same job, so that adding them twice changes nothing."""
    earlier = [lesson for lesson in _recall(store, project).lessons if lesson.job != lessons[0].job]
    _update(store, project, lessons=[*earlier, *dict.fromkeys(lessons)][-MOST_LESSONS:])


def _recall(store: Store, project: str) -> Memory:
    text = store.recall(f"memory:{project}")
    return parse(Memory, text) if text else Memory()


def _update(store: Store, project: str, **facts: object) -> None:
    store.remember(f"memory:{project}", _recall(store, project).model_copy(update=facts).model_dump_json())
