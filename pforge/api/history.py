"""A project's past jobs and those of its fleet, and the inbox of patches that wait for a decision."""

import contextlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.messaging.base import Record
from pforge.messaging.redaction import redact
from pforge.messaging.results import FixResult, Result
from pforge.messaging.reviews import ReviewResult
from pforge.orchestrator import memory
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.references import blobs_of
from pforge.proof.delivery import deliver
from pforge.proof.document import Proof
from pforge.sandbox.writeback import digest_on_disk
from pforge.storage.store import Store, parse

FLEET_JOBS = 100  # the newest so many are listed
SHOWN_CHANGES = 3
Standing = Literal["pending", "stale", "elsewhere", "applied", "rejected"]


class JobSummary(Record):
    job: str
    project: str
    fleet: bool
    opened: datetime | None  # None while it is only a call
    status: str  # that of the result, or "queued", "running" or "unfinished"
    patch: Standing | None = None
    summary: str


class Finished(NamedTuple):
    project: str
    opened_at: float
    result: Result


def list_jobs(
    project: Project, with_fleet: bool = True, finished: dict[str, Finished] | None = None
) -> list[JobSummary]:
    """Newest first. One who lists again and again hands in `finished`, and no closed job is read twice."""
    has_own, known = project.cache.is_dir(), {} if finished is None else finished
    decided = {job: one.state for job, one in project.ledger.decisions().items()} if has_own else {}
    own = project.store.jobs() if has_own else []
    found = {job: _summarize(project, project.store, job, decided, known) for job in own}
    if with_fleet and project.has_fleet:
        store, line = project.hub.store, project.hub.line
        for job, call in line.calls().items():
            named = str(call.keywords.get("project", ""))
            found[job] = JobSummary(
                job=job, project=redact(named), fleet=True, opened=None, status="queued", summary=""
            )
        stages = {
            one.job: stage for stage, some in (("queued", line.waiting()), ("running", line.running())) for one in some
        }
        for job in dict.fromkeys([*store.jobs()[-FLEET_JOBS:], *stages]):
            with contextlib.suppress(PForgeError):  # it is just expiring
                found[job] = _summarize(project, store, job, decided, known, stages.get(job, "")) or found.get(job)
    now = datetime.now(UTC)
    return sorted(filter(None, found.values()), key=lambda one: one.opened or now, reverse=True)


def fleet_trouble(project: Project) -> str:
    """Why the fleet of PFORGE_BROKER_URL cannot be had. A fleet that a flag names has to be there."""
    try:
        if project.broker is None and project.has_fleet:
            project.hub.check_format()
    except PForgeError as error:
        return f"{error.cause} Only this project's own jobs are listed."
    return ""


def find_job(project: Project, prefix: str) -> tuple[Store, str]:
    """The project's own jobs come first, so they can be had while its fleet is down."""
    store: Store | None = project.store if project.cache.is_dir() else None
    found = _starting(store.jobs() if store else [], prefix)
    if not found and project.has_fleet:
        store = project.hub.store
        found = _starting({*store.jobs(), *project.hub.line.calls()}, prefix)
        if not found and (failure := store.recall(f"failure:{prefix.strip()}")):
            raise PForgeError(f"The call {prefix[:8]} has failed: {failure}")
    if not (found and store):
        where = "Neither the fleet nor {} has a" if project.has_fleet else "{} has no"
        fleet = "" if project.has_fleet else ", and --fleet or --broker reaches a fleet's"
        remedy = f"`pforge jobs` lists them; --project names another project{fleet}."
        raise PForgeError(f"{where.format(project.root)} job {prefix!r}.", remedy)
    if len(found) > 1:
        raise PForgeError(f"{len(found)} jobs start with {prefix!r}.", "Type more of the id.")
    return store, found[0]


def result_of(project: Project, prefix: str) -> Result:
    store, job = find_job(project, prefix)
    closed = Journal(store).state(job).closed
    if closed is None:
        raise PForgeError(
            f"The job {job[:8]} has no result: it is still running, or was interrupted.", "See `pforge jobs`."
        )
    decision = project.ledger.decisions().get(job) if project.cache.is_dir() else None
    result = memory.result_of(store, closed)
    if isinstance(result, ReviewResult):
        return deliver(store, closed, project.store.path) if result.project == str(project.root) else result
    if not is_elsewhere(project, result):
        result = deliver(store, closed, project.store.path)
    return result.model_copy(update={"applied": bool(decision and decision.state == "applied")})


def adopt(project: Project, prefix: str) -> None:
    """Copy a fleet's finished job into the project, so that it can be undone and shown after Redis has forgotten it."""
    store, job = find_job(project, prefix)
    journal, own = Journal(store), project.store
    if store is own or not (state := journal.state(job)).closed:
        return
    missing = [digest for digest in blobs_of(store, state) if not own.blobs.touch(digest)]
    store.folder(missing)
    for digest in missing:
        own.put(store.get(digest))
    with own.atomically():
        for entry in journal.entries(job):
            Journal(own).commit(job, entry)


def proposal(project: Project, prefix: str) -> FixResult:
    result = result_of(project, prefix)
    if isinstance(result, ReviewResult) or not result.diff:
        raise PForgeError(f"The job {result.job[:8]} found no patch.", "`pforge proposals` lists those that did.")
    if is_elsewhere(project, result):
        cause = f"The patch {result.job[:8]} is for {result.project}, and {project.root} has none of its files."
        raise PForgeError(cause, "Run this in your copy of that project, or name the copy with --project.")
    return result


def is_elsewhere(project: Project, result: FixResult) -> bool:
    """Whether the patch was made for another project. A clone of that one has the files, and will do."""
    return result.project != str(project.root) and not any((project.root / one.path).exists() for one in result.files)


def take_note(project: Project, job: str, decision: memory.Decision) -> None:
    """Let later jobs know that the user has turned this patch down."""
    store, result = find_job(project, job)[0], proposal(project, job)
    if store is not project.store:  # the fleet's own jobs ask the fleet's memory
        memory.note_decision(store, result.project, result, decision)
        adopt(project, job)
    memory.note_decision(project.store, str(project.root), result, decision)


def last_applied(project: Project) -> str:
    decisions = project.ledger.decisions().values() if project.cache.is_dir() else []
    applied = [decision.job for decision in decisions if decision.state == "applied"]
    if not applied:
        raise PForgeError(f"pForge has applied no patch in {project.root}, so there is nothing to undo.")
    return applied[-1]


def differences(project: Project, result: FixResult) -> list[str]:
    """The other files that are not as they were when the patch was proven."""
    assert result.proof
    patched = {file.path for file in result.files}
    proven = parse(Proof, Path(result.proof).read_bytes()).tree
    return [path for path in proven if path not in patched and digest_on_disk(project.root, path) != proven[path]]


def _starting(jobs: Iterable[str], prefix: str) -> list[str]:
    start = prefix.strip().lower()
    found = [job for job in jobs if start and job.lower().startswith(start)]
    return [job for job in found if job.lower() == start] or found


def _summarize(
    project: Project,
    store: Store,
    job: str,
    decided: Mapping[str, str],
    finished: dict[str, Finished],
    stage: str | None = None,
) -> JobSummary | None:
    """Only a fleet's job has a `stage`, which is empty once it is over."""
    result: Result | None = None
    if job in finished:
        owner, opened_at, result = finished[job]
    else:
        state = Journal(store).state(job)
        if not state.opened:
            return None
        owner, opened_at = state.opened.project, state.opened_at
        if state.closed:
            result = memory.result_of(store, state.closed)
            finished[job] = Finished(owner, opened_at, result)
    unfinished = "" if stage else "It was interrupted, or is still running."
    return JobSummary(
        job=job,
        project=owner,
        fleet=stage is not None,
        opened=datetime.fromtimestamp(round(opened_at, 3), UTC),
        status=result.status if result else stage or "unfinished",
        patch=_standing(project, result, decided.get(job, "")) if result else None,
        summary=_summary(result) if result else unfinished,
    )


def _standing(project: Project, result: Result, decided: str) -> Standing | None:
    if isinstance(result, ReviewResult) or not result.diff:
        return None
    if decided in ("applied", "rejected"):
        return "applied" if decided == "applied" else "rejected"
    if is_elsewhere(project, result):
        return "elsewhere"
    return (
        "pending" if all(digest_on_disk(project.root, file.path) == file.before for file in result.files) else "stale"
    )


def _summary(result: Result) -> str:
    if isinstance(result, ReviewResult):
        return "review: " + "; ".join([one.message for one in result.findings[:2]] or [result.message])
    told = list(dict.fromkeys(f"{change.path}:{change.line}: {change.reason}" for change in result.changes))
    changes = "; ".join(told[:SHOWN_CHANGES]) + f"; and {len(told) - SHOWN_CHANGES} more" * (len(told) > SHOWN_CHANGES)
    return ("(revert) " if result.revert else "") + (changes or result.message.partition("\n")[0])
