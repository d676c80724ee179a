"""Recognizes a test that fails by itself, so that no edit to the source could make it pass."""

from __future__ import annotations

import ast
import re

from ..code import names
from ..code.project import Project
from ..code.sites import FUNCTIONS, name_of, sites_of
from ..code.source import Source
from ..suite.records import Run, TracedOutcome


def mark(run: Run, project: Project) -> None:
    """Say in each such failure what the test does wrong."""
    for test in run.failed():
        if test.failure and not test.dependent:
            test.failure.own_fault = _own_fault(test, run, project)


def _own_fault(test: TracedOutcome, run: Run, project: Project) -> str:
    assert test.failure
    kind, message, frames = test.failure.kind, test.failure.message, test.failure.frames
    if kind == "FixtureLookupError" and (fixture := re.match(r"\('(\w+)'", message)):
        return f"asks for the fixture `{fixture[1]}`, which it cannot get"
    if any(path not in run.test_code for path, _ in frames):
        return ""
    if kind == "AttributeError" and (target := re.search(r"does not have the attribute '(\w+)'$", message)):
        return f"patches `{target[1]}`, which its target does not have"
    if not (frames and (source := project.source(frames[-1][0])) and source.tree):
        return ""
    if kind == "NameError" and (name := re.match(r"name '(\w+)' is not defined", message)):
        bound = {bound for node in source.nodes for bound in names.bound_by(node)}
        has_star = any(isinstance(node, ast.alias) and node.name == "*" for node in source.nodes)
        is_written = name[1] in names.IDENTIFIER.findall(source.line(frames[-1][1]))
        return f"uses `{name[1]}`, which its file does not define" * (
            is_written and not has_star and name[1] not in bound
        )
    if test.is_collection or any(lines for path, lines in test.lines.items() if path not in run.test_code):
        return ""
    key = re.escape(message.strip("'"))
    if kind == "KeyError" and re.search(rf"environ\[['\"]{key}['\"]\]", source.line(frames[-1][1])):
        return f"reads the environment variable {message.strip(chr(39))}, which is not set"
    if kind == "FileNotFoundError" and (file := re.search(r": '(.+)'$", message)) and not test.failure.library:
        ran = ((project.source(path), lines) for path, lines in test.lines.items())
        if not any(_reads_the_project(source, lines, project) for source, lines in ran if source):
            return f"opens {file[1]}, which is not there"
    return ""


def _reads_the_project(source: Source, lines: set[int], project: Project) -> bool:
    """Whether these lines may get a value from another file of the project, such as a path."""
    own = {part for path in project.python_files for part in path.removesuffix(".py").split("/")}
    sites, foreign = list(sites_of(source).values()), set[str]()
    for site in sites:
        node = site.node
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            if getattr(node, "level", 0) or (getattr(node, "module", None) or alias.name).partition(".")[0] in own:
                foreign.add(alias.asname or alias.name.partition(".")[0])
        if site.runs_at_import and site.reads & foreign:
            foreign |= site.writes
    ran = [site for site in sites if site.line in lines and not isinstance(site.node, FUNCTIONS)]
    marks = (part for site in ran for owner in site.around for part in getattr(owner, "decorator_list", []))
    read = {
        *(name for site in ran for name in site.reads),
        *(name_of(node) for mark in marks for node in ast.walk(mark)),
    }
    return bool(foreign & {"*", *read})
