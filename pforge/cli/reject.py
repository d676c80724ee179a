from pforge.cli import options


def reject(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Take a patch out of the inbox."""
    from pforge.api.history import proposal, take_note
    from pforge.api.project import Project
    from pforge.cli.console import console
    from pforge.reflector.events import resolved
    from pforge.reflector.report import labelled

    with (
        console("reject", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}, broker=options.chosen_broker(broker, fleet)) as project,
    ):
        result = proposal(project, job)
        project.ledger.reject(result.job, result.files)
        take_note(project, result.job, "rejected")
        out.bus.publish(event := resolved(result.job, "rejected"))
        out.say(labelled("Rejected", f"{result.job[:8]}; no file has changed"), event.data)
