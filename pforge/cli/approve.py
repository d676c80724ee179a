"""`pforge approve`: writes a proposed patch to the project."""

from pforge.cli import options
from pforge.cli.console import Console, command, project_option
from pforge.reflector.layout import labelled, next_step


@command(*options.STORAGE, *options.OUTPUT)
def approve(out: Console, job: options.Job, folder: options.ProjectFolder = options.HERE) -> None:
    """Write a waiting patch to the project.

    It exits 1 after writing a patch that is partial or unconfirmed.
    """
    from pforge.api import inbox

    project = out.open_project(folder)
    result, notes = inbox.approve(project, out.bus, job)
    out.say([*next_step(result, project_option(project)), *labelled("Note", *notes)], result, result.exit_code)
