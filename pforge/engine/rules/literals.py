"""Reads the literals in code, and sorts those of the tests into inputs and expected answers."""

from __future__ import annotations

import ast
import contextlib
import doctest
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..code.sites import FUNCTIONS, name_of
from ..code.source import Source, parse

NOTHING: Any = object()
ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
CONSTANT = re.compile(r"""Constant\(value=(?:b?(['"])(?:\\.|(?!\1)[^\\])*\1|\d)[^)]*\)""")
EXPECTATION = re.compile(r"(?i)expect|want|golden")


def value_of(node: ast.AST | None) -> Any:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return ast.literal_eval(node) if isinstance(node, ast.expr) else NOTHING
    return NOTHING


def target_of(node: ast.Assign | ast.AnnAssign) -> str:
    return name_of(node.targets[0] if isinstance(node, ast.Assign) else node.target)


def is_commonplace(value: Any) -> bool:
    """Too ordinary to identify a test."""
    if isinstance(value, (str, bytes)):
        return len(value.strip()) <= 1
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        return not value
    return value is Ellipsis or value in (None, 0, 1, -1, 2)


def constants_in(nodes: Iterable[ast.AST]) -> set[Any]:
    """The values of all the constants under these nodes, other than docstrings."""
    every = [inner for node in nodes for inner in ast.walk(node)]
    prose = {id(node.value) for node in every if isinstance(node, ast.Expr)}
    return {node.value for node in every if isinstance(node, ast.Constant) and id(node) not in prose}


def telling(nodes: Iterable[ast.AST]) -> set[Any]:
    return {value for value in constants_in(nodes) if not is_commonplace(value)}


def shape_of(node: ast.AST) -> str:
    """Equal for two pieces of code that differ only in the values that they spell out."""
    return CONSTANT.sub(lambda found: "text" if found[1] else "number", ast.dump(node))


def is_mentioned(value: Any, prose: str) -> bool:
    """A number counts in any unit: 0.15 is mentioned by "15%", and 2500 by "25 euros"."""
    if isinstance(value, (int, float)):
        digits = {re.sub(r"\D", "", word).strip("0") for word in re.findall(r"\d[\d.,_]*", prose)}
        return re.sub(r"\D", "", repr(value)).strip("0") in digits
    return isinstance(value, str) and bool(re.search(rf"(?i)(?<!\w){re.escape(value.strip())}(?!\w)", prose))


def examples_in(text: str) -> list[doctest.Example]:
    with contextlib.suppress(ValueError):
        return doctest.DocTestParser().get_examples(text) if ">>>" in text else []
    return []


class Quotes:
    """The literals of some tests: what they give to the code, and what they expect of it."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.expected: list[Any] = []
        self.parts: set[Any] = set()  # of what is expected
        self.given: set[Any] = set()
        self.groups: list[set[Any]] = []  # the constants of each test
        for source in sources:
            if not source.path.endswith(".py"):
                self.expected += [source.text, source.text.strip()]
            elif source.tree:
                shared = constants_in(node for node in source.tree.body if isinstance(node, ASSIGNMENTS))
                self._take(source.tree)
                self.groups += [constants_in([node]) | shared for node in source.nodes if isinstance(node, FUNCTIONS)]

    def take_examples(self, source: Source) -> None:
        texts = (node.value for node in source.nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
        for example in (example for text in texts for example in examples_in(text)):
            if tree := parse(f"assert ({example.source}) == ({example.want})"):
                self._take(tree)
                self.groups.append(constants_in([tree]))

    def expects(self, value: Any) -> bool:
        return any(value == answer for answer in self.expected)

    def has(self, value: Any) -> bool:
        return any(value in group for group in self.groups)

    def _take(self, tree: ast.AST) -> None:
        sides = (part for parent in ast.walk(tree) for node in _answers(parent) for part in _unwrapped(node))
        answers = [node for node in sides if value_of(node) is not NOTHING]
        self.expected += map(value_of, answers)
        self.parts |= constants_in(answers)
        inside = {id(inner) for node in answers for inner in ast.walk(node)}
        given = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in inside)
        self.given.update(node.value for node in given)


def _unwrapped(node: ast.expr) -> list[ast.expr]:
    """The parts of a value that a class makes, such as `Decimal("2.52")`."""
    return node.args if isinstance(node, ast.Call) and name_of(node.func)[:1].isupper() else [node]


def _answers(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Compare):
        yield from [node.left, *node.comparators]
    elif isinstance(node, ASSIGNMENTS) and node.value and EXPECTATION.search(target_of(node)):
        yield node.value
    elif isinstance(node, ast.Call) and re.match("assert|approx|isclose", name_of(node.func)):
        yield from node.args[:2]
    elif isinstance(node, ast.Call) and name_of(node.func) == "parametrize" and len(node.args) > 1:
        for row in getattr(node.args[1], "elts", []):
            yield from (row.args if isinstance(row, ast.Call) else getattr(row, "elts", []))[1:][-1:]
