"""Gathers the clues for an action and runs the strategies. They evaluate live values, so this runs only in forks."""

from __future__ import annotations

import ast
import functools

from .. import strategies
from ..code.live import Live
from ..code.names import IDENTIFIER
from ..code.project import Project
from ..code.sites import FUNCTIONS, Function
from ..code.source import Source
from ..protocol.outcomes import Outcome
from ..strategies.edit_context import Change, Clues, EditContext
from ..suite.watchdog import Stalled, Watchdog
from .records import Action, Brief

CPU_SECONDS = 3.0
_primed: set[tuple[Source, bool]] = set()


def changes_for(action: Action, live: Live, project: Project, brief: Brief) -> list[Change]:
    path = action.site.source.path
    assert action.probe.failure
    older = (project.source(path, digest) for digest, _ in brief.older.get(path, []))
    clues = Clues(
        action.probe.failure,
        frozenset(IDENTIFIER.findall(text_of(action.probe, project))),
        [source for source in older if source],
        functools.partial(_modules, project),
        project.module_name(path),
        bool(brief.covering(action, "passed")),
        brief.editable,
        "angelic" not in brief.without,
    )
    watchdog = Watchdog()
    try:
        watchdog.arm(CPU_SECONDS)
        return strategies.candidates(EditContext(action.site, live, clues), action.depth)
    except (Exception, Stalled):  # a live object may do anything when it is looked at
        watchdog.disarm()
        return strategies.candidates(EditContext(action.site, Live(), clues), action.depth)
    finally:
        watchdog.disarm()


def prime(action: Action, project: Project) -> None:
    """Fill the caches of what the strategies learn from a file, so that each fork need not do it again."""
    text_of(action.probe, project)
    if action.site.function and (action.site.source, action.depth > 0) not in _primed:
        _primed.add((action.site.source, action.depth > 0))
        strategies.candidates(EditContext(action.site, Live(), Clues()), min(action.depth, 1))


@functools.cache
def _modules(project: Project) -> dict[str, Source]:
    sources = ((project.module_name(path), project.source(path)) for path in project.python_files)
    return {name: source for name, source in sources if source}


def text_of(test: Outcome, project: Project) -> str:
    """The test function's source, decorators included."""
    source, found = definition_of(test, project)
    return "\n".join(source.segment(part) for node in found for part in [*node.decorator_list, node]) if source else ""


def definition_of(test: Outcome, project: Project) -> tuple[Source | None, list[Function]]:
    """The test's file, and all functions in it with the test's name: several classes may have such a method."""
    source, name = project.source(test.file), test.key.rpartition("::")[2].partition("#")[0]
    return source, [node for node in _definitions(source) if node.name == name] if source else []


@functools.cache
def _definitions(source: Source) -> list[Function]:
    body = source.tree.body if source.tree else []
    members = [inner for node in body if isinstance(node, ast.ClassDef) for inner in node.body]
    return [node for node in [*body, *members] if isinstance(node, FUNCTIONS)]
