"""Turns a project's package sources into uv's list of indexes. uv takes a package from the first that has its name."""

import os
from collections.abc import Callable
from typing import NamedTuple

from pforge.errors import PForgeError
from pforge.recovery.index_proxy import NameFilter
from pforge.recovery.sources.supply import EVERYTHING, PUBLIC, PackageSource, Supply, without_login

Route = Callable[[NameFilter, PackageSource | None], str]  # `IndexProxy.add`


class UvIndexes(NamedTuple):
    """The indexes that uv would use by itself."""

    public: str  # its built-in default
    default: str  # `public`, or the mirror that uv is set to use
    extra: list[str]


def ordered_sources(supply: Supply, known: UvIndexes) -> list[PackageSource]:
    """The sources in the order in which uv asks them, with a real URL in place of PUBLIC."""
    public = {PUBLIC, without_login(known.public), without_login(known.default)}
    sources = list(supply.sources)
    logins = {without_login(url): url for url in [known.default, *known.extra, *(source.url for source in sources)]}
    has_rivals = any(not source.shuns and without_login(source.url) not in public for source in sources)
    for url, names in supply.locked.items():
        loose = tuple(name for name in names if not any(source.is_owner(name) for source in supply.sources))
        if loose and (has_rivals or without_login(url) not in public):
            flat = any(source.flat for source in sources if without_login(source.url) == without_login(url))
            sources.append(PackageSource(logins.get(without_login(url), url), loose, EVERYTHING, flat=flat))
    sources.sort(key=lambda source: (source.rank, without_login(source.url) in public))
    default = supply.mirror or known.default
    stand_ins = (PUBLIC, known.public)
    return [source._replace(url=default) if source.url.rstrip("/") in stand_ins else source for source in sources]


def index_variables(sources: list[PackageSource], unlisted: set[str], known: UvIndexes, proxy: Route) -> dict[str, str]:
    """uv asks the owners of names, then a proxy that refuses those names, then the user's UV_INDEX, then the rest."""
    owners = [source for source in sources if source.owns]
    first = [proxy(source.is_owner, source) for source in owners if _is_remote(source)]
    if owners or unlisted:
        first.append(proxy(lambda name: name in unlisted or any(source.is_owner(name) for source in owners), None))
    known_to_uv = set(map(without_login, known.extra))
    general = [source for source in sources if source.shuns != EVERYTHING]
    general = [source for source in general[:-1] if without_login(source.url) not in known_to_uv] + general[-1:]
    if folder := next((source for source in general if source.shuns and not _is_remote(source)), None):
        cause = f"The source {folder.url} is a folder that excludes some packages, and uv cannot keep to that."
        raise PForgeError(cause, "Make the environment with the project's own tool.")
    *others, last = [
        proxy(source.serves, source) if source.shuns or (source.flat and _is_remote(source)) else source.url
        for source in general
        if _is_remote(source) or not source.flat
    ] or [proxy(lambda _name: False, None)]
    variables = {} if last == known.default else {"UV_DEFAULT_INDEX": last}
    if first or others:
        variables["UV_INDEX"] = " ".join([*first, *os.environ.get("UV_INDEX", "").split(), *others])
    if first:  # any other strategy asks every index for every name
        variables["UV_INDEX_STRATEGY"] = "first-index"
    return variables


def folders_of_links(sources: list[PackageSource]) -> list[str]:
    return [source.url for source in sources if source.flat and not _is_remote(source) and not source.shuns]


def _is_remote(source: PackageSource) -> bool:
    return source.url.startswith(("http:", "https:"))
