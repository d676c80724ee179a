"""Gathers what a model is shown of a failure: the tests, the suspects with their live values, and the code nearby."""

from __future__ import annotations

import ast
import functools
import reprlib
from collections.abc import Sequence

from ..code.names import IDENTIFIER
from ..code.project import Project
from ..code.sites import FUNCTIONS, Site, site_at, sites_of
from ..code.source import Source
from ..process import forks
from ..protocol import replies, requests
from ..protocol.outcomes import ADDRESS
from .generation import text_of
from .records import Brief
from .routing import find_routes
from .trial_context import TrialContext

MOST_TESTS, MOST_RELATED, SHORT_FILE, AROUND = 4, 6, 120, 8
Span = tuple[str, int, int]


def live_values(context: TrialContext, project: Project, request: requests.ModelContext) -> list[dict[str, str]]:
    """For each suspect, the variables on the failing test's last arrival."""

    def look(suspect: requests.Probe) -> dict[str, str]:
        context.enter_fork()
        site = _site(project, suspect)
        routed = (find_routes(context, replay, [site]) for replay in context.possible_replays(test))
        found = next(filter(None, routed), None)
        variables = next(iter(found[site][1].arrivals), {}) if found else {}
        return {name: ADDRESS.sub("", reprlib.repr(value)) for name, value in variables.items()}

    values, deadline = [], forks.now() + request["seconds"]
    for suspect in request["suspects"]:
        test = context.brief.tests[suspect["probe"]]
        values.append(forks.in_fork(functools.partial(look, suspect), deadline - forks.now()) or {})
    return values


def compile_for(
    project: Project, brief: Brief, suspects: Sequence[requests.Probe], values: Sequence[dict[str, str]]
) -> replies.ModelContext:
    by_signature = {test.failure.signature: test for test in brief.tests.values() if test.failure}
    failing = list(by_signature.values())[:MOST_TESTS]
    tests = {test.key: text_of(test, project) or _whole(project, test.file) for test in failing}
    spans = [_span(_site(project, suspect)) for suspect in suspects]
    wanted = IDENTIFIER.findall(" ".join([*tests.values(), *(_text(project, span) for span in spans)]))
    lines = (line for test in failing for line in _whole(project, test.file).splitlines())
    imported = {word for line in lines if "import " in line for word in line.split()}
    named = [path for path in brief.editable if project.module_name(path) in imported]
    sources = [source for source in map(project.source, [*named, *(path for path, _, _ in spans)]) if source]
    defined = {
        site.node.name: _span(site)
        for source in sources
        for site in sites_of(source).values()
        if isinstance(site.node, FUNCTIONS) and not site.node.name.startswith("__")
    }
    related = [defined[name] for name in dict.fromkeys(wanted) if name in defined][:MOST_RELATED]
    every = list(dict.fromkeys([*spans, *related, *((source.path, 1, _head(source)) for source in sources)]))
    shown = [span for span in every if not any(_holds(outer, span) for outer in every if outer != span)]
    return {
        "tests": tests,
        "values": list(values),
        "code": [(span[0], span[1], _text(project, span)) for span in shown],
    }


def _site(project: Project, suspect: requests.Probe) -> Site:
    source = project.source(suspect["path"])
    assert source
    return site_at(source, suspect["line"], suspect["column"])


def _span(site: Site) -> Span:
    node = site.functions[0] if site.functions else site.node
    first, last = node.lineno, node.end_lineno or node.lineno
    if last - first > SHORT_FILE or not site.source.tree:
        first, last = max(site.line - 4 * AROUND, 1), site.line + 4 * AROUND
    return site.source.path, first, last


def _head(source: Source) -> int:
    """How many of a file's first lines to show: all of a short file, and else as far as the imports go."""
    if len(source.lines) <= SHORT_FILE:
        return len(source.lines)
    body = source.tree.body if source.tree else []
    ends = (node.end_lineno or 1 for node in body if isinstance(node, (ast.Import, ast.ImportFrom)))
    return min(max(ends, default=AROUND), SHORT_FILE)


def _holds(outer: Span, inner: Span) -> bool:
    return outer[0] == inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2]


def _text(project: Project, span: Span) -> str:
    source = project.source(span[0])
    return "".join(source.lines[span[1] - 1 : span[2]]) if source else ""


def _whole(project: Project, path: str) -> str:
    return _text(project, (path, 1, SHORT_FILE))
