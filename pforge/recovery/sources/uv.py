"""uv's sources and indexes. uv applies them itself only in the project's folder, to what pyproject.toml lists."""

import os
import posixpath
from typing import Any

from packaging.utils import canonicalize_name

from pforge.recovery.declared_dependencies import Files, read_declared, table, tables
from pforge.recovery.neighbours import workspace_of
from pforge.recovery.sources.supply import EVERYTHING, PUBLIC, PackageSource, Supply, address, as_variable, with_login

INDEX_KEYS = {"index", "index-url", "extra-index-url", "no-index", "find-links"}


def read(files: Files) -> Supply | None:
    top = workspace_of(files)
    member, shared = (files.toml(posixpath.join(folder, "pyproject.toml"), "tool", "uv") for folder in ("", top))
    settings, lock = files.toml(posixpath.join(top, "uv.toml")) or shared, posixpath.join(top, "uv.lock")
    if not (top or files.has(lock) or member.keys() & {"sources", "workspace"} or settings.keys() & INDEX_KEYS):
        return None
    supply, declared = Supply(_general(settings)), read_declared(files)
    named = {index.get("name"): index for part in (shared, member) for index in tables(part.get("index"))}
    entries = [*table(shared, "sources").items(), *table(member, "sources").items()]
    sources = {canonicalize_name(name): given for name, given in entries}
    addressed = [*named.values(), *(source for given in sources.values() for source in tables(given))]
    supply.named = [str(entry["url"]) for entry in addressed if "url" in entry]
    if files.root and str(os.environ.get("UV_INDEX_STRATEGY") or settings.get("index-strategy")).startswith("unsafe"):
        return supply  # uv is told to ask every index for every name, so no name can be kept to one
    for package in sorted({need.name for need in [*declared.wanted, *declared.others]} & sources.keys()):
        for source in filter(_always_holds, tables(sources[canonicalize_name(package)])):
            if index := named.get(str(source.get("index"))):
                supply.sources.append(_source(index)._replace(owns=(package,), shuns=EVERYTHING))
            else:
                supply.unlisted.add(package)
    add_locked(supply, files, lock)
    return supply


def add_locked(supply: Supply, files: Files, path: str) -> None:
    """Ties each locked package to the index that it was locked from, even if the settings no longer name that index."""
    whole = files.toml(path)
    for package in tables(whole.get("package") or whole.get("packages")):
        name, source = canonicalize_name(str(package.get("name"))), table(package, "source")
        url = str(source.get("registry") or package.get("index") or "")
        if url.startswith(("http:", "https:")):
            supply.locked.setdefault(address(url, path), []).append(name)
        elif not url and source and "." not in source.values():
            supply.unlisted.add(name)


def _general(settings: dict[str, Any]) -> list[PackageSource]:
    indexes = tables(settings.get("index"))
    extra = [{"url": url} for url in settings.get("extra-index-url", [])]
    defaults = [index for index in indexes if index.get("default")] or [{"url": settings.get("index-url")}]
    if not defaults[0].get("url") or os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
        defaults = []
    first = [_source(index) for index in [*indexes, *extra] if not (index.get("default") or index.get("explicit"))]
    last = _source(defaults[0]) if defaults else PackageSource(PUBLIC)
    return [source._replace(rank=rank) for rank, source in enumerate([*first, last], -len(first))]


def _source(index: dict[str, Any]) -> PackageSource:
    login = (os.environ.get(as_variable(f"uv_index_{index.get('name')}_{key}")) for key in ("username", "password"))
    url = with_login(address(index.get("url"), "uv's settings"), *login)
    return PackageSource(url, flat=index.get("format") == "flat")


def _always_holds(source: dict[str, Any]) -> bool:
    return not source.keys() & {"marker", "extra", "group"}
