"""The table that `pforge jobs` and `pforge proposals` print."""

from pathlib import Path

from pforge.api.jobs import fleet_trouble, list_jobs
from pforge.cli.console import Console
from pforge.reflector.layout import labelled


def print_jobs(out: Console, folder: Path, json_key: str, if_none: str, only_pending: bool = False) -> None:
    project = out.open_project(folder)
    trouble = fleet_trouble(project)
    jobs = [job for job in list_jobs(project, with_fleet=not trouble) if job.patch == "pending" or not only_pending]
    rows = [
        [
            (f"  {job.job[:8]}  ", "cyan"),
            (f"{job.opened.astimezone():%Y-%m-%d %H:%M}  " if job.opened else " " * 18, "dim"),
            (f"{job.status:<13}{job.patch or '':<10}", "bold"),
            (f"{job.project}  " if job.fleet else "", "dim"),
            (job.summary, ""),
        ]
        for job in jobs
    ]
    data = {json_key: [job.model_dump(mode="json") for job in jobs], "note": trouble}
    out.say([*(rows or [[(f"  {if_none}", "")]]), *labelled("Note", trouble)], data)
