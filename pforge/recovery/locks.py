"""The versions that a project's lock file names, and whether it still fits what the project declares."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from pforge.recovery.declared_dependencies import Files, Need, table

COMMANDS = {
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock",
    "pylock.toml": "pip lock",
    "Pipfile.lock": "pipenv lock",
}


class Lock(NamedTuple):
    path: str
    versions: dict[str, list[str]]  # a lock for several platforms may have more than one
    from_index: set[str]

    def unmet(self, needs: Iterable[Need]) -> list[Need]:
        """Requirements files are not what such a lock is made from."""

        def is_met(need: Need) -> bool:
            versions = self.versions.get(need.name, [])
            return any(not one or need.requirement.specifier.contains(one, prereleases=True) for one in versions)

        made_from = "Pipfile" if self.path == "Pipfile.lock" else "pyproject.toml"
        return [need for need in needs if need.source == made_from and not is_met(need)]

    def pins(self, but: Iterable[str] = ()) -> list[str]:
        names = sorted(self.from_index.difference(but))
        return [f"{name}=={self.versions[name][0]}" for name in names if len(self.versions[name]) == 1]


def read_lock(files: Files) -> Lock | None:
    for path in filter(files.has, COMMANDS):
        lock = Lock(path, {}, set())
        for package in _packages(files, path):
            name, version = canonicalize_name(str(package.get("name"))), str(package.get("version", ""))
            lock.versions.setdefault(name, []).append(version)
            lock.from_index.update([name] if version and _is_from_index(package) else [])
        return lock
    return None


def _packages(files: Files, path: str) -> list[dict[str, Any]]:
    if path != "Pipfile.lock":
        whole = files.toml(path)
        return list(map(table, whole.get("package") or whole.get("packages") or []))
    entries = {**table(files.json(path), "develop"), **table(files.json(path), "default")}
    versions = {name: str(table(one).get("version", "")).lstrip("=") for name, one in entries.items()}
    return [{**table(one), "name": name, "version": versions[name]} for name, one in entries.items()]


def _is_from_index(package: dict[str, Any]) -> bool:
    source = table(package, "source")
    if source:
        return "registry" in source or source.get("type") == "legacy"
    return not package.keys() & {"vcs", "directory", "archive", "git", "path", "url"}
