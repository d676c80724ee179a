"""A project's past jobs, and the inbox of patches that wait for a decision."""

from datetime import UTC, datetime
from typing import Literal

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.messaging.records import Record
from pforge.messaging.results import FixResult
from pforge.orchestrator.journal import Journal
from pforge.storage.store import load


class JobSummary(Record):
    job: str
    opened: datetime
    status: str  # that of the result, or "unfinished"
    patch: Literal["pending", "stale", "applied", "rejected"] | None
    summary: str


def list_jobs(project: Project) -> list[JobSummary]:
    """Newest first."""
    if not project.cache.is_dir():
        return []
    journal, decisions = Journal(project.store), project.ledger.decisions()
    found = []
    for job in reversed(project.store.jobs()):
        state = journal.state(job)
        result = state.closed and load(project.store, FixResult, state.closed.result)
        found.append(
            JobSummary(
                job=job,
                opened=datetime.fromtimestamp(round(state.opened_at), UTC),
                status=result.status if result else "unfinished",
                patch=_standing(project, result, decisions[job].state if job in decisions else "") if result else None,
                summary=_summary(result) if result else "It was interrupted, or is still running.",
            )
        )
    return found


def find_job(project: Project, prefix: str) -> str:
    jobs = project.store.jobs() if project.cache.is_dir() else []
    found = [job for job in jobs if prefix and job.startswith(prefix.strip().lower())]
    if not found:
        raise PForgeError(
            f"{project.root} has no job {prefix!r}.", "`pforge jobs` lists them; --project names another project."
        )
    if len(found) > 1:
        raise PForgeError(f"{len(found)} jobs start with {prefix!r}.", "Type more of the id.")
    return found[0]


def result_of(project: Project, prefix: str) -> FixResult:
    job = find_job(project, prefix)
    closed = Journal(project.store).state(job).closed
    if closed is None:
        raise PForgeError(
            f"The job {job[:8]} has no result: it was interrupted, or is still running.", "Run `pforge fix` again."
        )
    result, decision = load(project.store, FixResult, closed.result), project.ledger.decisions().get(job)
    return result.model_copy(update={"applied": bool(decision and decision.state == "applied")})


def proposal(project: Project, prefix: str) -> FixResult:
    result = result_of(project, prefix)
    if not result.diff:
        raise PForgeError(f"The job {result.job[:8]} found no patch.", "`pforge proposals` lists those that did.")
    return result


def last_applied(project: Project) -> str:
    decisions = project.ledger.decisions().values() if project.cache.is_dir() else []
    applied = [decision.job for decision in decisions if decision.state == "applied"]
    if not applied:
        raise PForgeError(f"pForge has applied no patch in {project.root}, so there is nothing to undo.")
    return applied[-1]


def _standing(
    project: Project, result: FixResult, decided: str
) -> Literal["pending", "stale", "applied", "rejected"] | None:
    if not result.diff:
        return None
    if decided in ("applied", "rejected"):
        return "applied" if decided == "applied" else "rejected"
    return "pending" if project.ledger.standing(result.files) == "before" else "stale"


def _summary(result: FixResult) -> str:
    changes = "; ".join(f"{change.path}:{change.line}: {change.reason}" for change in result.changes)
    return ("(revert) " if result.revert else "") + (changes or result.message.partition("\n")[0])
