from pforge.cli import options


def show(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Print a job's result again."""
    from pforge.api.history import result_of
    from pforge.api.project import Project
    from pforge.cli.console import console, project_option
    from pforge.reflector.report import report

    with (
        console("show", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}) as project,
    ):
        result = result_of(project, job)
        out.say(report(result, project_option(project.root)), result.model_dump(mode="json"))
