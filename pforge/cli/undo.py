from typing import Annotated

import typer

from pforge.cli import options


def undo(
    job: Annotated[
        str | None,
        typer.Argument(
            metavar="ID", help="By default, the patch that was applied last.", autocompletion=options.jobs_here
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
    from pforge.api.project import Project
    from pforge.cli.console import console
    from pforge.reflector.report import labelled

    with (
        console("undo", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}) as project,
    ):
        job, paths = inbox.undo(project, out.bus, job)
        out.say(
            labelled("Undone", f"{job[:8]} in {', '.join(paths)}; it is back in the inbox"),
            {"job": job, "state": "undone", "files": paths},
        )
