"""`pforge undo`: restores the files that a patch has changed."""

from typing import Annotated

import typer

from pforge.cli import options


def undo(
    job: Annotated[
        str | None,
        typer.Argument(
            metavar="ID", help="By default, the patch that was applied last.", autocompletion=options.complete_job_id
        ),
    ] = None,
    folder: options.ProjectFolder = options.HERE,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Take back a patch that pForge has written."""
    from pforge.api import inbox
    from pforge.cli.console import console
    from pforge.reflector.layout import labelled

    with console("undo", output_format, color, output_file) as out:
        job, paths = inbox.undo(out.open_project(folder, cache_dir=cache_dir), out.bus, job)
        lines = labelled("Undone", f"{job[:8]} in {', '.join(paths)}; it is back in the inbox")
        out.say(lines, {"job": job, "state": "undone", "files": paths})
