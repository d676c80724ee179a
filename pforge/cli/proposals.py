"""`pforge proposals`: lists the pending patches."""

from pforge.cli import options
from pforge.cli.console import Console, command


@command(*options.STORAGE, *options.OUTPUT)
def proposals(out: Console, folder: options.Folder = options.HERE) -> None:
    """List the patches that wait for your decision."""
    from pforge.cli.listing import print_jobs

    print_jobs(out, folder, "proposals", "No patch is waiting.", only_pending=True)
