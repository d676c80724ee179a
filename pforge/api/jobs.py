"""Lists the jobs of a project and of its fleet, each with the state of its patch."""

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
from pforge.reflector.layout import first_few
from pforge.snapshots.writeback import digest_on_disk
from pforge.storage.store import Store

FLEET_JOBS = 100  # only the newest are listed
SHOWN_CHANGES = 3
ONLY_LOCAL = "Only this project's own jobs are listed."
PatchState = Literal["pending", "stale", "elsewhere", "applied", "rejected"]


class JobSummary(Record):
    job: str
    project: str
    fleet: bool
    opened: datetime | None  # None while the job is only a queued Celery call
    status: str  # that of the result, or "queued", "running" or "unfinished"
    patch: PatchState | None = None
    summary: str


class Finished(NamedTuple):
    project: str
    opened_at: float
    result: Result


def list_jobs(
    project: Project, with_fleet: bool = True, finished: dict[str, Finished] | None = None
) -> list[JobSummary]:
    """Newest first. A caller that polls passes the cache `finished`, so that no closed job is read twice."""
    known = {} if finished is None else finished
    decided = {job: decision.state for job, decision in project.decisions().items()}
    local = project.store.jobs() if project.cache.is_dir() else []
    found = {job: _summarize(project, project.store, job, decided, known) for job in local}
    if with_fleet and project.has_fleet:
        store, queue = project.connection.store, project.connection.job_queue
        for job, call in queue.calls().items():
            owner = redact(str(call.keywords.get("project", "")))
            found[job] = JobSummary(job=job, project=owner, fleet=True, opened=None, status="queued", summary="")
        stages = {ticket.job: "queued" for ticket in queue.waiting()}
        stages |= {ticket.job: "running" for ticket in queue.running()}
        for job in dict.fromkeys([*store.jobs()[-FLEET_JOBS:], *stages]):
            with contextlib.suppress(PForgeError):  # the job is expiring from Redis
                found[job] = _summarize(project, store, job, decided, known, stages.get(job, "")) or found.get(job)
    now = datetime.now(UTC)
    return sorted(filter(None, found.values()), key=lambda job: job.opened or now, reverse=True)


def fleet_trouble(project: Project) -> str:
    """Why the fleet of PFORGE_BROKER_URL is unusable, if it is. A fleet that a flag names is not optional."""
    try:
        if project.broker is None and project.has_fleet:
            project.connection.check_format()
    except PForgeError as error:
        return f"{error.cause} {ONLY_LOCAL}"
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
        patch=_patch_state(project, result, decided.get(job, "")) if result else None,
        summary=_summary(result) if result else unfinished,
    )


def _patch_state(project: Project, result: Result, decided: str) -> PatchState | None:
    if isinstance(result, ReviewResult) or not result.diff:
        return None
    if decided in ("applied", "rejected"):
        return "applied" if decided == "applied" else "rejected"
    if is_elsewhere(project, result):
        return "elsewhere"
    is_fresh = all(digest_on_disk(project.root, file.path) == file.before for file in result.files)
    return "pending" if is_fresh else "stale"


def _summary(result: Result) -> str:
    if isinstance(result, ReviewResult):
        return "review: " + "; ".join([finding.message for finding in result.findings[:2]] or [result.message])
    changes = list(dict.fromkeys(f"{change.path}:{change.line}: {change.reason}" for change in result.changes))
    summary = "; ".join(first_few(changes, SHOWN_CHANGES)) or result.message.partition("\n")[0]
    return f"(revert) {summary}" if result.revert else summary
