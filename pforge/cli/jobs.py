"""`pforge jobs`: lists past and running jobs."""

from pforge.cli import options


def jobs(
    folder: options.Folder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """List the project's jobs, newest first."""
    from pforge.api.jobs import fleet_trouble, list_jobs
    from pforge.cli.console import console
    from pforge.cli.listing import listing

    with console("jobs", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, cache_dir=cache_dir)
        trouble = fleet_trouble(project)
        found = list_jobs(project, with_fleet=not trouble)
        data = {"jobs": [job.model_dump(mode="json") for job in found], "note": trouble}
        out.say(listing(found, "No jobs yet. `pforge fix` starts one.", trouble), data)
