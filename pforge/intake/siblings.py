"""Recognizes a member of a workspace whose tests run the code of its siblings, so that a job may mend those too."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse

from pforge.errors import PForgeError
from pforge.recovery.interpreter import USUAL_NAMES
from pforge.settings import read_pyproject


def workspace_around(member: Path, above: list[Path]) -> Path | None:
    """The nearest folder above whose environment has, as an editable install, a sibling that the member depends on.

    A member with its own environment, settings or earlier jobs stays a project by itself.
    """
    if any((member / name).is_dir() for name in (".pforge", *USUAL_NAMES)):
        return None
    for folder in above:
        environment = folder / (os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv")
        editable = {name: path for name, path in _editable(environment) if path != member}
        siblings = {name for name, path in editable.items() if path.is_relative_to(folder)}
        if siblings and (folder / "pyproject.toml").is_file():
            return folder if siblings & _dependencies(member) else None
    return None


def _editable(environment: Path) -> Iterator[tuple[str, Path]]:
    for file in environment.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            origin = json.loads(file.read_bytes())
            if origin["dir_info"]["editable"]:
                name = re.sub(r"[_.]+", "-", file.parent.name.partition("-")[0]).lower()
                yield name, Path(unquote(urlparse(origin["url"]).path)).resolve()


def _dependencies(member: Path) -> set[str]:
    from pforge.recovery.declared_dependencies import Files, read_declared, table

    with contextlib.suppress(PForgeError):  # the job says what cannot be read
        tools = table(read_pyproject(member / "pyproject.toml"), "tool")
        by_path = {re.sub(r"[_.]+", "-", name).lower() for name in table(tools, "poetry", "dependencies")}
        if "pforge" not in tools:
            return by_path | {need.name for need in read_declared(Files.under(member)).wanted}
    return set()
