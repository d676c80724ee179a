"""The wrong operator, or its operands the wrong way round."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from .edit_context import Change, EditContext, Example, binding, strategy

Table = dict[str, dict[str, float]]  # for each operator, those that may have been meant
ARITHMETIC: Table = {
    "+": {"-": 5, "*": 2, "/": 0.5, "//": 0.5, "%": 0.3, "|": 0.2},
    "-": {"+": 5, "*": 1, "/": 0.7, "//": 0.5, "%": 0.4, "&": 0.2, "|": 0.2},
    "*": {"/": 3, "+": 3, "//": 2, "**": 1.5, "-": 1, "%": 0.7},
    "/": {"//": 4, "*": 4, "%": 1, "-": 1, "+": 0.5},
    "//": {"/": 4, "%": 3, "*": 3, "-": 0.5, "+": 0.5},
    "%": {"//": 4, "/": 2, "*": 1, "+": 1, "-": 0.5},
    "**": {"*": 5, "+": 0.5, "<<": 0.5},
    "&": {"|": 5, "^": 2, "-": 1},
    "|": {"&": 5, "^": 2, "+": 1, "-": 1},
    "^": {"|": 3, "&": 3, "**": 3, "-": 1},
    "<<": {">>": 5, "*": 1},
    ">>": {"<<": 5, "//": 1},
    "@": {"*": 5},
}
COMPARISONS: Table = {
    "<": {"<=": 5, ">": 3, ">=": 2.5, "==": 1, "!=": 1},
    "<=": {"<": 5, ">=": 3, ">": 2.5, "==": 1, "!=": 0.5},
    ">": {">=": 5, "<": 3, "<=": 2.5, "==": 1, "!=": 1},
    ">=": {">": 5, "<=": 3, "<": 2.5, "==": 1, "!=": 0.5},
    "==": {"!=": 6, "<=": 1, ">=": 1, "<": 0.8, ">": 0.8, "is": 0.5, "in": 0.6},
    "!=": {"==": 6, "<": 1, ">": 1, "<=": 0.5, ">=": 0.5, "is not": 0.5, "not in": 0.6},
    "is": {"is not": 6, "==": 2},
    "is not": {"is": 6, "!=": 2},
    "in": {"not in": 6, "==": 1},
    "not in": {"in": 6, "!=": 1},
}
LOGIC: Table = {"and": {"or": 6.0}, "or": {"and": 6.0}}
ASSIGNMENTS: Table = {
    f"{old}=": {"=": 2, **{f"{new}=": weight for new, weight in options.items()}} for old, options in ARITHMETIC.items()
}
ASSIGNMENTS["="] = {"+=": 2, "-=": 0.5, "*=": 0.3, "|=": 0.3}
SYMBOL = re.compile(r"#.*|(is\s+not|not\s+in|[a-z]+|[-+*/%&|^<>=!@]+)")


def _between(scene: EditContext, left: ast.AST, right: ast.AST) -> re.Match[str] | None:
    matches = SYMBOL.finditer(scene.source.text, scene.source.span(left)[1], scene.source.span(right)[0])
    return next((match for match in matches if match[1]), None)


def _operands(node: Any) -> list[ast.expr]:
    return [node.left, node.right] if isinstance(node, ast.BinOp) else node.values


def _pairs(scene: EditContext) -> Iterator[tuple[ast.AST, ast.AST]]:
    for node in scene.site.find(ast.BinOp, ast.Compare, ast.BoolOp, ast.AugAssign, ast.Assign):
        if isinstance(node, ast.BinOp):
            sides = [node.left, node.right]
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.BoolOp):
            sides = node.values
        else:
            sides = [node.target if isinstance(node, ast.AugAssign) else node.targets[-1], node.value]
        yield from zip(sides, sides[1:])


@strategy(
    Example("def f(a, b):\n    return a - b  #!", "a + b", "assert f(2, 3) == 5"),
    Example("def f(a):\n    return [x for x in a if x < 2]  #!", "x <= 2", "assert f([2]) == [2]"),
    Example("def f(a, b):\n    a = b  #!\n    return a", "a += b", "assert f(2, 3) == 5"),
    Example("def f(a, b):\n    return a and b  #!", "a or b", "assert f(0, 3) == 3"),
    prior=1.3,
)
def wrong_operator(scene: EditContext) -> Iterator[Change]:
    for left, right in _pairs(scene):
        if match := _between(scene, left, right):
            old = " ".join(match[1].split())
            for table in (ARITHMETIC, COMPARISONS, LOGIC, ASSIGNMENTS):
                for new, weight in table.get(old, {}).items():
                    yield Change(*match.span(), new, weight / 10, f"use `{new}` instead of `{old}`")
    for node in scene.site.find(ast.BoolOp):
        if len(node.values) > 2:
            word = "and" if isinstance(node.op, ast.Or) else "or"
            text = f" {word} ".join(scene.operand(value, binding(node) + 1) for value in node.values)
            yield scene.replace(node, text, 0.7, f"join the conditions with `{word}`", binding(node) - 1)


@strategy(
    Example("def f(a, b):\n    return a - b  #!", "b - a", "assert f(2, 3) == 1"),
    Example("def f(a, b):\n    return a, b  #!", "return b, a", "assert f(2, 3) == (3, 2)"),
    prior=0.25,
)
def swapped_operands(scene: EditContext) -> Iterator[Change]:
    for node in scene.site.find(ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Tuple, ast.List):
        if isinstance(node, ast.BinOp):
            sides = [node.left, node.right]
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators] if isinstance(node.ops[0], (ast.In, ast.NotIn)) else []
        elif isinstance(node, ast.IfExp):
            sides = [node.body, node.orelse]
        else:
            sides = node.values if isinstance(node, ast.BoolOp) else node.elts[:6]
        for first, second in zip(sides, sides[1:]):
            yield swap(scene, first, second, 1.0)


def swap(scene: EditContext, first: ast.AST, second: ast.AST, weight: float) -> Change:
    (start, middle), (resume, end) = scene.source.span(first), scene.source.span(second)
    one, other = scene.text(first), scene.text(second)
    return Change(start, end, other + scene.source.text[middle:resume] + one, weight, f"swap `{one}` and `{other}`")


@strategy(
    Example("def f(a, b):\n    return a + b / 2  #!", "(a + b) / 2", "assert f(2, 4) == 3"),
    prior=0.2,
)
def missing_brackets(scene: EditContext) -> Iterator[Change]:
    for outer in scene.site.find(ast.BinOp, ast.BoolOp):
        sides = _operands(outer)
        for left, right in zip(sides, sides[1:]):
            for inner, pick in ((right, 0), (left, -1)):
                if type(inner) is type(outer) and binding(inner) >= binding(outer):
                    near = _operands(inner)[pick]
                    start = scene.source.span(left if inner is right else near)[0]
                    end = scene.source.span(near if inner is right else right)[1]
                    text = scene.source.text[start:end]
                    yield Change(start, end, f"({text})", 1.0, f"work out `{text}` first")
