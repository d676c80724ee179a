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

from ..protocol.suspects import Library

if TYPE_CHECKING:
    from ..code.project import Project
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
    """The libraries that an error comes from, and those of the `watched` that the failing source imports."""
    failures = [outcome.failure for outcome in run.failed() if outcome.failure]
    raising = {failure.library for failure in failures if failure.kind not in ASSERTION_ERRORS} - {""}
    paths = {path for failure in failures for path, _ in failure.frames}
    paths.update(path for outcome in run.failed() for path in outcome.lines)
    named = {name for path in paths - set(run.test_code) for name in _imported(project, path)} if watched else set()
    modules = raising | (named.intersection(run.loaded) if run.complete else named)  # a fallback may never be imported
    versions, given = (installed(), providers()) if modules else ({}, {})
    found = {canonical(name): module for module in sorted(modules) for name in given.get(module, ()) if name}
    return [
        Library(name, versions[name], raises=module in raising)
        for name, module in sorted(found.items())
        if name in versions and (module in raising or name in watched)
    ]


def _imported(project: Project, path: str) -> set[str]:
    source = project.source(path) if path.endswith(".py") else None
    names = []
    for node in source.nodes if source else ():
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.append(node.module or "")
    return {name.partition(".")[0] for name in names}
