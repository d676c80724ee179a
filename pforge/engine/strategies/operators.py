"""Repairs a wrong operator, operands that are the wrong way round, and missing brackets."""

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


def _between(context: EditContext, left: ast.AST, right: ast.AST) -> re.Match[str] | None:
    matches = SYMBOL.finditer(context.source.text, context.source.span(left)[1], context.source.span(right)[0])
    return next((match for match in matches if match[1]), None)


def _operands(node: Any) -> list[ast.expr]:
    """The expressions on either side of a node's operators, from left to right."""
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.BoolOp):
        return node.values
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return [node.target if isinstance(node, ast.AugAssign) else node.targets[-1], node.value]


def _neighbours(nodes: list[ast.expr]) -> Iterator[tuple[ast.expr, ast.expr]]:
    return zip(nodes, nodes[1:])


@strategy(
    Example("def f(a, b):\n    return a - b  #!", "a + b", "assert f(2, 3) == 5"),
    Example("def f(a):\n    return [x for x in a if x < 2]  #!", "x <= 2", "assert f([2]) == [2]"),
    Example("def f(a, b):\n    a = b  #!\n    return a", "a += b", "assert f(2, 3) == 5"),
    Example("def f(a, b):\n    return a and b  #!", "a or b", "assert f(0, 3) == 3"),
    prior=1.3,
)
def wrong_operator(context: EditContext) -> Iterator[Change]:
    nodes = context.site.find(ast.BinOp, ast.Compare, ast.BoolOp, ast.AugAssign, ast.Assign)
    for left, right in (pair for node in nodes for pair in _neighbours(_operands(node))):
        if match := _between(context, left, right):
            old = " ".join(match[1].split())
            for table in (ARITHMETIC, COMPARISONS, LOGIC, ASSIGNMENTS):
                for new, weight in table.get(old, {}).items():
                    yield Change(*match.span(), new, weight / 10, f"use `{new}` instead of `{old}`")
    for node in context.site.find(ast.BoolOp):
        if len(node.values) > 2:
            word = "and" if isinstance(node.op, ast.Or) else "or"
            text = f" {word} ".join(context.operand(value, binding(node) + 1) for value in node.values)
            yield context.replace(node, text, 0.7, f"join the conditions with `{word}`", binding(node) - 1)


@strategy(
    Example("def f(a, b):\n    return a - b  #!", "b - a", "assert f(2, 3) == 1"),
    Example("def f(a, b):\n    return a, b  #!", "return b, a", "assert f(2, 3) == (3, 2)"),
    prior=0.25,
)
def swapped_operands(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Tuple, ast.List):
        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], (ast.In, ast.NotIn)):
            continue  # `wrong_operator` turns other comparisons round
        for first, second in _neighbours(node.elts[:6] if isinstance(node, (ast.Tuple, ast.List)) else _operands(node)):
            yield swap(context, first, second, 1.0)


def swap(context: EditContext, first: ast.AST, second: ast.AST, weight: float) -> Change:
    (start, middle), (resume, end) = context.source.span(first), context.source.span(second)
    left, right = context.text(first), context.text(second)
    return Change(start, end, right + context.source.text[middle:resume] + left, weight, f"swap `{left}` and `{right}`")


@strategy(Example("def f(a, b):\n    return a + b / 2  #!", "(a + b) / 2", "assert f(2, 4) == 3"), prior=0.2)
def missing_brackets(context: EditContext) -> Iterator[Change]:
    for outer in context.site.find(ast.BinOp, ast.BoolOp):
        for left, right in _neighbours(_operands(outer)):
            for inner, pick in ((right, 0), (left, -1)):
                if type(inner) is type(outer) and binding(inner) >= binding(outer):
                    near = _operands(inner)[pick]
                    start = context.source.span(left if inner is right else near)[0]
                    end = context.source.span(near if inner is right else right)[1]
                    text = context.source.text[start:end]
                    yield Change(start, end, f"({text})", 1.0, f"work out `{text}` first")
