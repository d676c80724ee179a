"""A fleet's status, laid out for people."""

from pforge.api.status import FleetStatus, JobStatus, WatchStatus, WorkerStatus
from pforge.messaging.subscriptions import AGENTS
from pforge.reflector.bus import Line
from pforge.reflector.report import labelled, plural


def overview(status: FleetStatus) -> list[Line]:
    efficiency = "-" if status.efficiency is None else f"{status.efficiency:.2f}"
    counts = [
        plural(len(status.workers), "worker"),
        f"{plural(len(status.jobs), 'job')} running",
        f"{status.queued:,} queued",
    ]
    lines: list[Line] = [
        [(f"  {' · '.join([status.broker, *counts, f'E {efficiency}', f'H {status.entropy:.2f}'])}", "bold")],
        [],
    ]
    lines.append([(f"  {'Queue':<20}{'Workers':>8}{'Backlog':>9}{'Handled':>9}{'Failed':>8}  Phase", "dim")])
    for queue in status.queues:
        row = f"  {queue.agent:<20}{queue.workers:>8}{queue.backlog:>9,}{queue.handled:>9,}{queue.failed:>8,}  "
        lines.append([(row + (queue.phase or "nobody serves it"), "" if queue.workers else "red")])
    named = "" if len(status.unserved) == len(AGENTS) else " " + " ".join(status.unserved)
    unserved = f"{', '.join(status.unserved)}. Start `pforge worker{named}`." if status.unserved else ""
    beat = "" if status.beat else "is not running, so no project is watched. Start `celery -A pforge beat`."
    return [
        *lines,
        [],
        *labelled("Workers", *map(_worker, status.workers)),
        *labelled("Jobs", *map(_job, status.jobs)),
        *labelled("Watched", *map(_watched, status.watched)),
        *labelled("Repairs", *status.incidents, style="yellow"),
        *labelled("Unserved", unserved, style="red"),
        *labelled("Beat", beat, style="dim"),
    ]


def _worker(one: WorkerStatus) -> str:
    agents = "all agents" if len(one.agents) == len(AGENTS) else ", ".join(one.agents)
    return f"{one.name}: {one.busy} of {one.processes} busy; {agents}"


def _job(one: JobStatus) -> str:
    measures = f"{one.seconds} s · E {one.efficiency:.2f} · H {one.entropy:.2f}"
    return f"{one.job[:8]} {one.project} · {measures} · with {', '.join(one.awaits) or 'nobody'}"


def _watched(one: WatchStatus) -> str:
    if one.problem or one.failing is None:
        return f"{one.project}: {one.problem or 'not looked at yet'}"
    return f"{one.project}: {f'{one.failing:,} failing' if one.failing else 'green'}" + (
        f", job {one.job[:8]}" if one.job else ""
    )
