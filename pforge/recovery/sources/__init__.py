"""Where a project's own tool would look for packages. Each tool has a module that reads its settings."""

from pathlib import Path

from pforge.recovery.declared_dependencies import Files
from pforge.recovery.sources import pdm, pip, pipenv, poetry, uv
from pforge.recovery.sources.supply import Supply


def read_supply(files: Files, folder: Path, environment: Path) -> Supply:
    """A project that shows no sign of another tool is pip's. Relative paths start at `folder`."""
    supplies = [found for read in (uv.read, poetry.read, pdm.read, pipenv.read) if (found := read(files))]
    if supplies:  # a project that has changed tools may still name its sources in the old tool's table
        supply = next((found for found in supplies if found.is_particular), supplies[0])
    else:
        supply = pip.configured(folder, environment)
    pip.add_requirement_files(supply, files, folder)
    uv.add_locked(supply, files, "pylock.toml")
    return supply
