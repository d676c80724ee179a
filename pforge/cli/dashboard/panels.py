"""The text of each panel of `pforge top`, for both the live screen and the printed snapshot."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from pforge.api.dashboard import AgentView, JobView, Snapshot
from pforge.cli.dashboard.charts import bar, columns
from pforge.planning.risk import STRONGEST_MARK
from pforge.records.results import FixResult
from pforge.reflector.events import AgentHealthEvent, CommandEndEvent, CommandStartEvent, RuntimeEvent
from pforge.reflector.flux import Measure
from pforge.reflector.layout import Line, plural
from pforge.reflector.prompt import STYLES
from pforge.reflector.report import DIFF_STYLES, report

PHASE_STYLES = {"active": "bold green", "warmup": "yellow", "retired": "dim", "unserved": "red", "-": "dim"}
STATUS_STYLES = {
    **dict.fromkeys(["green", "fixed", "accept"], "green"),
    "plausible": "yellow",
    **dict.fromkeys(["unfixed", "blocked", "rollback"], "red"),
    **dict.fromkeys(["running", "queued"], "bold cyan"),
}
NO_JOBS, NO_PROPOSALS = "No jobs yet. `pforge fix` starts one.", "No patch is waiting."
TITLES = {"trend": "Efficiency E and entropy H"}
MEANINGS = {"E": "0 when no test fails", "H": "wasted work"}
PHEROMONE_KEY = "+ draws the search, - repels it"
PRINTED_JOBS, PRINTED_EVENTS, PRINTED_WIDTH = 10, 10, 60


def headline(snapshot: Snapshot) -> Line:
    fleet, prompt = snapshot.fleet, snapshot.prompt
    source = [fleet.broker, plural(len(fleet.workers), "worker")] if fleet else [PurePath(snapshot.project).name]
    running = len(fleet.jobs) if fleet else sum(job.status == "running" for job in snapshot.jobs)
    load = [f"{fleet.queued:,} queued", f"H {fleet.entropy:.2f} (recent crashes)"] if fleet else []
    badge = [(f"{prompt.badge} ", STYLES[prompt.state])] if prompt.badge else []
    return [("pforge ", "bold"), *badge, (" · ".join([*source, f"{running:,} running", *load]), "")]


def agents(snapshot: Snapshot) -> list[Line]:
    header = [(f"{'Agent':<19}{'Phase':<9}{'Queue':>6}{'Done':>6}{'Health':>7}", "dim")]
    return [header, *(_agent_line(view, "unserved" if snapshot.fleet else "-") for view in snapshot.agents)]


def _agent_line(view: AgentView, if_absent: str) -> Line:
    phase = view.phase or if_absent
    health = f"{(view.handled - view.failed) * 100 // view.handled}%" if view.handled else "-"
    return [
        (f"{view.agent:<19}", ""),
        (f"{phase:<9}", PHASE_STYLES.get(phase, "")),
        (f"{view.backlog:>6}", "bold yellow" if view.backlog else "dim"),
        (f"{view.handled:>6}", "" if view.handled else "dim"),
        (f"{health:>7}", "red" if view.failed else "green" if view.handled else "dim"),
    ]


def job_line(job: JobView) -> Line:
    seconds = "" if job.seconds is None else f"{job.seconds:.0f} s"
    return [
        (f"{job.job[:8]} ", "cyan"),
        (f"{job.status:<11}", STATUS_STYLES.get(job.status, "yellow")),
        (f"{seconds:>6} ", "dim"),
        (f"{PurePath(job.project).name} " if job.fleet else "", "dim"),
        ("" if job.share is None else f"{bar(job.share, 8)} ", "cyan"),
        (f"{job.patch} " if job.patch else "", "bold"),
        (job.summary or " · ".join(reversed(job.progress.split(" · "))), ""),  # the stage first, beside its bar
    ]


def measures_of(snapshot: Snapshot, project: str) -> list[Measure]:
    measures = (measure for job in snapshot.jobs if job.project == project for measure in job.measures)
    return sorted(measures, key=lambda measure: measure.at)


def trend(measures: Sequence[Measure], width: int, height: int) -> list[Line]:
    """A column for each measurement. E is at most 0 unless something was tidied, and H lies between 0 and 1."""
    if not measures:
        return [[("Nothing is measured yet.", "dim")]]
    width, rows = max(width, 1), max(height // 2 - 1, 1)
    shown, lines = measures[-width:], list[Line]()
    efficiency, entropy = [measure.efficiency for measure in shown], [measure.entropy for measure in shown]
    for name, values, ceiling, style in [("E", efficiency, 0, "green"), ("H", entropy, 1, "magenta")]:
        low, high = min(*values, ceiling - 1), max(*values, ceiling)
        lines.append([(f"{name} {values[-1]:.2f}", "bold"), (f"  {MEANINGS[name]} · {low:.1f} to {high:.1f}", "dim")])
        lines += [[(row, style)] for row in columns(values, low, high, width, rows)]
    return lines


def pheromones(marks: Mapping[str, float], width: int) -> list[Line]:
    """Each file with its functions, the most strongly marked first."""
    files = defaultdict[str, list[tuple[str, float]]](list)
    for location, mark in sorted(marks.items(), key=lambda pair: -abs(pair[1])):
        path, _, function = location.rpartition("::")
        files[path].append((function or "(module)", mark))
    lines: list[Line] = []
    for path, functions in files.items():
        lines.append([(path if len(path) <= width else "…" + path[len(path) - width + 1 :], "cyan")])
        lines += [
            [(f" {mark:+.2f} {bar(abs(mark) / STRONGEST_MARK, 5)} ", "green" if mark > 0 else "red"), (function, "")]
            for function, mark in functions
        ]
    return [[(PHEROMONE_KEY, "dim")], *(lines or [[("No place is marked yet.", "dim")]])]


def proposal_line(result: FixResult) -> Line:
    return [
        (f"{result.job[:8]} ", "cyan"),
        (f"{result.status} ", STATUS_STYLES.get(result.status, "yellow")),
        ("revert " if result.revert else "", "yellow"),
        (", ".join(file.path for file in result.files), ""),
    ]


def patch_summary(result: FixResult) -> list[Line]:
    """What `pforge show` prints, less the command that applies the patch."""
    return [line for line in report(result) if not (line and line[0][0].strip() in ("Apply it", "If right"))]


def diff(result: FixResult) -> list[Line]:
    lines = (line.removesuffix("\r") for line in result.diff.removesuffix("\n").split("\n"))
    return [[(line, "cyan" if line.startswith("@@") else DIFF_STYLES.get(line[:1], ""))] for line in lines]


def event_line(event: RuntimeEvent) -> Line:
    return [
        (time.strftime("%H:%M:%S ", time.localtime(event.timestamp)), "dim"),
        (f"{event.data.get('job') or '':<8.8} ", "dim"),
        (f"{event.source:<19}", "cyan"),
        (f"{event.data.get('topic', event.type)} ", "bold red" if event.type == "error" else "bold"),
        (_details(event), ""),
    ]


def printed_snapshot(snapshot: Snapshot) -> list[Line]:
    project = snapshot.jobs[0].project if snapshot.jobs else snapshot.project
    sections: dict[str, list[Line]] = {
        "Jobs": list(map(job_line, snapshot.jobs[:PRINTED_JOBS])) or [[(NO_JOBS, "")]],
        "Agents": agents(snapshot),
        TITLES["trend"]: trend(measures_of(snapshot, project), PRINTED_WIDTH, 4),
        "Pheromones": pheromones(snapshot.pheromones.get(project, {}), PRINTED_WIDTH),
        "Inbox": list(map(proposal_line, snapshot.proposals)) or [[(NO_PROPOSALS, "")]],
        "Events": list(map(event_line, snapshot.events[-PRINTED_EVENTS:])),
        "Note": [[(snapshot.note, "yellow")]] if snapshot.note else [],
    }
    lines = [headline(snapshot)]
    for title, section in sections.items():
        lines += [[], [(title, "bold")], *([("  ", ""), *line] for line in section)] if section else []
    return lines


def _details(event: RuntimeEvent) -> str:
    if isinstance(event, CommandStartEvent):
        return " ".join([event.command, *event.arguments])
    if isinstance(event, CommandEndEvent):
        return f"{event.command} exit={event.exit_code} {event.duration:.1f} s"
    if isinstance(event, AgentHealthEvent):
        return " ".join([event.phase, *(f"{name}={score:g}" for name, score in event.scores.items())])
    if text := event.data.get("error") or event.data.get("task"):
        return str(text)
    facts = {name: value for name, value in event.data.items() if name not in ("id", "job", "topic", "worker")}
    return " ".join(f"{name}={value}" for name, value in facts.items())
