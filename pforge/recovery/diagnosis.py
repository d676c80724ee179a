"""Compares an environment with what a project declares, and lists the problems, each with its remedy."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from pforge.records.environment import Problem
from pforge.recovery.declared_dependencies import Dependency, Files, read_declared
from pforge.recovery.locks import COMMANDS, Lock, read_lock
from pforge.recovery.plugins import implied_plugins, pytest_settings, words_of

PYTEST, OLDEST_PYTHON = Requirement("pytest>=7"), (3, 9)


class Stock(NamedTuple):
    """The Python and the packages that an environment has."""

    python_version: str
    packages: Mapping[str, str]  # versions, by canonical name
    requires: Callable[[str], list[str]] = lambda _name: []  # what an installed package needs in turn
    project: str | None = None  # the name under which the project is installed. Empty if it is not, None if unknown


class Prerequisites:
    """What a project asks of its environment."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.declared = read_declared(files)
        self.lock = read_lock(files)
        self._pytest = pytest_settings(files)

    def problems(self, stock: Stock) -> list[Problem]:
        """In the order in which to fix them, and at most one for each package."""
        found = [
            *self._of_the_interpreter(stock),
            *self._of_the_lock(stock),
            *self._of_the_project(stock),
            *self._of_the_packages(stock),
            *self._of_the_plugins(stock),
        ]
        first = {problem.package or problem.check: problem for problem in reversed(found)}
        return [problem for problem in found if first[problem.package or problem.check] is problem]

    def declares(self, package: str) -> Dependency | None:
        return next((need for need in [*self.declared.wanted, *self.declared.others] if need.name == package), None)

    def unlocked(self, stock: Stock, lock: Lock | None) -> list[Dependency]:
        return lock.unmet(need for need in self.declared.wanted if _applies(need.requirement, stock)) if lock else []

    @property
    def needs_installing(self) -> bool:
        """Whether the tests cannot import the project from its folder, or only its build knows what it depends on."""
        name = canonicalize_name(self.declared.name).replace("-", "_")
        in_src = any(map(self.files.has, [f"src/{name}/__init__.py", f"src/{name}.py"]))
        on_path = any(word.strip("./") == "src" for word in words_of(self._pytest.get("pythonpath")))
        dynamic = "dependencies" in self.files.toml("pyproject.toml", "project").get("dynamic", [])
        return self.declared.builds and ((in_src and not on_path) or dynamic or not self.declared.name)

    def _of_the_interpreter(self, stock: Stock) -> Iterator[Problem]:
        found, wanted = stock.python_version, self.declared.python
        with contextlib.suppress(InvalidSpecifier, InvalidVersion):
            if not SpecifierSet(wanted).contains(found.rstrip("+"), prereleases=True):
                cause = f"Python is {found}, and the project asks for {wanted}."
                yield Problem(check="interpreter", cause=cause, remedy="env_create")
            elif Version(found).release < OLDEST_PYTHON:
                cause = f"Python is {found}, and pForge needs 3.9 or later."
                yield Problem(check="interpreter", cause=cause, remedy="env_create")

    def _of_the_lock(self, stock: Stock) -> Iterator[Problem]:
        if self.lock and (unmet := self.unlocked(stock, self.lock)):
            cause = f"{self.lock.path} is stale: it has no {', '.join(str(need.requirement) for need in unmet[:5])}."
            advice = f"Run `{COMMANDS[self.lock.path]}`."
            yield Problem(check="lock", cause=cause, remedy="env_relock", advice=advice, harmless=True)

    def _of_the_project(self, stock: Stock) -> Iterator[Problem]:
        if self.declared.builds and stock.project == "":
            cause, harmless = "The project itself is not installed.", not self.needs_installing
            yield Problem(check="project", cause=cause, remedy="project_install", harmless=harmless)

    def _of_the_packages(self, stock: Stock) -> Iterator[Problem]:
        required = requirements_in(words_of(self._pytest.get("required_plugins")))
        queue = [
            *(need for need in self.declared.wanted if not need.for_developers),
            *(Dependency(plugin, "pytest's `required_plugins`") for plugin in required),
            Dependency(PYTEST, "pForge"),
            *([Dependency(Requirement(stock.project), "the project")] if stock.project else []),
            *(need for need in self.declared.wanted if need.for_developers),
        ]
        queue, seen = [need for need in queue if _applies(need.requirement, stock)], set[tuple[str, str]]()
        for need in queue:
            have = stock.packages.get(need.name)
            if have is None or not _fits(need.requirement, have):
                state = f"{need.name} is not installed" if have is None else f"{need.name} is {have}"
                yield Problem(
                    check="pytest" if need.name == "pytest" else "dependency",
                    cause=f"{state}, and {need.source} asks for {need.name}{need.requirement.specifier}.",
                    remedy="pkg_resolve",
                    package=need.name,
                    requirement="" if need.requirement.url else str(need.requirement).partition(";")[0],
                    harmless=need.for_developers and not need.name.startswith("pytest"),
                )
                continue
            extras = [extra for extra in ["", *sorted(need.requirement.extras)] if (need.name, extra) not in seen]
            seen.update((need.name, extra) for extra in extras)
            for inner in requirements_in(stock.requires(need.name)) if extras else ():
                if any(_applies(inner, stock, extra) for extra in extras):
                    queue.append(Dependency(inner, f"{need.name} {have}", need.for_developers))

    def _of_the_plugins(self, stock: Stock) -> Iterator[Problem]:
        for plugin, word in implied_plugins(self._pytest).items():
            if plugin not in stock.packages:
                need = self.declares(plugin)
                yield Problem(
                    check="plugin",
                    cause=f"pytest is configured with `{word}`, and {plugin} is not installed.",
                    remedy="pkg_resolve" if need else None,
                    advice="" if need else f"Declare {plugin} for the tests: pForge installs only what is declared.",
                    package=plugin,
                    requirement=str(need.requirement) if need else "",
                )


def requirements_in(lines: list[str]) -> Iterator[Requirement]:
    for line in lines:
        with contextlib.suppress(InvalidRequirement):  # old packages have such metadata, and installers let it pass
            yield Requirement(line)


def _applies(requirement: Requirement, stock: Stock, extra: str = "") -> bool:
    full = stock.python_version
    facts = {"python_full_version": full, "python_version": ".".join(full.split(".")[:2]), "extra": extra}
    return not requirement.marker or requirement.marker.evaluate(facts)


def _fits(requirement: Requirement, version: str) -> bool:
    try:
        return requirement.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return True
