"""The text report of `pforge status`."""

from pforge.api.status import FleetStatus, JobStatus, WatchStatus, WorkerStatus
from pforge.messaging.subscriptions import AGENTS
from pforge.reflector.layout import Line, labelled, plural

KEY = (
    "E is efficiency: 0 when no test fails, and lower the more do.",
    "H is entropy, or wasted work, from 0 to 1: a job's false starts, and the fleet's recent crashes.",
)


def overview(status: FleetStatus) -> list[Line]:
    efficiency = "-" if status.efficiency is None else f"{status.efficiency:.2f}"
    workers, jobs = plural(len(status.workers), "worker"), plural(len(status.jobs), "job")
    counts = f"{workers} · {jobs} running · {status.queued:,} queued"
    lines: list[Line] = [
        [(f"  {status.broker} · {counts} · E {efficiency} · H {status.entropy:.2f}", "bold")],
        [],
        [(f"  {'Queue':<20}{'Workers':>8}{'Backlog':>9}{'Handled':>9}{'Failed':>8}  Phase", "dim")],
    ]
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
        *labelled("Key", *KEY, style="dim"),
    ]


def _worker(worker: WorkerStatus) -> str:
    agents = "all agents" if len(worker.agents) == len(AGENTS) else ", ".join(worker.agents)
    return f"{worker.name}: {worker.busy} of {worker.processes} busy; {agents}"


def _job(job: JobStatus) -> str:
    measures = f"{job.seconds} s · E {job.efficiency:.2f} · H {job.entropy:.2f}"
    return f"{job.job[:8]} {job.project} · {measures} · with {', '.join(job.awaits) or 'nobody'}"


def _watched(watch: WatchStatus) -> str:
    if watch.problem or watch.failing is None:
        return f"{watch.project}: {watch.problem or 'not looked at yet'}"
    state = f"{watch.failing:,} failing" if watch.failing else "green"
    return f"{watch.project}: {state}, job {watch.job[:8]}" if watch.job else f"{watch.project}: {state}"
