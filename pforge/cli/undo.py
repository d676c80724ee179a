from typing import Annotated

import typer

from pforge.cli import options


def undo(
    job: Annotated[
        str | None, typer.Argument(metavar="ID", help="By default, the patch that was applied last.")
    ] = None,
    folder: options.ProjectFolder = options.HERE,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Take back a patch that pForge has written."""
    from pforge.api.history import find_job, last_applied, take_note
    from pforge.api.project import Project
    from pforge.cli.console import console
    from pforge.reflector.events import resolved
    from pforge.reflector.report import labelled

    with (
        console("undo", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}) as project,
    ):
        job = last_applied(project) if job is None else find_job(project, job)[1]
        paths = [file.path for file in project.ledger.undo(job).files]
        take_note(project, job, "undone")
        out.bus.publish(event := resolved(job, "undone"))
        out.say(
            labelled("Undone", f"{job[:8]} in {', '.join(paths)}; it is back in the inbox"),
            {**event.data, "files": paths},
        )
