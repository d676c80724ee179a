"""What a model is shown of a failure: the tests, the suspects with their live values, and the code around them."""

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
from .routing import survey
from .trial_context import TrialContext

MOST_TESTS, MOST_RELATED, SHORT_FILE, AROUND = 4, 6, 120, 8
Span = tuple[str, int, int]


def live_values(bench: TrialContext, project: Project, request: requests.ModelContext) -> list[dict[str, str]]:
    """For each suspect, the variables on the failing test's last arrival."""

    def look(suspect: requests.Probe) -> dict[str, str]:
        bench.enter_fork()
        site = _site(project, suspect)
        found = next(filter(None, (survey(bench, one, [site]) for one in bench.recipes(test))), None)
        arrivals = found[site][1].arrivals[:1] if found else []
        return {name: ADDRESS.sub("", reprlib.repr(value)) for one in arrivals for name, value in one.items()}

    values, deadline = [], forks.now() + request["seconds"]
    for suspect in request["suspects"]:
        test = bench.brief.tests[suspect["probe"]]
        values.append(forks.in_fork(functools.partial(look, suspect), deadline - forks.now()) or {})
    return values


def compile_for(
    project: Project, brief: Brief, suspects: Sequence[requests.Probe], values: Sequence[dict[str, str]]
) -> replies.ModelContext:
    failing = list({one.failure.signature: one for one in brief.tests.values() if one.failure}.values())[:MOST_TESTS]
    tests = {test.key: text_of(test, project) or _whole(project, test.file) for test in failing}
    spans = [_span(_site(project, suspect)) for suspect in suspects]
    wanted = IDENTIFIER.findall(" ".join([*tests.values(), *(_text(project, span) for span in spans)]))
    imports = " ".join(
        line for test in failing for line in _whole(project, test.file).splitlines() if "import " in line
    )
    named = [path for path in brief.editable if project.module_name(path) in imports.split()]
    sources = [source for source in map(project.source, [*named, *(path for path, _, _ in spans)]) if source]
    defined = {
        site.node.name: _span(site)
        for source in sources
        for site in sites_of(source).values()
        if isinstance(site.node, FUNCTIONS) and not site.node.name.startswith("__")
    }
    related = [defined[name] for name in dict.fromkeys(wanted) if name in defined][:MOST_RELATED]
    heads = [(one.path, 1, len(one.lines) if len(one.lines) <= SHORT_FILE else _head(one)) for one in sources]
    every = list(dict.fromkeys([*spans, *related, *heads]))
    own = [one for one in every if not any(_holds(other, one) for other in every if other != one)]
    return {"tests": tests, "values": list(values), "code": [(span[0], span[1], _text(project, span)) for span in own]}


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
    """The line at which its imports end."""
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
