"""Looks up a past job and its result, in the project's store or on its fleet."""

from collections.abc import Iterable

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.memory import past_jobs
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.references import blobs_of, trees_of
from pforge.proof.delivery import deliver
from pforge.records.results import FixResult, Result
from pforge.records.reviews import ReviewResult
from pforge.storage.store import Store


def find_job(project: Project, prefix: str) -> tuple[Store, str]:
    """The project's own jobs are searched first, so that they can be found while its fleet is down."""
    store: Store | None = project.store if project.cache.is_dir() else None
    found = matching_ids(store.jobs() if store else [], prefix)
    if not found and project.has_fleet:
        store = project.connection.store
        found = matching_ids({*store.jobs(), *project.connection.job_queue.calls()}, prefix)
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
    decision = project.decisions().get(job)
    result = past_jobs.result_of(store, closed)
    if isinstance(result, ReviewResult):
        return deliver(store, closed, project.store.path) if result.project == str(project.root) else result
    if not is_elsewhere(project, result):
        result = deliver(store, closed, project.store.path)
    return result.model_copy(update={"applied": bool(decision and decision.state == "applied")})


def adopt(project: Project, prefix: str) -> None:
    """Copy a fleet's finished job into the project, so that it can be undone and shown after Redis has forgotten it."""
    store, job = find_job(project, prefix)
    journal, local = Journal(store), project.store
    if store is local or not (state := journal.state(job)).closed:
        return
    trees = trees_of(store, state)
    private = {blob for tree in trees for blob in tree.blobs(without=tree.files())}  # `send-ignored` may have sent some
    private -= {tree.entries[path].content for tree in trees for path in tree.files()}
    missing = [digest for digest in blobs_of(store, state) - private if not local.blobs.touch(digest)]
    store.folder(missing)
    for digest in missing:
        local.put(store.get(digest))
    with local.atomically():
        for entry in journal.entries(job):
            Journal(local).commit(job, entry)


def proposal(project: Project, prefix: str) -> FixResult:
    result = result_of(project, prefix)
    if isinstance(result, ReviewResult) or not result.diff:
        raise PForgeError(f"The job {result.job[:8]} found no patch.", "`pforge proposals` lists those that did.")
    if is_elsewhere(project, result):
        cause = f"The patch {result.job[:8]} is for {result.project}, and {project.root} has none of its files."
        raise PForgeError(cause, "Run this in your copy of that project, or name the copy with --project.")
    return result


def is_elsewhere(project: Project, result: FixResult) -> bool:
    """Whether the patch was made for another project. A clone, which has the patched files, counts as the same."""
    has_files = any((project.root / file.path).exists() for file in result.files)
    return result.project != str(project.root) and not has_files


def matching_ids(jobs: Iterable[str], prefix: str) -> list[str]:
    start = prefix.strip().lower()
    found = [job for job in jobs if start and job.lower().startswith(start)]
    return [job for job in found if job.lower() == start] or found
