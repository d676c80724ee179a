"""uv's sources and indexes. uv applies them itself only in the project's folder, to what pyproject.toml lists."""

import os
import posixpath
from typing import Any

from packaging.utils import canonicalize_name

from pforge.recovery.declared_dependencies import Files, read_needs, table
from pforge.recovery.sources.supply import EVERYTHING, PUBLIC, Source, Supply, address, as_variable, tables, with_login
from pforge.recovery.workspace import workspace_of

INDEX_KEYS = {"index", "index-url", "extra-index-url", "no-index", "find-links"}


def read(files: Files) -> Supply | None:
    top = workspace_of(files)
    own, shared = (files.toml(posixpath.join(folder, "pyproject.toml"), "tool", "uv") for folder in ("", top))
    settings, lock = files.toml(posixpath.join(top, "uv.toml")) or shared, posixpath.join(top, "uv.lock")
    if not (top or files.has(lock) or own.keys() & {"sources", "workspace"} or settings.keys() & INDEX_KEYS):
        return None
    supply, needs = Supply(_general(settings)), read_needs(files)
    named = {one.get("name"): one for part in (shared, own) for one in tables(part.get("index"))}
    sources = {canonicalize_name(name): one for part in (shared, own) for name, one in table(part, "sources").items()}
    addressed = [*named.values(), *(one for given in sources.values() for one in tables(given))]
    supply.named = [str(one["url"]) for one in addressed if "url" in one]
    if files.root and str(os.environ.get("UV_INDEX_STRATEGY") or settings.get("index-strategy")).startswith("unsafe"):
        return supply  # uv is told to ask every index for every name, so no name can be kept to one
    for package in sorted({one.name for one in [*needs.wanted, *needs.others]} & sources.keys()):
        for one in (one for one in tables(sources[canonicalize_name(package)]) if _always_holds(one)):
            if index := named.get(str(one.get("index"))):
                supply.sources.append(_source(index)._replace(owns=(package,), shuns=EVERYTHING))
            else:
                supply.unlisted.add(package)
    add_locked(supply, files, lock)
    return supply


def add_locked(supply: Supply, files: Files, path: str) -> None:
    """A package stays with the index that it was locked from, also where that was set only for whoever locked it."""
    whole = files.toml(path)
    for package in tables(whole.get("package") or whole.get("packages")):
        name, source = canonicalize_name(str(package.get("name"))), table(package, "source")
        url = str(source.get("registry") or package.get("index") or "")
        if url.startswith(("http:", "https:")):
            supply.locked.setdefault(address(url, path), []).append(name)
        elif not url and source and "." not in source.values():
            supply.unlisted.add(name)


def _general(settings: dict[str, Any]) -> list[Source]:
    indexes = tables(settings.get("index"))
    extra = [{"url": url} for url in settings.get("extra-index-url", [])]
    defaults = [one for one in indexes if one.get("default")] or [{"url": settings.get("index-url")}]
    if not defaults[0].get("url") or os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
        defaults = []
    first = [_source(one) for one in [*indexes, *extra] if not (one.get("default") or one.get("explicit"))]
    last = _source(defaults[0]) if defaults else Source(PUBLIC)
    return [one._replace(rank=rank) for rank, one in enumerate([*first, last], -len(first))]


def _source(index: dict[str, Any]) -> Source:
    login = (os.environ.get(as_variable(f"uv_index_{index.get('name')}_{key}")) for key in ("username", "password"))
    return Source(with_login(address(index.get("url"), "uv's settings"), *login), flat=index.get("format") == "flat")


def _always_holds(source: dict[str, Any]) -> bool:
    return not source.keys() & {"marker", "extra", "group"}
