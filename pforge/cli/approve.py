"""`pforge approve`: writes a proposed patch to the project."""

from pforge.cli import options


def approve(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Write a waiting patch to the project.

    It exits 1 after writing a patch that is partial or unconfirmed.
    """
    from pforge.api import inbox
    from pforge.cli.console import console, project_option
    from pforge.reflector.layout import labelled, next_step

    with console("approve", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, cache_dir=cache_dir)
        result, notes = inbox.approve(project, out.bus, job)
        out.say([*next_step(result, project_option(project)), *labelled("Note", *notes)], result, result.exit_code)
