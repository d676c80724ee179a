"""Turns a project's sources into uv's list of indexes. uv takes a package from the first that has its name."""

import os
from collections.abc import Callable
from typing import NamedTuple

from pforge.errors import PForgeError
from pforge.recovery.gate import Rule
from pforge.recovery.sources.supply import EVERYTHING, PUBLIC, Source, Supply, without_login


class Known(NamedTuple):
    """The indexes that uv would use by itself."""

    public: str  # its built-in default
    default: str  # the same, or what stands in for it
    extra: list[str]


def settled(supply: Supply, known: Known) -> list[Source]:
    """With real addresses, in the order in which they are asked."""
    public = {PUBLIC, without_login(known.public), without_login(known.default)}
    sources = list(supply.sources)
    logins = {without_login(url): url for url in [known.default, *known.extra, *(one.url for one in sources)]}
    has_rivals = any(not one.shuns and without_login(one.url) not in public for one in sources)
    for url, names in supply.locked.items():
        loose = tuple(name for name in names if not any(one.is_owner(name) for one in supply.sources))
        if loose and (has_rivals or without_login(url) not in public):
            flat = any(one.flat for one in sources if without_login(one.url) == without_login(url))
            sources.append(Source(logins.get(without_login(url), url), loose, EVERYTHING, flat=flat))
    sources.sort(key=lambda one: (one.rank, without_login(one.url) in public))
    default = supply.mirror or known.default
    return [one._replace(url=default) if one.url.rstrip("/") in (PUBLIC, known.public) else one for one in sources]


def index_variables(
    sources: list[Source], unlisted: set[str], known: Known, gate: Callable[[Rule, Source | None], str]
) -> dict[str, str]:
    """Owners come first, then a refusal of all that they own, then the user's UV_INDEX, then the other sources."""
    owners = [one for one in sources if one.owns]
    first = [gate(one.is_owner, one) for one in owners if _is_remote(one)]
    if owners or unlisted:
        first.append(gate(lambda name: name in unlisted or any(one.is_owner(name) for one in owners), None))
    known_to_uv = set(map(without_login, known.extra))
    general = [one for one in sources if one.shuns != EVERYTHING]
    general = [one for one in general[:-1] if without_login(one.url) not in known_to_uv] + general[-1:]
    for one in (one for one in general if one.shuns and not _is_remote(one)):
        cause = f"The source {one.url} is a folder that excludes some packages, and uv cannot keep to that."
        raise PForgeError(cause, "Make the environment with the project's own tool.")
    *others, last = [
        gate(one.serves, one) if one.shuns or (one.flat and _is_remote(one)) else one.url
        for one in general
        if _is_remote(one) or not one.flat
    ] or [gate(lambda _name: False, None)]
    variables = {} if last == known.default else {"UV_DEFAULT_INDEX": last}
    if first or others:
        variables["UV_INDEX"] = " ".join([*first, *os.environ.get("UV_INDEX", "").split(), *others])
    if first:  # any other strategy asks every index for every name
        variables["UV_INDEX_STRATEGY"] = "first-index"
    return variables


def folders_of_links(sources: list[Source]) -> list[str]:
    return [one.url for one in sources if one.flat and not _is_remote(one) and not one.shuns]


def _is_remote(source: Source) -> bool:
    return source.url.startswith(("http:", "https:"))
