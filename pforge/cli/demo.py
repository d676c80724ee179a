"""`pforge demo`: repairs a copy of the bundled example."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pforge.cli import options
from pforge.cli.console import Console, command, project_option
from pforge.errors import PForgeError

EXAMPLE = Path(__file__).parent.parent / "examples" / "bookshop"


@command(*options.OUTPUT)
def demo(
    out: Console,
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A new folder. By default, a temporary one.")
    ] = None,
) -> None:
    """Copy a broken example to a new folder, and mend it there."""
    from pforge.api.project import Project
    from pforge.api.repair import repair
    from pforge.reflector.report import report

    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PForgeError(f"{folder} is already in use.", "Name a new folder, or none.")
    folder = folder or Path(tempfile.mkdtemp(prefix="pforge-demo-"))
    junk = shutil.ignore_patterns("__pycache__", ".*")
    shutil.copytree(EXAMPLE, folder, copy_function=shutil.copyfile, ignore=junk, dirs_exist_ok=True)
    with Project(folder, {"python": sys.executable}) as project:
        result = repair(project, out.bus, apply=True)
    opening = [[(f"  A bookshop's checkout, with a slip in it, is now in {project.root}", "dim")], []]
    out.say([*opening, *report(result, project_option(project))], result, result.exit_code)
