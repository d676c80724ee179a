"""`pforge reject`: turns a proposed patch down."""

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.reflector.layout import labelled


@command(*options.STORAGE, *options.OUTPUT)
def reject(out: Console, job: options.Job, folder: options.ProjectFolder = options.HERE) -> None:
    """Take a patch out of the inbox."""
    from pforge.api import inbox

    job = inbox.reject(out.open_project(folder), out.bus, job)
    out.say(labelled("Rejected", f"{job[:8]}; no file has changed"), {"job": job, "state": "rejected"})
