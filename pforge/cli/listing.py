"""Jobs as the rows of a table."""

from collections.abc import Sequence

from pforge.api.jobs import JobSummary
from pforge.reflector.bus import Line
from pforge.reflector.report import labelled


def listing(jobs: Sequence[JobSummary], if_none: str, note: str) -> list[Line]:
    rows = [
        [
            (f"  {job.job[:8]}  ", "cyan"),
            (f"{job.opened.astimezone():%Y-%m-%d %H:%M}  " if job.opened else " " * 18, "dim"),
            (f"{job.status:<13}{job.patch or '':<10}", "bold"),
            (f"{job.project}  " * job.fleet, "dim"),
            (job.summary, ""),
        ]
        for job in jobs
    ]
    return [*(rows or [[(f"  {if_none}", "")]]), *labelled("Note", note)]
