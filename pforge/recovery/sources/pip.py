"""pip's settings: its files, its variables, and the options in requirements files."""

import configparser
import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import platformdirs

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files, read_declared
from pforge.recovery.sources.supply import PUBLIC, PackageSource, Supply, address

OPTION = re.compile(r"(?:^|\s)(-i|--index-url|--extra-index-url|--trusted-host|--no-index)[\s=]*['\"]?([^\s'\"]*)")
OLDER_NAMES = {"pypi-url": "index-url"}
SWITCHES = {"no-index": "--no-index", "pre": "--prerelease=allow", "require-hashes": "--require-hashes"}
LISTS = {"trusted-host": "--allow-insecure-host", "constraint": "--constraints", "uploaded-prior-to": "--exclude-newer"}
LISTS_WITH_COMMAS = {"only-binary": "--only-binary", "no-binary": "--no-binary"}


def configured(folder: Path, environment: Path) -> Supply:
    settings = _settings(environment)

    def addresses(key: str) -> list[str]:
        given = (address(os.path.expanduser(word), "pip's settings") for word in settings.get(key, "").split())
        return [url for url in given if key == "index-url" or _is_there(url, folder)]

    supply = Supply(list(map(PackageSource, [*addresses("extra-index-url"), *(addresses("index-url") or [PUBLIC])])))
    supply.links = addresses("find-links")
    supply.certificates += filter(os.path.exists, [os.path.expanduser(settings.get("cert", ""))])
    supply.options += [flag for key, flag in SWITCHES.items() if _is_on(settings.get(key, ""))]
    for key, flag in {**LISTS, **LISTS_WITH_COMMAS}.items():
        words = re.split(r"[\s,]+" if key in LISTS_WITH_COMMAS else r"\s+", settings.get(key, ""))
        supply.options += [f"{flag}={word}" for word in words if word]
    for key, names in {"proxy": ("HTTP_PROXY", "HTTPS_PROXY"), "client-cert": ("SSL_CLIENT_CERT",)}.items():
        supply.variables.update({name: os.path.expanduser(settings[key]) for name in names if key in settings})
    return supply


def add_requirement_files(supply: Supply, files: Files, folder: Path) -> None:
    """As in pip, a file's `--index-url` replaces the indexes that were set before it."""
    for path, line in read_declared(files).lines:
        supply.named += re.findall(r"(?<![\w+])https?://\S+", line)
        for name in re.findall(r"\$\{(\w+)\}", line):  # uv fills them in
            supply.variables.update({name: os.environ[name]} if name in os.environ else {})
        for option, value in OPTION.findall(line) if line.startswith("-") else ():
            if option == "--no-index":
                supply.options += [] if option in supply.options else [option]
            elif option == "--trusted-host":
                supply.trust(f"//{value}")
            elif option != "--extra-index-url":
                owners = [source for source in supply.sources if source.owns]
                supply.sources = [*owners, PackageSource(address(value, path))]
            elif _is_there(url := address(value, path), folder):
                supply.sources.insert(0, PackageSource(url))


def _settings(environment: Path) -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in _files(environment):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, ValueError):  # its message would quote a line, with any password in it
            raise PForgeError(f"pip's settings in {file} cannot be read.", "`pip config list` says more.") from None
        for section in filter(parser.has_section, sections):
            sections[section].update((_key(key), value) for key, value in parser.items(section))
    variables = {_key(name[4:]): value for name, value in os.environ.items() if name.startswith("PIP_")}
    return {key: value for layer in [*sections.values(), variables] for key, value in layer.items() if value}


def _files(environment: Path) -> list[Path]:
    """pip's configuration files. A later file overrides an earlier one."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    home = Path(os.path.expanduser("~"))
    system = [*map(Path, platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep)), Path("/etc")]
    usual = platformdirs.user_config_path("pip")
    user = [home / ".pip", home / ".config/pip" if sys.platform == "darwin" and not usual.is_dir() else usual]
    folders = [*system, *([] if os.path.exists(named) else user), environment]
    return [*(folder / "pip.conf" for folder in folders), *map(Path, filter(None, [named]))]


def _key(name: str) -> str:
    key = name.lower().replace("_", "-").removeprefix("--")
    return OLDER_NAMES.get(key, key)


def _is_on(value: str) -> bool:
    return value.lower() in ("1", "y", "yes", "t", "true", "on")


def _is_there(url: str, folder: Path) -> bool:
    """pip passes over a folder that is missing, and uv does not."""
    parts = urlsplit(url)
    return parts.scheme not in ("", "file") or (folder / unquote(parts.path)).exists()
