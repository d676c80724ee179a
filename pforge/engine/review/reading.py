"""What the two halves of the rule `hard-coded` share: `hardcoding.py` and `special_cases.py`."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ..code import names
from ..code.sites import Function, Site
from ..rules.literals import ASSIGNMENTS, Quotes, constants_in, is_mentioned, telling
from .difference import Pair

RULE = "hard-coded"
WORD = re.compile(r"[A-Za-z_./:%-]{1,20}")  # a short word may well be one of the domain's few fixed values


class HardCodingRule:
    """Judges one changed file. Most changes raise no question, so tests and docs are read only on demand."""

    def __init__(self, pair: Pair, quotes: Callable[[], Quotes], prose: Callable[[], str]) -> None:
        self._pair, self._read_quotes, self._read_prose = pair, quotes, prose

    @cached_property
    def _quotes(self) -> Quotes:
        return self._read_quotes()

    @cached_property
    def _prose(self) -> str:
        return self._read_prose()

    @cached_property
    def _known(self) -> set[Any]:
        return constants_in(self._pair.before.nodes[:1])

    @cached_property
    def _assignments(self) -> dict[str, list[Site]]:
        found = defaultdict(list)
        for site in self._pair.sites:
            for name in site.writes if isinstance(site.node, ASSIGNMENTS) and site.node.value else ():
                found[name].append(site)
        return found

    def _resolved(self, node: ast.AST, scope: ast.AST | None = None) -> ast.AST:
        """The value that a name stands for, if the change assigns it just once. Otherwise the node itself."""
        if not isinstance(node, ast.Name):
            return node
        near = [site.node.value for site in self._assignments[node.id] if site.function in (None, scope)]
        return near[0] if len(near) == 1 and node.id not in names.globals_of(self._pair.before) else node

    def _is_explained(self, value: Any) -> bool:
        return is_mentioned(value, self._prose) or (isinstance(value, str) and value in self._known)

    def _is_quoted(self, node: ast.AST) -> bool:
        return all(map(self._quotes.has, telling([node])))


def nodes_of(scope: ast.AST, kind: type[ast.AST]) -> list[Any]:
    return [node for node in names.nodes_in(scope) if isinstance(node, kind)]


def outcomes_of(branch: Sequence[Any]) -> Iterator[ast.expr]:
    for node in branch:
        if isinstance(node, ast.IfExp):
            yield from outcomes_of([node.body, node.orelse])
        elif isinstance(node, ast.expr):
            yield node
        elif isinstance(node, (ast.Return, ast.AugAssign, *ASSIGNMENTS)) and node.value:
            yield from outcomes_of([node.value])


def is_fixed(node: ast.AST, function: Function) -> bool:
    return names.reads_in(node).isdisjoint(names.locals_of(function))


def falls_back(former: Function | None, function: Function) -> bool:
    """Whether the old way of working out the result is still there, for all other inputs."""
    results = [node.value for node in nodes_of(former, ast.Return) if node.value] if former else []
    return any(not is_fixed(node, function) and ast.dump(node) in ast.dump(function) for node in results)
