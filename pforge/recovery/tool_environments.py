"""Where PDM, Pipenv, Poetry and Hatch keep a project's environment. None of them is run, since each loads plugins."""

import base64
import glob
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path


def of(root: Path) -> Iterator[Path]:
    """Of one tool's environments, the last to be changed comes first."""
    data, cache = _folder("XDG_DATA_HOME", "~/.local/share"), _folder("XDG_CACHE_HOME", "~/.cache")
    if (chosen := root / ".pdm-python").is_file():
        yield (root / os.fsdecode(chosen.read_bytes().strip())).parent.parent
    marks = _folder("WORKON_HOME", data / "virtualenvs").glob("*/.project")
    yield from (mark.parent for mark in marks if mark.read_bytes().strip() == os.fsencode(root))
    # Poetry and Hatch both name a folder by the start of a hash of the project's path.
    key = glob.escape(base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(root)).digest()).decode()[:8])
    poetry = _folder("POETRY_VIRTUALENVS_PATH", _folder("POETRY_CACHE_DIR", cache / "pypoetry") / "virtualenvs")
    hatch = _folder("HATCH_DATA_DIR", data / "hatch") / "env/virtual"
    for found in (poetry.glob(f"*-{key}-py*"), hatch.glob(f"*/{key}/*")):
        with_pytest = (folder for folder in found if (folder / "bin/pytest").exists())
        yield from sorted(with_pytest, key=lambda folder: -folder.stat().st_mtime)


def _folder(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
