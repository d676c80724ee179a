"""`pforge cancel`: stops a running job."""

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.reflector.layout import labelled


@command(*options.STORAGE, *options.OUTPUT)
def cancel(out: Console, job: options.Job, folder: options.ProjectFolder = options.HERE) -> None:
    """Stop a job, in this project or on the fleet."""
    from pforge.api import remote

    job, was_open = remote.cancel(out.open_project(folder), job)
    lines = labelled("Cancelled", job[:8]) if was_open else labelled("Too late", f"{job[:8]} has already finished")
    out.say(lines, {"job": job, "state": "cancelled" if was_open else "finished"})
