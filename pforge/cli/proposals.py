"""`pforge proposals`: lists the pending patches."""

from pforge.cli import options
from pforge.cli.console import Console, command


@command(*options.STORAGE, *options.OUTPUT)
def proposals(out: Console, folder: options.Folder = options.HERE) -> None:
    """List the patches that wait for your decision."""
    from pforge.api.jobs import fleet_trouble, list_jobs
    from pforge.cli.listing import listing

    project = out.open_project(folder)
    trouble = fleet_trouble(project)
    found = [job for job in list_jobs(project, with_fleet=not trouble) if job.patch == "pending"]
    data = {"proposals": [job.model_dump(mode="json") for job in found], "note": trouble}
    out.say(listing(found, "No patch is waiting.", trouble), data)
