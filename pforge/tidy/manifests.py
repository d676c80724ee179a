"""Reads from a project's settings who may use its code: whether it is packaged, and what its linter excuses."""

import re
import tomllib
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

Read = Callable[[str], bytes]
LINTERS = ("pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", "tox.ini", ".flake8")
EXCUSE = re.compile(r"""([\w./*-]*(?:\.py|\*))["']?\s*(?::[ \w,]*|=\s*\[[^\]]*)\b(?:F401|F4|F|ALL)\b""")


def table_at(data: bytes, *keys: str) -> dict[str, Any]:
    """A nested table of a TOML file. Empty if there is none, or the file is not TOML."""
    try:
        table: Any = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError:
        return {}
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def library_folders(files: Sequence[str], read: Read) -> list[str]:
    """The beginnings of the paths that are packaged for others to install. The rest is an application."""
    folders = set()
    for path in files:
        name = PurePosixPath(path).name
        folder = path.removesuffix(name)
        if (
            name in ("setup.py", "PKG-INFO")
            or (name == "setup.cfg" and b"[metadata]" in read(path))
            or (name == "pyproject.toml" and _is_packaged(read(path), folder, files))
        ):
            folders.add(folder)
    return sorted(folders)


def excused_files(files: Sequence[str], read: Read) -> list[str]:
    """Globs of the files in which the linter is told to allow unused imports."""
    texts = (read(path).decode(errors="replace") for path in LINTERS if path in files)
    return sorted({pattern.removeprefix("./") for text in texts for pattern in EXCUSE.findall(text)})


def _is_packaged(data: bytes, folder: str, files: Sequence[str]) -> bool:
    poetry = table_at(data, "tool", "poetry")
    if table_at(data, "tool", "uv").get("package") is False or poetry.get("package-mode") is False:
        return False
    if poetry or table_at(data, "build-system"):
        return True
    # Without a build system, pip still installs the package that has the project's name, or those in `src`.
    if not (name := table_at(data, "project").get("name")):
        return False
    module = re.sub(r"[-.]", "_", str(name)).lower()
    homes = (f"{folder}src/", f"{folder}{module}/", f"{folder}{module}.py")
    return any(path.lower().startswith(homes) for path in files)
