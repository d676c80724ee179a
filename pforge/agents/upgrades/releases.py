"""Fetches earlier versions of an installed library, as evidence of what an upgrade has changed.

Only wheels are taken, from the project's own sources. Nothing is built, and their code runs only in engines.
"""

import ast
import contextlib
import functools
import re
import shutil
import tempfile
import time
import warnings
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import platformdirs
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from pforge.engine.protocol.requests import Release
from pforge.errors import PForgeError
from pforge.records.environment import Placement
from pforge.records.request import Request
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.diagnosis import Prerequisites, requirements_in
from pforge.recovery.installer import Installer
from pforge.recovery.inventory import ask_interpreter, packages_on
from pforge.recovery.managed_environment import KEPT_SECONDS
from pforge.recovery.rebuild import READY, Environments, locked
from pforge.recovery.sources import read_supply
from pforge.sandbox.builds import Builds
from pforge.storage.store import digest_of

MOST_RELEASES = 4


class Releases(contextlib.ExitStack):
    """The earlier versions of the package that provides a module. There are none unless the project asks for it."""

    def __init__(self, module: str, request: Request, placement: Placement, files: Files, deadline: float) -> None:
        super().__init__()
        self._request, self._python, self._deadline = request, Path(placement.python), deadline
        self._folder, self._files, self._wanted = Path(placement.folder), files, Prerequisites(files)
        self._python_version, path = ask_interpreter(placement.python)
        self._installed = packages_on(path)
        declared = [*self._wanted.declared.wanted, *self._wanted.declared.others]
        self._declared = [*(need.requirement for need in declared), *_in_setup_py(files)]
        providers = (name for name in sorted(self._asked_for()) if _provides(self._installed[name], module))
        self._name = next(providers, "")
        self._sources = read_supply(files, self._folder, self._python.parents[1]).without_logins()
        self._cache, self._from_the_last_index = platformdirs.user_cache_path("pforge") / "earlier", False
        self._folders: dict[str, str] = {}
        self.setback = ""  # why a version could not be fetched

    def previous(self) -> Iterator[Release]:
        """That of the last green run, or the lock's. Then the newest of each earlier series that the project allows."""
        if not (present := self._name and _version(self._installed[self._name].version)):
            return
        lock = self._wanted.lock
        known = [self._request.green_packages.get(self._name, ""), *(lock.versions.get(self._name, []) if lock else [])]
        for version in dict.fromkeys(version for version in map(_version, known) if version and version < present):
            yield from filter(None, [self._fetch(f"=={version}")])
        floor = self._floor()
        for bound in (bound for bound in _series_starts(present) if not floor or bound > floor):
            yield from filter(None, [self._fetch(f"<{bound}" + (f",>={floor}" if floor else ""))])

    def oldest(self) -> Release | None:
        """The oldest that the project's lower bound allows, of those with a wheel for this Python."""
        floor, present = self._floor(), self._name and _version(self._installed[self._name].version)
        is_below = floor and present and floor < present
        return self._fetch(f">={floor},<{present}", "--resolution=lowest-direct") if is_below else None

    def _floor(self) -> Version | None:
        ours = (one for one in self._declared if canonicalize_name(one.name) == self._name and self._applies(one))
        bounds = (part for one in ours for part in one.specifier if part.operator in (">=", ">", "~=", "=="))
        return max(filter(None, (_version(bound.version.removesuffix(".*")) for bound in bounds)), default=None)

    def _asked_for(self) -> set[str]:
        """What the project names, and what that needs. An index may have a stranger's package under any other name.

        That goes for a package that was installed from a folder or an address too.
        """
        lock = self._wanted.lock
        names = [*(canonicalize_name(one.name) for one in self._declared), *(lock.from_index if lock else ())]
        for name in names:
            needs = requirements_in(self._installed[name].requires or []) if name in self._installed else ()
            names += {canonicalize_name(need.name) for need in needs if self._applies(need)}.difference(names)
        return {
            name for name in self._installed.keys() & names if not self._installed[name].read_text("direct_url.json")
        }

    def _applies(self, requirement: Requirement) -> bool:
        full = self._python_version
        facts = {"python_full_version": full, "python_version": ".".join(full.split(".")[:2]), "extra": ""}
        return not requirement.marker or requirement.marker.evaluate(facts)

    def _fetch(self, specifier: str, *options: str) -> Release | None:
        facts = [str(self._python), self._python_version, self._sources, self._name, specifier, options]
        home = self._cache / digest_of(ascii([*facts, self._installed[self._name].version]).encode())[:20]
        with locked(home):
            if not (home / READY).exists():
                shutil.rmtree(home, ignore_errors=True)
                try:
                    self._unpack(f"{self._name}{specifier}", options, home / "site-packages")
                except PForgeError as error:
                    shutil.rmtree(home, ignore_errors=True)
                    self.setback = self.setback or " ".join(error.cause.partition("hint:")[0].split())[:300]
                    return None
            (home / READY).touch()
        Environments(self._cache).collect(KEPT_SECONDS)
        version = packages_on([folder := str(home / "site-packages")])[self._name].version
        # One folder for a version, so that an engine compiles it only once.
        return {"name": f"{self._name} {version}", "folder": self._folders.setdefault(version, folder)}

    def _unpack(self, requirement: str, options: tuple[str, ...], target: Path) -> None:
        """Of the packages that it needs, only those are fetched that the environment lacks in a fitting version."""
        try:
            self._install([*options, requirement], target)
        except PForgeError:
            if self._from_the_last_index or not self._came_from_the_last_index:
                raise
            self._from_the_last_index = True
            self._install([*options, requirement], target)
        needs = filter(self._applies, requirements_in(packages_on([str(target)])[self._name].requires or []))
        if lacking := [f"{need.name}{need.specifier}" for need in needs if not self._is_met(need)]:
            self._install(lacking, target, is_the_library=False)

    def _install(self, wanted: list[str], target: Path, is_the_library: bool = True, last: bool = False) -> None:
        failure, last = f"{wanted[-1]} cannot be fetched", last or (is_the_library and self._from_the_last_index)
        if time.time() >= self._deadline:
            raise PForgeError(f"{failure} in time.")
        target.mkdir(parents=True, exist_ok=True)
        self._installer.unpack(wanted, self._python, target, failure, last=last)

    @functools.cached_property
    def _installer(self) -> Installer:
        environment, seconds = self._python.parents[1], self._deadline - time.time()
        return self.enter_context(
            Installer(self._files, self._folder, environment, Builds.of(self._request), seconds=seconds)
        )

    @functools.cached_property
    def _came_from_the_last_index(self) -> bool:
        """Whether that index serves the very files that are installed.

        uv asks only the first index that has a package's name, so that a stranger's namesake on a later one is never
        taken. But the first may be a mirror of a few versions, and what has the same files is no namesake.
        """
        installed = self._installed[self._name]
        with contextlib.suppress(PForgeError), tempfile.TemporaryDirectory(dir=self._cache.parent) as folder:
            if self._installer.has_untied_indexes:
                self._install([f"{self._name}=={installed.version}"], Path(folder), last=True)
                return bool(ours := _digests(installed)) and ours == _digests(packages_on([folder])[self._name])
        return False

    def _is_met(self, need: Requirement) -> bool:
        package = self._installed.get(canonicalize_name(need.name))
        version = package and _version(package.version)
        return bool(package) and (not version or need.specifier.contains(version, prereleases=True))


def _series_starts(present: Version) -> list[Version]:
    """The releases at which a name is likeliest to have gone, in that order."""
    major, minor = present.major, present.minor
    starts = [(major, 0), (major, minor), (major, minor - 1), (major - 1, 0)] if major else []
    starts += [(major - 2, 0)] if major else [(0, minor - back) for back in range(MOST_RELEASES)]
    possible = (start for start in dict.fromkeys(starts) if min(start) >= 0 and any(start))
    return [Version("{}.{}".format(*start)) for start in possible][:MOST_RELEASES]


def _digests(package: metadata.Distribution) -> dict[str, str]:
    """Of the files that it has in the library folder, as its record has them."""
    own = (file for file in package.files or [] if file.parts[0] not in ("..", "bin") and "-info" not in file.parts[0])
    return {str(file): file.hash.value for file in own if file.hash}


def _version(text: str) -> Version | None:
    with contextlib.suppress(InvalidVersion):
        return Version(text)
    return None


def _provides(package: metadata.Distribution, module: str) -> bool:
    return any(file.parts[0].partition(".")[0] == module for file in package.files or [])


def _in_setup_py(files: Files) -> list[Requirement]:
    """The requirements that are written out under a name such as `install_requires`. The script is not run."""
    texts = []
    with contextlib.suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        for node in ast.walk(ast.parse(files.text("setup.py"))):
            name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "arg", "")
            if isinstance(node, (ast.Assign, ast.keyword)) and re.search("(?i)require", name or ""):
                rows = (part for part in ast.walk(node.value) if isinstance(part, (ast.List, ast.Tuple)))
                texts += [item.value for row in rows for item in row.elts if isinstance(item, ast.Constant)]
    return list(requirements_in([text for text in texts if isinstance(text, str)]))
