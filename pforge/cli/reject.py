"""`pforge reject`: turns a proposed patch down."""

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
    from pforge.api import inbox
    from pforge.cli.console import console
    from pforge.reflector.layout import labelled

    with console("reject", output_format, color, output_file) as out:
        job = inbox.reject(out.open_project(folder, broker, fleet, cache_dir=cache_dir), out.bus, job)
        out.say(labelled("Rejected", f"{job[:8]}; no file has changed"), {"job": job, "state": "rejected"})
