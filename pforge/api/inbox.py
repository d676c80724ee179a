"""Approves, rejects and undoes patches, for both the commands and the dashboard."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from pforge.api.history import adopt, find_job, matching_ids, proposal
from pforge.api.inputs import named
from pforge.api.project import Project
from pforge.api.repair import write
from pforge.errors import PForgeError
from pforge.memory import past_jobs
from pforge.proof.document import Proof
from pforge.records.results import FixResult
from pforge.reflector.bus import EventBus
from pforge.reflector.events import resolved
from pforge.reflector.log import record
from pforge.snapshots.writeback import digest_on_disk
from pforge.storage.store import parse


class Approval(NamedTuple):
    result: FixResult
    notes: list[str]  # why the suite may be red all the same


def approve(project: Project, bus: EventBus, prefix: str) -> Approval:
    result = proposal(project, prefix)
    record(bus, project.cache)
    if project.ledger.standing(result.files) != "changed":
        adopt(project, result.job)
    result = write(project, bus, result)
    notes = [] if result.is_whole else [f"The patch is {result.status}, so the suite may still be red."]
    if others := _differences(project, result):
        notes.append(f"It was proven with another {named(others)}, so run the tests.")
    return Approval(result, notes)


def reject(project: Project, bus: EventBus, prefix: str) -> str:
    """Returns the job's whole id."""
    result = proposal(project, prefix)
    record(bus, project.cache)
    project.ledger.reject(result.job, result.files)
    _note_refusal(project, result.job, "rejected")
    bus.publish(resolved(result.job, "rejected"))
    return result.job


def undo(project: Project, bus: EventBus, prefix: str | None) -> tuple[str, list[str]]:
    """By default, the patch that was applied last. Returns the job's whole id, and the paths that were restored."""
    job = last_applied(project) if prefix is None else _job_to_undo(project, prefix)
    record(bus, project.cache)
    paths = [file.path for file in project.ledger.undo(job).files]
    with contextlib.suppress(PForgeError):  # the journal may have been lost, and the files are back all the same
        _note_refusal(project, job, "undone")
    bus.publish(resolved(job, "undone"))
    return job, paths


def last_applied(project: Project) -> str:
    if not (applied := _applied(project)):
        raise PForgeError(f"pForge has applied no patch in {project.root}, so there is nothing to undo.")
    return applied[-1]


def _applied(project: Project) -> list[str]:
    return [decision.job for decision in project.decisions().values() if decision.state == "applied"]


def _job_to_undo(project: Project, prefix: str) -> str:
    """Look among the applied patches first, which works even if the journal is lost."""
    found = matching_ids(_applied(project), prefix)
    return found[0] if len(found) == 1 else find_job(project, prefix)[1]


def _note_refusal(project: Project, job: str, decision: past_jobs.Decision) -> None:
    """Let later jobs know that the user has turned this patch down."""
    store, result = find_job(project, job)[0], proposal(project, job)
    if store is not project.store:  # jobs that start on the fleet read the fleet's memory
        past_jobs.note_decision(store, result.project, result, decision)
        adopt(project, job)
    past_jobs.note_decision(project.store, str(project.root), result, decision)


def _differences(project: Project, result: FixResult) -> list[str]:
    """The files outside the patch that have changed since it was proven."""
    assert result.proof
    patched = {file.path for file in result.files}
    proven = parse(Proof, Path(result.proof).read_bytes()).tree
    return [path for path in proven if path not in patched and digest_on_disk(project.root, path) != proven[path]]
