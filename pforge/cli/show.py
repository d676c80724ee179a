from pforge.cli import options


def show(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Print a job's result again."""
    from pforge.api.history import result_of
    from pforge.api.project import Project
    from pforge.cli.console import broker_option, console, project_option
    from pforge.messaging.reviews import ReviewResult
    from pforge.reflector.report import report
    from pforge.reflector.verdict import verdict

    with (
        console("show", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}, broker=options.chosen_broker(broker, fleet)) as project,
    ):
        result = result_of(project, job)
        where = project_option(project.root) + broker_option(broker, fleet)
        lines = verdict(result) if isinstance(result, ReviewResult) else report(result, where)
        out.say(lines, result.model_dump(mode="json"))
