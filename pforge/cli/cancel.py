"""`pforge cancel`: stops a running job."""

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
    from pforge.cli.console import console
    from pforge.reflector.layout import labelled

    with console("cancel", output_format, color, output_file) as out:
        job, was_open = remote.cancel(out.open_project(folder, broker, fleet, cache_dir=cache_dir), job)
        lines = labelled("Cancelled", job[:8]) if was_open else labelled("Too late", f"{job[:8]} has already finished")
        out.say(lines, {"job": job, "state": "cancelled" if was_open else "finished"})
