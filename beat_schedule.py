"""Celery beat's schedule: observer ticks for the projects in PFORGE_WATCH, and self-repair.

Every entry expires and can be run twice, so a second beat or a stopped worker does no harm.
"""

from typing import Any

from pforge.fleet.settings import FleetSettings
from pforge.tasks import names

SWEEP_SECONDS, COLLECT_SECONDS = 3, 3600


def schedule(settings: FleetSettings) -> dict[str, dict[str, Any]]:
    ticks = {f"watch {project}": _every(settings.watch_seconds, names.TICK, project) for project in settings.watch}
    return {"sweep": _every(SWEEP_SECONDS, names.SWEEP), "collect": _every(COLLECT_SECONDS, names.COLLECT), **ticks}


def _every(seconds: float, task: str, *arguments: object) -> dict[str, Any]:
    return {"task": task, "schedule": seconds, "args": arguments, "options": {"expires": max(2 * seconds, 10)}}
