"""`pforge jobs`: lists past and running jobs."""

from pforge.cli import options
from pforge.cli.console import Console, command


@command(*options.STORAGE, *options.OUTPUT)
def jobs(out: Console, folder: options.Folder = options.HERE) -> None:
    """List the project's jobs, newest first."""
    from pforge.cli.listing import print_jobs

    print_jobs(out, folder, "jobs", "No jobs yet. `pforge fix` starts one.")
