"""PDM's sources, from the project and from the user's settings, with their patterns of names."""

import os
from pathlib import Path
from typing import Any

import platformdirs

from pforge.recovery.declared_dependencies import Files, table, tables
from pforge.recovery.sources.supply import PUBLIC, PackageSource, Supply, address, settings_in, with_login

PUBLIC_NAME = "pypi"


def read(files: Files) -> Supply | None:
    pdm = files.toml("pyproject.toml", "tool", "pdm")
    declared = {str(source.get("name")): source for source in tables(pdm.get("source"))}
    if not (declared or files.has("pdm.lock") or files.has("pdm.toml")):
        return None
    stored, is_ignored = _stored(files)
    if not is_ignored:
        declared = {**({} if PUBLIC_NAME in declared else {PUBLIC_NAME: {}}), **declared}
        declared.update({name: {} for name in stored if name not in declared})
    in_order, supply = table(pdm, "resolution").get("respect-source-order"), Supply([])
    for name in declared if in_order else sorted(declared, key=PUBLIC_NAME.__eq__):
        source = {**stored.get(name, {}), **declared[name]}
        if not (source.get("url") or declared[name] or name == PUBLIC_NAME):
            continue  # the login for another project's source
        url = PUBLIC if name == PUBLIC_NAME and not source.get("url") else _address(supply, source)
        owns, shuns = (tuple(map(str, source.get(key, ()))) for key in ("include_packages", "exclude_packages"))
        rank = len(supply.sources) if in_order else 0
        supply.sources.append(PackageSource(url, owns, shuns, rank, source.get("type") == "find_links"))
    return supply


def _stored(files: Files) -> tuple[dict[str, dict[str, Any]], bool]:
    """What `pdm config` has, by source, and whether sources that only it names are left out."""
    user_file = Path(os.environ.get("PDM_CONFIG_FILE") or platformdirs.user_config_path("pdm") / "config.toml")
    layers = [settings_in(file, "pypi") for file in (platformdirs.site_config_path("pdm") / "config.toml", user_file)]
    given = {key: os.environ.get(f"PDM_PYPI_{key.upper()}") for key in ("url", "username", "password", "verify_ssl")}
    stored: dict[str, dict[str, Any]] = {PUBLIC_NAME: {}}
    for layer in [*layers, files.toml("pdm.toml", "pypi"), {key: value for key, value in given.items() if value}]:
        for key, value in layer.items():
            name, entries = (key, value) if isinstance(value, dict) else (PUBLIC_NAME, {key: value})
            stored.setdefault(name, {}).update(entries)
    return stored, _is_on(os.environ.get("PDM_IGNORE_STORED_INDEX", stored[PUBLIC_NAME].get("ignore_stored_index")))


def _address(supply: Supply, source: dict[str, Any]) -> str:
    given = source.get("url")
    url = address(given and str(given).replace("file:///${PROJECT_ROOT}", "."), "PDM's settings")
    if not _is_on(source.get("verify_ssl", True)):
        supply.trust(url)
    supply.certificates += filter(None, [source.get("ca_certs")])
    return with_login(url, source.get("username"), source.get("password"))


def _is_on(value: object) -> bool:
    return bool(value) and str(value).lower() not in ("false", "no", "0")
