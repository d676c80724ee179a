"""`pforge approve`: writes a proposed patch to the project, or commits it to a new branch."""

from typing import Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, command, project_option
from pforge.reflector.layout import labelled, next_step


@command(*options.STORAGE, *options.OUTPUT)
def approve(
    out: Console,
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    branch: Annotated[
        str | None, Option("--branch", metavar="NAME", help="Commit it to a new branch, and leave the files alone.")
    ] = None,
) -> None:
    """Write a waiting patch to the project.

    It exits 1 after writing a patch that is partial or unconfirmed.
    """
    from pforge.api import inbox

    project = out.open_project(folder)
    if branch is not None:
        (result, notes), commit = inbox.approve_on_branch(project, job, branch)
        lines = labelled("Committed", f"{commit[:8]} on the new branch {branch}; no file has changed", style="green")
        semantic = {**result.model_dump(mode="json"), "branch": branch, "commit": commit}
        out.say([*lines, *labelled("Note", *notes)], semantic, 0 if result.is_whole else 1)
        return
    result, notes = inbox.approve(project, out.bus, job)
    out.say([*next_step(result, project_option(project)), *labelled("Note", *notes)], result, result.exit_code)
