"""The user's decisions on a patch. The commands and the dashboard all come through here."""

from typing import NamedTuple

from pforge.api.history import adopt, differences, find_job, last_applied, proposal, take_note
from pforge.api.project import Project
from pforge.api.repair import write
from pforge.messaging.results import FixResult
from pforge.reflector.bus import EventBus
from pforge.reflector.events import resolved
from pforge.reflector.log import record

SHOWN_FILES = 3


class Approval(NamedTuple):
    result: FixResult
    notes: list[str]  # why the suite may be red all the same


def approve(project: Project, bus: EventBus, prefix: str) -> Approval:
    result = proposal(project, prefix)
    record(bus, project.cache)
    if project.ledger.standing(result.files) != "changed":
        adopt(project, result.job)
    result = write(project, bus, result)
    notes = [] if result.status == "fixed" else [f"The patch is {result.status}, so the suite may still be red."]
    if others := differences(project, result):
        named = ", ".join(others[:SHOWN_FILES]) + " and more" * (len(others) > SHOWN_FILES)
        notes.append(f"It was proven with another {named}, so run the tests.")
    return Approval(result, notes)


def reject(project: Project, bus: EventBus, prefix: str) -> str:
    """Returns the job's whole id."""
    result = proposal(project, prefix)
    record(bus, project.cache)
    project.ledger.reject(result.job, result.files)
    take_note(project, result.job, "rejected")
    bus.publish(resolved(result.job, "rejected"))
    return result.job


def undo(project: Project, bus: EventBus, prefix: str | None) -> tuple[str, list[str]]:
    """By default, the patch that was applied last. Returns the job's whole id, and the paths that were restored."""
    job = last_applied(project) if prefix is None else find_job(project, prefix)[1]
    record(bus, project.cache)
    paths = [file.path for file in project.ledger.undo(job).files]
    take_note(project, job, "undone")
    bus.publish(resolved(job, "undone"))
    return job, paths
