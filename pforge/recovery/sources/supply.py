"""A project's package sources, and which packages each may serve, in a form that is the same for every tool."""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files, table

PUBLIC = ""  # as a source's address: the public index, or the mirror that uv is set to use for it
VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


class PackageSource(NamedTuple):
    url: str  # with its user and password
    owns: tuple[str, ...] = ()  # patterns of the names that only this source, and other owners, may serve
    shuns: tuple[str, ...] = ()  # patterns of the names that it must not be asked for, unless it owns them
    rank: int = 0  # a lower one is asked first. Among equals the public index comes last
    flat: bool = False  # one page of links for all packages

    def is_owner(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.owns)

    def serves(self, name: str) -> bool:
        return not any(fnmatchcase(name, pattern) for pattern in self.shuns)


EVERYTHING = ("*",)


@dataclass
class Supply:
    """Where a project's packages come from, and how uv is to reach them."""

    sources: list[PackageSource] = field(default_factory=lambda: [PackageSource(PUBLIC)])
    unlisted: set[str] = field(default_factory=set)  # names that come from a folder or an address, and from no index
    locked: dict[str, list[str]] = field(default_factory=dict)  # names, by the index that a lock has them from
    links: list[str] = field(default_factory=list)  # pages and folders of files, as for --find-links
    named: list[str] = field(default_factory=list)  # addresses that uv finds by itself, and may need a login for
    mirror: str = ""  # the tool's own stand-in for the public index
    certificates: list[str] = field(default_factory=list)  # files of authorities that vouch for an index
    options: list[str] = field(default_factory=list)  # for `uv pip install`
    variables: dict[str, str] = field(default_factory=dict)  # for uv

    @property
    def is_particular(self) -> bool:
        return self.sources != [PackageSource(PUBLIC)] or bool(self.unlisted or self.locked)

    def without_logins(self) -> list[object]:
        """What decides which packages an install gets, for telling one environment from another."""
        return [[source._replace(url=without_login(source.url)) for source in self.sources], self.locked]

    def trust(self, url: str) -> None:
        """The user has turned off the check of this host's certificate."""
        if url:
            self.options.append(f"--allow-insecure-host={urlsplit(url).netloc.rpartition('@')[2]}")


def address(given: object, where: str) -> str:
    """A source's URL, with the variables in it filled in."""

    def value(found: re.Match[str]) -> str:
        if found[1] and found[1] not in os.environ:
            raise PForgeError(f"An address in {where} needs the variable {found[1]}, which is not set.", "Set it.")
        return os.environ.get(found[1] or found[2], found[0])

    try:
        url = VARIABLE.sub(value, given).strip() if isinstance(given, str) else ""
        if url and urlsplit(url).port != 0:
            return url.replace(" ", "%20")
    except ValueError:
        pass
    raise PForgeError(f"A source in {where} has no valid address.", "Give it a URL, as in `https://HOST/simple`.")


def with_login(url: str, user: object, password: object) -> str:
    parts = urlsplit(url)
    if not (user or password) or not parts.netloc or parts.password:
        return url
    login = ":".join(quote(str(part or ""), safe="") for part in (user or parts.username, password))
    return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()


def without_login(url: str) -> str:
    """The form in which two addresses are compared."""
    return re.sub(r"(?<=://)[^/]*@", "", url).rstrip("/")


def as_variable(name: object) -> str:
    return re.sub(r"\W", "_", str(name)).upper()


def settings_in(file: Path, *keys: str) -> dict[str, Any]:
    """A table of one of the user's TOML files, outside the project."""
    return table(Files.under(Path()).toml(str(file)), *keys)


def unknown_source(package: str, name: object, where: str) -> PForgeError:
    cause = f"{where} takes {package} from the source {name!r}, and declares none of that name."
    return PForgeError(cause, "Declare the source, or correct the name.")
