"""Chooses the code that a model is shown of a failure, the most needed first. The host cuts the list to fit."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from ..code import excerpts
from ..code.excerpts import Span
from ..code.names import IDENTIFIER, parameters_of
from ..code.project import Project
from ..code.sites import DEFINITIONS, FUNCTIONS, Site, blocks_of, first_line
from ..protocol import requests
from ..protocol.outcomes import Outcome
from .generation import definition_of
from .records import Brief

FIRST_FUNCTIONS, MOST_FUNCTIONS, MOST_HELPERS, MOST_FIXTURES = 3, 12, 3, 6
SHORT_FILE, LONG_HELPER, LONG_TEST, AFTER_FAILURE, LONG_DECORATORS = 120, 30, 70, 12, 15  # lines
SET_UP = ("setUp", "setUpClass", "setup_method", "setup_class", "setup")


def spans_for(project: Project, brief: Brief, request: requests.ModelContext) -> tuple[list[Span], list[Span]]:
    """The spans to show, and the definitions that are only to be named."""
    tests, places = [brief.tests[key] for key in request["tests"]], _one_in_each_function(project, request["focus"])
    sites = [site for site, _ in places if site]
    first, later = places[:FIRST_FUNCTIONS], places[FIRST_FUNCTIONS:MOST_FUNCTIONS]
    shown = [span for test in tests[:1] for span in _of_test(project, brief, test)]
    shown += [span for _, spans in first for span in spans]
    used = [other for site in sites[:FIRST_FUNCTIONS] for other in excerpts.used_by(site)]
    shown += [excerpts.briefly(other) for other in used if not isinstance(other.node, DEFINITIONS)]
    outline = []
    for site in sites[:1]:
        texts = (source.text for source in map(project.source, project.python_files) if source)
        shown += [excerpts.briefly(other, LONG_HELPER) for other in excerpts.unused_helpers(site, texts)[:MOST_HELPERS]]
        shown += excerpts.imports_of(site.source)
        outline += excerpts.outline(site.source, excerpts.class_of(site))
    shown += [span for test in tests[1:] for span in _of_test(project, brief, test)]
    shown += [span for _, spans in later for span in spans]
    shown += [excerpts.span_of(other.source, other.node) for other in used if isinstance(other.node, FUNCTIONS)]
    # What a failing test wants may be missing altogether, and then no line is suspect for it.
    for source in [site.source for site in sites[:1]] or filter(None, map(project.source, _imported(project, brief))):
        shown += excerpts.code_of(source) if len(source.lines) <= SHORT_FILE else []
        outline += [] if sites else excerpts.outline(source, None)
    return shown, outline


def _one_in_each_function(project: Project, focus: Sequence[tuple[str, int]]) -> list[tuple[Site | None, list[Span]]]:
    found: list[tuple[Site | None, list[Span]]] = []
    for path, line in focus:
        is_shown = any(span.path == path and span.first <= line <= span.last for _, spans in found for span in spans)
        source = None if is_shown or len(found) >= MOST_FUNCTIONS else project.source(path)
        if source and (spans := excerpts.around(source, line)):
            found.append((excerpts.site_around(source, line), spans))
    return found


def _of_test(project: Project, brief: Brief, test: Outcome) -> Iterator[Span]:
    """The test through its failing line, the helpers that it fails in, and its fixtures."""
    assert test.failure
    source, definitions = definition_of(test, project)
    frames = [(path, line) for path, line in test.failure.frames if path not in brief.editable]
    lines = [line for path, line in frames if path == test.file]
    failing = [node for node in definitions if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)]
    site = next((excerpts.site_around(source, node.lineno) for node in failing or definitions if source), None)
    if site:
        yield from _through_failure(site, lines)
    for path, line in frames[-3:]:
        is_in_the_test = site and path == test.file and site.line <= line <= site.node.end_lineno
        if not is_in_the_test and (helper := project.source(path)):
            yield from excerpts.around(helper, line)
    for reader in [site, *_fixtures(project, site)] if site else ():
        if reader is not site:
            yield excerpts.briefly(reader, LONG_HELPER)
        for used in excerpts.used_by(reader):
            is_code = isinstance(used.node, DEFINITIONS)
            yield excerpts.briefly(used, LONG_HELPER) if is_code else excerpts.briefly(used)


def _through_failure(test: Site, lines: Sequence[int]) -> Iterator[Span]:
    path, start, end = test.source.path, first_line(test.node), test.node.end_lineno
    line = next((line for line in lines if test.line <= line <= end), test.line)
    statements = (node for node in ast.walk(test.node) if isinstance(node, ast.stmt) and not blocks_of(node))
    check = max([line, *(node.end_lineno or 0 for node in statements if node.lineno <= line)])
    yield Span(path, max(test.line, line - LONG_TEST), min(end, check + AFTER_FAILURE, line + LONG_TEST))
    yield Span(path, start, min(test.line, start + LONG_DECORATORS))
    yield Span(path, test.line, test.line)
    yield from (Span(path, node.lineno, node.lineno) for node in test.around)


def _fixtures(project: Project, test: Site) -> list[Site]:
    """Looked up as pytest does: in the class, in the file, and then in each `conftest.py` above it."""
    files = (project.source(str(folder / "conftest.py")) for folder in PurePosixPath(test.source.path).parents)
    sources, found = [test.source, *filter(None, files)], excerpts.members(test, SET_UP)
    wanted = parameters_of(test.node)
    for name in wanted:
        scopes = [excerpts.members(test, [name]), *(excerpts.bindings(source, [name]) for source in sources)]
        for fixture in [site for sites in scopes for site in sites if _is_a_fixture(site)][:1]:
            found.append(fixture)
            wanted += [other for other in parameters_of(fixture.node) if other not in wanted]
    return found[:MOST_FIXTURES]


def _is_a_fixture(site: Site) -> bool:
    decorators = site.node.decorator_list if isinstance(site.node, FUNCTIONS) else ()
    return any("fixture" in IDENTIFIER.findall(ast.unparse(decorator)) for decorator in decorators)


def _imported(project: Project, brief: Brief) -> list[str]:
    """The source files that the failing tests' files import."""
    modules: set[str] = set()
    for source in filter(None, map(project.source, {test.file for test in brief.tests.values() if test.failure})):
        for node in (node for node in source.nodes if isinstance(node, excerpts.IMPORTS)):
            package = getattr(node, "module", None)
            modules.update([package or ""], (f"{package}.{name.name}" if package else name.name for name in node.names))
    return [path for path in brief.editable if project.module_name(path) in modules]
