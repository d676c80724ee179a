"""`pforge undo`: restores the files that a patch has changed."""

from typing import Annotated

import typer

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.reflector.layout import labelled


@command("cache_dir", *options.OUTPUT)
def undo(
    out: Console,
    job: Annotated[
        str | None,
        typer.Argument(
            metavar="ID", help="By default, the patch that was applied last.", autocompletion=options.complete_job_id
        ),
    ] = None,
    folder: options.ProjectFolder = options.HERE,
) -> None:
    """Take back a patch that pForge has written."""
    from pforge.api import inbox

    job, paths = inbox.undo(out.open_project(folder), out.bus, job)
    lines = labelled("Undone", f"{job[:8]} in {', '.join(paths)}; it is back in the inbox")
    out.say(lines, {"job": job, "state": "undone", "files": paths})
