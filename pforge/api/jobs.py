"""The list of a project's jobs and of its fleet's, each with where its patch stands."""

import contextlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from pforge.api.history import is_elsewhere
from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.memory import past_jobs
from pforge.orchestrator.journal import Journal
from pforge.records.base import Record
from pforge.records.redaction import redact
from pforge.records.results import Result
from pforge.records.reviews import ReviewResult
from pforge.snapshots.writeback import digest_on_disk
from pforge.storage.store import Store

FLEET_JOBS = 100  # the newest so many are listed
SHOWN_CHANGES = 3
ONLY_OWN = "Only this project's own jobs are listed."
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
        store, line = project.hub.store, project.hub.job_queue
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
        return f"{error.cause} {ONLY_OWN}"
    return ""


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
            result = past_jobs.result_of(store, state.closed)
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
