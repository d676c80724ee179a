from pforge.cli import options


def approve(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Write a waiting patch to the project.

    It exits 1 after writing a patch that is partial or unconfirmed.
    """
    from pforge.api.history import proposal
    from pforge.api.project import Project
    from pforge.api.repair import write
    from pforge.cli.console import console, project_option
    from pforge.reflector.report import applied, labelled

    with (
        console("approve", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}) as project,
    ):
        result = write(project, out.bus, proposal(project, job))
        caveat = "" if result.status == "fixed" else f"The patch is {result.status}, so the suite may still be red."
        out.say(
            [*applied(result, project_option(project.root)), *labelled("Note", caveat)],
            result.model_dump(mode="json"),
            result.exit_code,
        )
