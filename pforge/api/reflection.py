"""Stores episodes in the memory of a project, or of its fleet."""

from pathlib import Path

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.memory.adapter import Captured, Payload, SessionHookAdapter, event_of
from pforge.memory.service import ReflectionService
from pforge.reviewer.evidence import text_in


def service_of(project: Project) -> ReflectionService:
    return ReflectionService(project.store if project.broker is None else project.connection.store, str(project.root))


def capture(project: Project, payloads: list[Payload], dry_run: bool = False) -> list[Captured]:
    adapter = SessionHookAdapter(service_of(project))
    return [adapter.dispatch_hook_payload(payload, dry_run=dry_run) for payload in payloads]


def backfill(task: str, notes: str, success: bool, group: str | None) -> Payload:
    return {"type": "task.completed", "success": success, "task": {"id": task, "summary": notes, "group_id": group}}


def payloads_in(file: Path) -> list[Payload]:
    """Read one payload from each line. If any line is bad, none is returned."""
    try:
        lines = text_in(file).split("\n")
    except UnicodeError as error:
        raise PForgeError(f"{file} cannot be read: {error}.", "Save it as UTF-8.") from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                event_of(line)
        except PForgeError as error:
            raise PForgeError(f"{file}, line {number}: {error.cause}", f"Nothing was stored. {error.remedy}") from None
    return [line for line in lines if line.strip()]
