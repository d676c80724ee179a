"""Poetry's sources, their priorities, and the packages that are tied to one by `source` or by the lock."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs
from packaging.utils import canonicalize_name

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files, table, tables
from pforge.recovery.sources.supply import (
    EVERYTHING,
    PUBLIC,
    PackageSource,
    Supply,
    address,
    as_variable,
    settings_in,
    unknown_source,
    with_login,
)

RANKS = {"default": -1, "primary": 0, "secondary": 1, "supplemental": 1, "explicit": 1}
PUBLIC_NAME = "pypi"


def read(files: Files) -> Supply | None:
    poetry, supply = files.toml("pyproject.toml", "tool", "poetry"), Supply([])
    declared = {str(source.get("name", "")).lower(): source for source in tables(poetry.get("source"))}
    tied, supply.unlisted = _tied(poetry)
    if not (declared or tied or supply.unlisted or files.has("poetry.lock")):
        return None
    if not any(RANKS[_priority(source)] <= 0 for source in declared.values()):
        declared.setdefault(PUBLIC_NAME, {})
    for package, names in tied.items():
        for name in names - declared.keys():
            raise unknown_source(package, name, "pyproject.toml")
    owners = {**_locked(files, declared), **tied} if declared.keys() != {PUBLIC_NAME} else {}
    for name, source in declared.items():
        url = PUBLIC if name == PUBLIC_NAME and "url" not in source else _address(files, supply, source)
        owns = tuple(package for package, names in owners.items() if name in names)
        shuns = EVERYTHING if _priority(source) == "explicit" else ()
        flat = url.endswith((".htm", ".html"))
        supply.sources.append(PackageSource(url, owns, shuns, RANKS[_priority(source)], flat))
    return supply


def _priority(source: dict[str, Any]) -> str:
    older = next((word for word in ("default", "secondary") if source.get(word)), "primary")
    if (priority := str(source.get("priority", older)).lower()) not in RANKS:
        cause = f"The source {source.get('name')!r} in pyproject.toml has the priority {priority!r}."
        raise PForgeError(cause, "Poetry knows `primary`, `supplemental` and `explicit`.")
    return priority


def _tied(poetry: dict[str, Any]) -> tuple[dict[str, set[str]], set[str]]:
    """The sources that each dependency names, and the dependencies that come from a path or a URL instead."""
    tied, listed, unlisted = dict[str, set[str]](), set[str](), set[str]()
    for package, spec in _dependencies(poetry):
        (unlisted if spec.keys() & {"path", "git", "url", "file"} else listed).add(package)
        if "source" in spec:
            tied.setdefault(package, set()).add(str(spec["source"]).lower())
    return tied, unlisted - listed


def _dependencies(poetry: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    groups = [table(part, "dependencies") for part in [poetry, *table(poetry, "group").values()]]
    for group in [*groups, table(poetry, "dev-dependencies")]:
        for name, given in group.items():
            yield from ((canonicalize_name(name), spec) for spec in tables(given) or [{}])


def _locked(files: Files, declared: dict[str, Any]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for package in tables(files.toml("poetry.lock").get("package")):
        source = table(package, "source")
        name = str(source.get("reference", "")).lower() if source else PUBLIC_NAME
        if name in declared:
            found.setdefault(canonicalize_name(str(package.get("name"))), set()).add(name)
        elif source.get("type") == "legacy":
            raise unknown_source(str(package.get("name")), name, "poetry.lock")
    return found


def _address(files: Files, supply: Supply, source: dict[str, Any]) -> str:
    name, url = str(source.get("name")), address(source.get("url"), "[[tool.poetry.source]]")
    home = Path(os.environ.get("POETRY_CONFIG_DIR") or platformdirs.user_config_path("pypoetry"))
    stored = [settings_in(home / "config.toml"), settings_in(home / "auth.toml"), files.toml("poetry.toml")]

    def setting(section: str, key: str) -> object:
        written = [table(layer, section, name)[key] for layer in stored if key in table(layer, section, name)]
        return os.environ.get(as_variable(f"poetry_{section}_{name}_{key}"), written[-1] if written else None)

    if str(certificate := setting("certificates", "cert")).lower() == "false":
        supply.trust(url)
    elif certificate and str(certificate).lower() != "true":
        supply.certificates.append(str(certificate))
    if client_certificate := setting("certificates", "client-cert"):
        supply.variables["SSL_CLIENT_CERT"] = str(client_certificate)
    return with_login(url, setting("http-basic", "username"), setting("http-basic", "password"))
