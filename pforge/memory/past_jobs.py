"""What a store keeps of one project from job to job: its patches and their fates, its steps, its last green tree."""

import contextlib
import logging
from collections.abc import Mapping, Sequence
from typing import Literal

from pforge.errors import PForgeError
from pforge.memory.adapter import SessionHookAdapter
from pforge.memory.past_patches import fingerprint_of, remedy_of
from pforge.memory.service import ReflectionService
from pforge.messaging.amp import JobClosed
from pforge.orchestrator.state import PuzzleState
from pforge.planning.risk import lessons_of
from pforge.records.base import Record
from pforge.records.memory import Lesson, PastPatch
from pforge.records.request import Base, Request
from pforge.records.results import FixResult, Result
from pforge.records.reviews import Mark, ReviewResult, Step, Submission
from pforge.snapshots.tree import Entry, Tree
from pforge.storage.store import Store, load, parse
from pforge.tidy.planning import identity

MOST_LESSONS, MOST_FILES, MOST_REMEDIES = 200, 100, 30
Decision = Literal["applied", "rejected", "undone"]


class Marked(Record):
    status: Mark
    attempts: int
    tree: str  # the one that was reviewed last


class Memory(Record):
    version: Literal[1] = 1
    lessons: list[Lesson] = []
    green: str = ""  # a tree
    packages: dict[str, str] = {}  # their versions then
    remedies: list[PastPatch] = []
    rejected: list[str] = []
    steps: dict[str, Marked] = {}  # by the plan's name and the step's id


def informed(request: Request, store: Store) -> Request:
    """The request, with what the store knows of its project."""
    memory, bases = _recall(store, request.project), request.bases
    if request.submission:
        return request.model_copy(update={"submission": _with_marks(request.submission, request.tree, memory)})
    with contextlib.suppress(PForgeError):  # its blobs may have been collected
        if memory.green not in ("", request.tree):
            then, now = Tree.load(store, memory.green), Tree.load(store, request.tree)
            both = [one.entries for one in (then, now)]
            paths = [path for path in then.differences(now) if all(_is_source(path, entries) for entries in both)]
            dirty = {path for path, versions in request.older.items() if any(dict(versions).values())}
            files = {path: (then.entries[path].content, path in dirty or not request.in_git) for path in paths}
            if 0 < len(files) <= MOST_FILES and all(store.get(blob) is not None for blob, _ in files.values()):
                bases = [Base(name="when the suite was last green", files=files), *bases]
    known = [] if "memory" in request.settings.without else memory.remedies
    facts = {"lessons": memory.lessons, "bases": bases, "remedies": known, "rejected": memory.rejected}
    return request.model_copy(update={**facts, "green_packages": memory.packages})


def _with_marks(submission: Submission, tree: str, memory: Memory) -> Submission:
    """A second look at the same files is no new attempt. The plan has the last word on what is accepted."""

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
        _keep(store, request.project, green=request.tree)


def note_job(store: Store, request: Request, state: PuzzleState) -> None:
    """Call it before anything is written to the project."""
    assert state.closed
    project, result = request.project, result_of(store, state.closed)
    _reflect(store, project, state)
    if isinstance(result, ReviewResult):
        if result.step and request.submission and result.decision in ("accept", "refine", "rollback"):
            mark = Marked(status=result.step.status, attempts=result.step.attempts, tree=request.tree)
            steps = {**_recall(store, project).steps, f"{request.submission.plan}#{result.step.id}": mark}
            _keep(store, project, steps=steps)
        return
    if result.status == "green":
        note_green(store, request)
        _keep(store, project, packages=state.environment.packages if state.environment else {})
    if lessons := lessons_of(state):
        _teach(store, project, lessons)
    mended = [key for check in state.patches for key in check.verdict.mended]
    if result.status == "fixed" and mended and (remedy := remedy_of(store, result, mended)):
        _keep(store, project, remedies=[*_remedies_but(store, project, remedy.fingerprint), remedy][-MOST_REMEDIES:])


def note_decision(store: Store, project: str, result: FixResult, decision: Decision) -> None:
    """A patch that is undone is not tried first again, and one that is rejected is not offered at all."""
    if result.goal == "tidy":
        pieces = [identity(one) for one in result.pieces if not one.kept]
        others = [one for one in _recall(store, project).rejected if one not in pieces]
        _keep(store, project, rejected=others + pieces * (decision == "rejected"))
        return
    kept, job = decision == "applied", f"{result.job} patch"
    _teach(store, project, [Lesson(**dict(change), job=job, kept=kept) for change in result.changes])
    fingerprint = fingerprint_of(store, result)
    rejected = [one for one in _recall(store, project).rejected if one != fingerprint]
    _keep(store, project, rejected=rejected + [fingerprint] * (decision == "rejected"))
    if not kept:
        _keep(store, project, remedies=_remedies_but(store, project, fingerprint))


def result_of(store: Store, closed: JobClosed) -> Result:
    return load(store, ReviewResult, closed.result) if closed.review else load(store, FixResult, closed.result)


def _reflect(store: Store, project: str, state: PuzzleState) -> None:
    try:
        if not state.completion:
            raise PForgeError("It was closed without its summarizer.")
        SessionHookAdapter(ReflectionService(store, project)).dispatch_hook_payload(store.get(state.completion))
    except PForgeError as error:
        logging.getLogger("pforge").warning("Job %s leaves no episode: %s", state.job[:8], error.cause)


def _remedies_but(store: Store, project: str, fingerprint: str) -> list[PastPatch]:
    return [one for one in _recall(store, project).remedies if one.fingerprint != fingerprint]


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
