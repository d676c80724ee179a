"""The table that `pforge jobs` and `pforge proposals` print."""

from collections.abc import Sequence

from pforge.api.jobs import JobSummary
from pforge.reflector.layout import Line, labelled


def listing(jobs: Sequence[JobSummary], if_none: str, note: str) -> list[Line]:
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
    return [*(rows or [[(f"  {if_none}", "")]]), *labelled("Note", note)]
