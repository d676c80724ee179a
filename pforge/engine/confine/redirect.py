"""Maps every way of importing the project (a path entry, an editable finder, an installed copy) to the snapshot."""

from __future__ import annotations

import csv
import glob
import importlib.util
import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from urllib.parse import unquote, urlparse

from ..config import Config, within


def relocate(config: Config, path: str) -> str:
    """Map a path in the user's tree to the same path in the snapshot. Any other path is returned as it is."""
    if config.root == config.origin or not os.path.isabs(path) or not within(os.path.realpath(path), config.origin):
        return path
    relative = os.path.relpath(os.path.realpath(path), config.origin)
    if any(within(relative, folder) for folder in config.linked):
        return path
    return os.path.normpath(os.path.join(config.root, relative))


class SnapshotFinder:
    def __init__(self, config: Config, copies: dict[str, str]) -> None:
        self._config = config
        self.copies = copies  # a top-level name -> the project's file that the installed one was built from

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._config.root == self._config.origin and name not in self.copies:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, found), None)
        if spec is None:
            return None
        folders = list(spec.submodule_search_locations or [])
        moved = [relocate(self._config, folder) for folder in folders]
        if not spec.has_location or not spec.origin:
            if moved != folders:
                spec.submodule_search_locations = moved
            return spec
        origin = relocate(self._config, spec.origin)
        if name in self.copies:  # the installed folder stays behind the source, for what the build generated
            origin = os.path.join(self._config.root, self.copies[name])
            moved = folders and list(dict.fromkeys([os.path.dirname(origin), *moved]))
        if origin == spec.origin:
            return spec
        return importlib.util.spec_from_file_location(name, origin, submodule_search_locations=moved or None)


def install(config: Config, copies: dict[str, str]) -> SnapshotFinder:
    sys.path[:] = [relocate(config, entry) for entry in sys.path]
    finder = SnapshotFinder(config, copies)
    sys.meta_path.insert(0, finder)
    return finder


def installed_copies(config: Config, files: Iterable[str]) -> dict[str, str]:
    sources = sorted((path for path in files if path.endswith(".py")), key=lambda path: (path.count("/"), path))
    copies = {}
    for entry in sys.path:
        for info in glob.glob(os.path.join(glob.escape(entry), "*.dist-info")):
            for installed in _top_level_modules(info) if _built_from(config, info) else []:
                matches = (path for path in sources if f"/{path}".endswith(f"/{installed}"))
                if source := next((path for path in matches if not path.startswith("build/")), None):
                    copies[installed.partition("/")[0].removesuffix(".py")] = source
    return copies


def _built_from(config: Config, info: str) -> bool:
    if os.path.basename(info).partition("-")[0].lower() == re.sub(r"[-_.]+", "_", config.name).lower():
        return True
    try:
        with open(os.path.join(info, "direct_url.json"), "rb") as file:
            url = urlparse(json.load(file)["url"])
    except (OSError, ValueError, KeyError):
        return False
    return url.scheme == "file" and os.path.realpath(unquote(url.path)) == config.origin


def _top_level_modules(info: str) -> list[str]:
    try:
        with open(os.path.join(info, "RECORD"), encoding="utf-8", newline="") as record:
            return [row[0] for row in csv.reader(record) if row and re.fullmatch(r"\w+(/__init__)?\.py", row[0])]
    except OSError:
        return []
