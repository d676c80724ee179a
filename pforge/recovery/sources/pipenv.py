"""A Pipfile's sources. The first serves every package, and the others only those that name them."""

import os

from packaging.utils import canonicalize_name

from pforge.recovery.declared_dependencies import Files, table, tables
from pforge.recovery.sources.supply import EVERYTHING, PUBLIC, PackageSource, Supply, address, unknown_source


def read(files: Files) -> Supply | None:
    if not files.has("Pipfile"):
        return None
    pipfile, supply = files.toml("Pipfile"), Supply([])
    declared = {str(source.get("name")): source for source in tables(pipfile.get("source"))}
    owners: dict[str, str] = {}
    for where, whole in (("Pipfile.lock", files.json("Pipfile.lock")), ("Pipfile", pipfile)):
        for group in (table(whole, key) for key in whole if key not in ("_meta", "pipenv", "requires", "scripts")):
            for package, spec in ((canonicalize_name(name), table(given)) for name, given in group.items()):
                supply.unlisted.update([package] if spec.keys() & {"path", "git", "file"} else [])
                if "index" in spec and declared:
                    if str(spec["index"]) not in declared:
                        raise unknown_source(package, spec["index"], where)
                    owners[package] = str(spec["index"])
    for name, source in declared.items():
        url = address(source.get("url"), "Pipfile")
        if source.get("verify_ssl") is False:
            supply.trust(url)
        owns = tuple(package for package, owner in owners.items() if owner == name and len(declared) > 1)
        supply.sources.append(PackageSource(url, owns, EVERYTHING if supply.sources else ()))
    supply.sources = supply.sources or [PackageSource(PUBLIC)]
    supply.mirror = os.environ.get("PIPENV_PYPI_MIRROR", "")
    return supply
