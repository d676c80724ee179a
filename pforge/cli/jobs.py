"""`pforge jobs`: lists past and running jobs."""

from pforge.cli import options
from pforge.cli.console import Console, command


@command(*options.STORAGE, *options.OUTPUT)
def jobs(out: Console, folder: options.Folder = options.HERE) -> None:
    """List the project's jobs, newest first."""
    from pforge.api.jobs import fleet_trouble, list_jobs
    from pforge.cli.listing import listing

    project = out.open_project(folder)
    trouble = fleet_trouble(project)
    found = list_jobs(project, with_fleet=not trouble)
    data = {"jobs": [job.model_dump(mode="json") for job in found], "note": trouble}
    out.say(listing(found, "No jobs yet. `pforge fix` starts one.", trouble), data)
