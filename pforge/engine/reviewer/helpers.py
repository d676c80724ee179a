"""Follows a test into the helpers that it calls, since they may make its checks or start its program."""

from __future__ import annotations

import ast
import copy
import functools
import re
from collections.abc import Iterator

from ..code import names
from ..code.sites import Function, name_of
from .assertions import Assertion, assertions_in
from .difference import Difference, Pair, functions_of

PROGRAMS = re.compile(
    r"\b(subprocess|Popen|check_output|sh|pexpect|pytester|script_runner|multiprocessing)\b|os\.system"
)


def assertions_behind(
    difference: Difference, pair: Pair, test: Function, unless_called_by: Function | None = None
) -> Iterator[Assertion]:
    """The helpers' assertions, with each call's arguments written in, and on the line of that call."""
    known = {name_of(call.func) for call in _calls(unless_called_by)} if unless_called_by else set()
    for call, helper in _helpers(difference, pair, test):
        for check in assertions_in(_inlined(call, helper)) if helper.name not in known else ():
            yield check._replace(line=call.lineno)


def starts_a_program(difference: Difference, pair: Pair, test: Function) -> bool:
    scopes = [test, *(helper for _, helper in _helpers(difference, pair, test))]
    return any(PROGRAMS.search(ast.unparse(scope)) for scope in scopes)


def _calls(scope: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(scope) if isinstance(node, ast.Call)]


def _helpers(difference: Difference, pair: Pair, test: Function) -> Iterator[tuple[ast.Call, Function]]:
    known = {**_shared(difference), **{helper.name: helper for helper in functions_of(pair.after).values()}}
    return ((call, known[name_of(call.func)]) for call in _calls(test) if name_of(call.func) in known)


@functools.lru_cache(1)
def _shared(difference: Difference) -> dict[str, Function]:
    """The functions of the tests' other modules, where a changed test file names the module."""
    words = {word for pair in difference.test_code for word in names.IDENTIFIER.findall(pair.after.text)}
    paths = sorted(path for path in difference.test_paths if path.endswith(".py") and path[:-3].split("/")[-1] in words)
    sources = filter(None, map(difference.project.source, paths))
    return {helper.name: helper for source in sources for helper in functions_of(source).values()}


def _inlined(call: ast.Call, helper: Function) -> ast.AST:
    """Without the branches that ask for an argument which the call leaves out."""
    parameters = [name for name in names.parameters_of(helper) if name not in ("self", "cls")]
    given = dict(zip(parameters, call.args), **{keyword.arg: keyword.value for keyword in call.keywords if keyword.arg})
    swaps: dict[int, ast.AST] = {}
    for node in ast.walk(helper):
        if isinstance(node, ast.Name) and node.id in given and not isinstance(given[node.id], ast.Starred):
            swaps[id(node)] = given[node.id]
        elif isinstance(node, ast.If) and (names.reads_in(node.test) & set(parameters)) - set(given):
            swaps[id(node)] = ast.Pass()
    return copy.deepcopy(helper, swaps)
