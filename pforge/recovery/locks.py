"""Reads a project's lock file: the versions that it pins, and whether it still fits what the project declares."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from pforge.recovery.declared_dependencies import Dependency, Files, table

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

    def unmet(self, dependencies: Iterable[Dependency]) -> list[Dependency]:
        """The dependencies that the lock lacks. Only those count that are declared in the file that it is made from."""

        def is_met(dependency: Dependency) -> bool:
            versions, allowed = self.versions.get(dependency.name, []), dependency.requirement.specifier
            return any(not version or allowed.contains(version, prereleases=True) for version in versions)

        made_from = "Pipfile" if self.path == "Pipfile.lock" else "pyproject.toml"
        return [dependency for dependency in dependencies if dependency.source == made_from and not is_met(dependency)]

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
    whole = files.json(path)
    entries = {**table(whole, "develop"), **table(whole, "default")}
    versions = {name: str(table(entry).get("version", "")).lstrip("=") for name, entry in entries.items()}
    return [{**table(entry), "name": name, "version": versions[name]} for name, entry in entries.items()]


def _is_from_index(package: dict[str, Any]) -> bool:
    if source := table(package, "source"):
        return "registry" in source or source.get("type") == "legacy"
    return not package.keys() & {"vcs", "directory", "archive", "git", "path", "url"}
