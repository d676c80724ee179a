"""The packages of this environment, and those of them that have a part in a failure."""

from __future__ import annotations

import ast
import contextlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from ..code.sites import DEFINITIONS, name_of, sites_of
from ..protocol.suspects import Library

if TYPE_CHECKING:
    from ..code.project import Project
    from ..code.source import Source
    from ..suite.records import Run

ASSERTION_ERRORS = ("AssertionError", "Failed")  # raised by a library, these only report a test's check


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed() -> dict[str, str]:
    """Each package's version, read from the name of its metadata folder, which is much faster than its metadata."""
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(folder)):
            if named := re.fullmatch(r"([^-]+)-([^-]+)(-.*)?\.(dist|egg)-info", entry):
                found.setdefault(canonical(named[1]), named[2])
    return found


def distributions() -> Iterator[tuple[str, Any]]:
    """The installed distributions and their names, less what a broken install has left without a name."""
    import importlib.metadata

    for distribution in importlib.metadata.distributions():
        with contextlib.suppress(KeyError, FileNotFoundError):
            if name := distribution.metadata["Name"]:
                yield name, distribution


def providers() -> dict[str, set[str]]:
    """The distributions that give each top-level module."""
    found = defaultdict(set)
    for name, distribution in distributions():
        tops = (distribution.read_text("top_level.txt") or "").split()
        for top in tops or {file.parts[0].partition(".")[0] for file in distribution.files or []}:
            found[top].add(name)
    return found


def behind(run: Run, project: Project, watched: Collection[str]) -> list[Library]:
    """The libraries that an error comes from, and those of the `watched` that the failing source uses."""
    failures = [outcome.failure for outcome in run.failed() if outcome.failure]
    raising = {failure.library for failure in failures if failure.kind not in ASSERTION_ERRORS} - {""}
    ran: dict[str, set[int]] = defaultdict(set)
    for outcome in run.failed() if watched else ():
        for path, line in outcome.failure.frames if outcome.failure else ():
            ran[path].add(line)
        for path, lines in outcome.lines.items():
            ran[path].update(lines)
    named = {name for path in ran.keys() - set(run.test_code) for name in _used(project.source(path), ran[path])}
    modules = raising | (named.intersection(run.loaded) if run.complete else named)  # a fallback may never be imported
    versions, given = (installed(), providers()) if modules else ({}, {})
    found = {canonical(name): module for module in sorted(modules) for name in given.get(module, ()) if name}
    return [
        Library(name, versions[name], raises=module in raising)
        for name, module in sorted(found.items())
        if name in versions and (module in raising or name in watched)
    ]


def _used(source: Source | None, lines: Collection[int]) -> set[str]:
    """The top-level modules that these lines use: by name, or through a value, a base or a decorator from them."""
    sites = list(sites_of(source).values()) if source and source.path.endswith(".py") else []
    origins: dict[str, set[str]] = defaultdict(set)

    def behind_names(*nodes: ast.AST) -> set[str]:
        read = {name_of(part) for node in nodes for part in ast.walk(node)}
        return {module for name in read & origins.keys() for module in origins[name]}

    for node in (site.node for site in sites):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            if not getattr(node, "level", 0):
                module = (getattr(node, "module", None) or alias.name).partition(".")[0]
                origins[alias.asname or alias.name.partition(".")[0]].add(module)
    for site in sites:
        if isinstance(site.node, DEFINITIONS):
            origins[site.node.name] |= behind_names(*site.node.decorator_list, *getattr(site.node, "bases", []))
        elif isinstance(site.node, (ast.Assign, ast.AnnAssign)) and site.node.value:
            kept = (
                site.writes if site.runs_at_import else {node.attr for node in site.find(ast.Attribute)} & site.writes
            )
            for name in kept:
                origins[name] |= behind_names(site.node.value)
    ran = [site for site in sites if any(line in lines for line in site.lines)]
    owners = {node.name for site in ran for node in site.around if isinstance(node, DEFINITIONS)}
    imports = (site.node for site in ran if isinstance(site.node, (ast.Import, ast.ImportFrom)))
    bound = {alias.asname or alias.name.partition(".")[0] for node in imports for alias in node.names}
    read = {"*", *owners, *bound, *(name for site in ran for name in site.reads)}
    return {module for name in read & origins.keys() for module in origins[name]}
