from pforge.cli import options


def cancel(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Stop a job, in this project or on the fleet."""
    from pforge.api import remote
    from pforge.api.project import Project
    from pforge.cli.console import console
    from pforge.reflector.report import labelled

    with (
        console("cancel", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}, broker=options.chosen_broker(broker, fleet)) as project,
    ):
        job, was_open = remote.cancel(project, job)
        said = labelled("Cancelled", job[:8]) if was_open else labelled("Too late", f"{job[:8]} has already finished")
        out.say(said, {"job": job, "state": "cancelled" if was_open else "finished"})
