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
from pforge.reflector.layout import truncated
from pforge.reflector.log import record
from pforge.snapshots import branch, git
from pforge.snapshots.writeback import digest_on_disk
from pforge.storage.store import digest_of, parse

LONGEST_SUBJECT = 72


class Approval(NamedTuple):
    result: FixResult
    notes: list[str]  # why the suite may be red all the same


def approve(project: Project, bus: EventBus, prefix: str) -> Approval:
    result = proposal(project, prefix)
    record(bus, project.cache)
    if project.ledger.standing(result.files) != "changed":
        adopt(project, result.job)
    result = write(project, bus, result)
    return Approval(result, _warnings(result, _differences(project, result)))


def approve_on_branch(project: Project, prefix: str, name: str) -> tuple[Approval, str]:
    """Commit the patch to a new branch, and return the commit too. The files stay, so the patch stays in the inbox."""
    result = proposal(project, prefix)
    store, parent = find_job(project, result.job)[0], branch.parent_for(project.root, result.ref)
    commit = branch.commit(project.root, store, result.files, parent, name, _commit_message(result))
    others = [] if parent == result.ref else _differences_at(project, result, parent)
    return Approval(result, _warnings(result, others)), commit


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


def _warnings(result: FixResult, others: list[str]) -> list[str]:
    notes = [] if result.is_whole else [f"The patch is {result.status}, so the suite may still be red."]
    return [*notes, f"It was proven with another {named(others)}, so run the tests."] if others else notes


def _commit_message(result: FixResult) -> str:
    changes = [f"{change.path}:{change.line}: {change.reason}" for change in result.changes]
    paths = named([file.path for file in result.files])
    subject = changes[0] if len(changes) == 1 else f"{'Tidy' if result.goal == 'tidy' else 'Mend'} {paths}"
    trust = f", with {result.confidence.level} trust" if result.confidence else ""
    paragraphs = [
        truncated(" ".join(subject.split()), LONGEST_SUBJECT),
        result.cause,
        "\n".join(changes),
        "\n".join(f"Doubt: {doubt}" for doubt in result.doubts),
        f"Found by pForge in job {result.job}: {result.status}{trust}.",
    ]
    return "\n\n".join(dict.fromkeys(filter(None, paragraphs))).replace("\0", "") + "\n"


def _proven_with(result: FixResult) -> dict[str, str]:
    """The digests of the files outside the patch, as they were when it was proven."""
    assert result.proof
    patched = {file.path for file in result.files}
    proven = parse(Proof, Path(result.proof).read_bytes()).tree
    return {path: digest for path, digest in proven.items() if path not in patched}


def _differences(project: Project, result: FixResult) -> list[str]:
    """The files outside the patch that have changed since it was proven."""
    return [path for path, digest in _proven_with(result).items() if digest_on_disk(project.root, path) != digest]


def _differences_at(project: Project, result: FixResult, commit: str) -> list[str]:
    """The files outside the patch that a commit lacks, or has in another version than the patch was proven with."""
    root, proven, tracked = project.root, _proven_with(result), git.files_at(project.root, commit)
    intact = git.hashes(root, sorted(proven.keys() - _differences(project, result)))
    submodules = tuple(f"{path}/" for path, (mode, _) in tracked.items() if mode == "160000")

    def is_same(path: str) -> bool:
        if path not in tracked:
            return path.startswith(submodules)
        blob = tracked[path][1]
        return intact.get(path) == blob or digest_of(git.content(root, blob)) == proven[path]

    return [path for path in proven if not is_same(path)]
