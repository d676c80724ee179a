"""Guesses which tests may pollute, from the lines that they ran. It only decides which tests are tried first."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from ..code import names
from ..code.project import Project
from ..code.sites import Site, name_of, sites_of
from ..suite.records import TracedOutcome

CHANGING = re.compile(
    r"append|extend|insert|add|update|pop|remove|discard|clear|start|chdir|seed|disable|(set|register)\w*"
)


def likely_polluters(project: Project, tests: Sequence[TracedOutcome]) -> set[str]:
    """For each line that writes to something that is not local, the last test to run it. Also the failing tests."""
    last: dict[str, dict[int, str]] = {}
    for test in tests:
        for path, lines in test.lines.items():
            last.setdefault(path, {}).update(dict.fromkeys(lines, test.key))
    likely = {test.key for test in tests if test.status == "failed" and not test.fails_after}
    for path, runners in last.items():
        source = project.source(path) if path.endswith(".py") else None
        sites = sites_of(source).values() if source else ()
        likely.update(runners[site.line] for site in sites if site.line in runners and _writes_shared_state(site))
    return likely


def _writes_shared_state(site: Site) -> bool:
    if not (function := site.function):
        return False
    stores = [node for node in site.find(ast.Attribute, ast.Subscript) if not isinstance(node.ctx, ast.Load)]
    calls = [call.func for call in site.find(ast.Call) if CHANGING.fullmatch(name_of(call.func))]
    if not (stores or calls or site.writes):
        return False
    declared = {name for node in function.body if isinstance(node, ast.Global) for name in node.names}
    imported = {node.asname or node.name for node in names.nodes_in(function) if isinstance(node, ast.alias)}
    local = {*names.locals_of(function), *names.parameters_of(function)} - declared - imported - {"cls"}
    return bool(site.writes & declared) or any(_root(node) not in local for node in [*stores, *calls])


def _root(node: ast.AST) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return name_of(node)
