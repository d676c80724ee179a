"""`pforge proposals`: lists the pending patches."""

from pforge.cli import options


def proposals(
    folder: options.Folder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """List the patches that wait for your decision."""
    from pforge.api.jobs import fleet_trouble, list_jobs
    from pforge.cli.console import console
    from pforge.cli.listing import listing

    with console("proposals", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, cache_dir=cache_dir)
        trouble = fleet_trouble(project)
        found = [job for job in list_jobs(project, with_fleet=not trouble) if job.patch == "pending"]
        data = {"proposals": [job.model_dump(mode="json") for job in found], "note": trouble}
        out.say(listing(found, "No patch is waiting.", trouble), data)
