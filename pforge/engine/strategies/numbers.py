"""Repairs a wrong number, truth value or default, a boundary that is off by one, and a missing term."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import Any

from ..code.live import UNKNOWN
from ..code.sites import FUNCTIONS, name_of
from ..code.smells import unusual_defaults
from . import ingredients
from .edit_context import ATOM, OR, PRODUCT, SIGN, SUM, Change, EditContext, Example, strategy
from .terms import SEQUENCE
from .wording import differing_numbers

UNITS = (2, 7, 8, 10, 12, 16, 24, 60, 100, 255, 256, 365, 1000, 1024, 3600)
EMPTY = ("None", "0", "1", "True", "False", '""', "()", "[]", "{}", "-1")


def _literals(context: EditContext) -> Iterator[tuple[ast.expr, Any]]:
    for node in context.site.find(ast.Constant):
        parent = context.site.parents[node]
        if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.USub) and type(node.value) in (int, float):
            yield parent, -node.value
        else:
            yield node, node.value


def _near_numbers(context: EditContext, old: float) -> dict[float, float]:
    near: list[tuple[float, float]] = [(old + 1, 6), (old - 1, 6), (0, 1.5), (1, 1.5), (-old, 1.5), (-1, 0.7), (2, 0.7)]
    near += [(old + 2, 0.8), (old - 2, 0.8), (old * 2, 1), (old * 10, 1)]
    if isinstance(old, float):
        near += [(old / 2, 1), (old / 10, 1)]
    else:
        near += [(old // by, 1) for by in (2, 10) if old % by == 0]
    near += [(value, 0.5 * weight) for value, weight in ingredients.constants(context, (int, float)).items()]
    near += [(unit, 0.5 if old / 2 <= unit <= old * 2 else 0.03) for unit in UNITS]
    near += [(old + step, 0.05) for step in range(-9, 10)]
    found: dict[float, float] = {}
    for value, weight in near:
        if value != old and math.isfinite(value):
            value = round(float(value), 12) if isinstance(old, float) else value
            found[value] = found.get(value, 0) + weight
    return found


@strategy(
    Example("def f(a):\n    return a[1]  #!", "a[0]", "assert f('xy') == 'x'"),
    Example("def f(a, up=False):  #!\n    return a.upper() if up else a", "up=True", "assert f('x') == 'X'"),
    Example("HOURS = 25  #!", "HOURS = 24", "assert HOURS * 2 == 48"),
    prior=1.3,
)
def wrong_constant(context: EditContext) -> Iterator[Change]:
    numbers = differing_numbers(context.clues.failure)
    for node, old in _literals(context):
        options: dict[str, float] = {}
        if isinstance(old, bool):
            options = {str(not old): 0.9, "None": 0.1}
        elif old is None:
            options = dict.fromkeys(EMPTY[1:], 0.04)
        elif isinstance(old, (int, float)) and abs(old) < 1e300:
            hexadecimal = context.text(node).lower().startswith("0x")
            for value, weight in _near_numbers(context, old).items():
                options[hex(value) if hexadecimal and isinstance(value, int) else repr(value)] = weight
            options["None"] = 0.3
            for expected in (new for shown, new in numbers if shown == repr(old)):
                weight = 1.0 if abs(old) < 10 else sum(options.values()) / 2  # one digit may be shown by chance
                yield context.substitute(node, expected, weight).boosted(4.0)
        for text, weight in options.items():
            yield context.substitute(node, text, weight, SIGN if text.startswith("-") else ATOM)


@strategy(
    Example("def f(a, sep=0):  #!\n    return a.split(sep)", "sep=None", "assert f('x y') == ['x', 'y']"),
    Example("def f(a):\n    return a.get('k', [])  #!", "a.get('k', {})", "assert f({}) == {}"),
    prior=0.3,
)
def wrong_default(context: EditContext) -> Iterator[Change]:
    header = context.node
    defaults = [*header.args.defaults, *header.args.kw_defaults] if isinstance(header, FUNCTIONS) else []
    for name, value, usual in unusual_defaults(context.site):
        yield context.replace(value, usual, 1.0, f"let `{name}` default to `{usual}`").boosted(8.0)
    for node in context.site.values:
        if node in defaults or context.text(node) in ('""', "''", "()", "[]", "{}", "set()"):
            for text in (*EMPTY, "set()"):
                yield context.substitute(node, text, 0.5 if text == "None" else 0.1)


def _counts(context: EditContext, node: ast.expr) -> float:
    """How likely the expression is to be an index or a count."""
    if isinstance(node, (ast.Constant, ast.Starred, ast.Slice)) or context.is_called(node) or context.is_owner(node):
        return 0.0
    parent, value = context.site.parents[node], context.value(node)
    if isinstance(node, ast.Call) and name_of(node.func) in ("len", "index", "find", "rfind", "count", "int"):
        value = 0
    if value is not UNKNOWN and type(value) not in (int, float):
        return 0.0
    bound = isinstance(parent, (ast.Slice, ast.Compare)) or (isinstance(parent, ast.Subscript) and node is parent.slice)
    bound |= isinstance(parent, ast.Call) and name_of(parent.func) == "range"
    if value is UNKNOWN:
        return 0.4 if bound else 0.1 if isinstance(node, (ast.BinOp, ast.Call, ast.Name)) else 0.0
    return 1.0 if bound else 0.4


@strategy(
    Example("def f(n):\n    return list(range(n))  #!", "range(n + 1)", "assert f(1) == [0, 1]"),
    Example("def f(a, i):\n    return a[i - 1]  #!", "a[i]", "assert f('xy', 1) == 'y'"),
    Example("def f(a):\n    return a[1:]  #!", "a[1:-1]", "assert f('(x)') == 'x'"),
    prior=0.7,
)
def off_by_one(context: EditContext) -> Iterator[Change]:
    for node in context.site.values:
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)) and context.text(node.right) == "1":
            yield context.unwrap(node, node.left, 1.2, "do not shift by one")
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.USub, ast.Invert)):
            yield context.unwrap(node, node.operand, 0.5, "drop the sign")
        elif isinstance(node, ast.Slice) and not node.step:
            lower, upper = (context.text(part) if part else "" for part in (node.lower, node.upper))
            slices = {f"{lower or 1}:{upper}", f"{lower}:{upper or -1}", f"{lower}:", f":{upper}", f"{upper}:{lower}"}
            for text in sorted(slices):
                yield context.replace(node, text, 0.15, f"take the slice `[{text}]`")
        elif weight := _counts(context, node):
            for sign, word in (("+", "add"), ("-", "subtract")):
                yield context.replace(node, f"{context.operand(node, SUM)} {sign} 1", weight * 0.4, f"{word} one", SUM)
            yield context.replace(node, f"-{context.operand(node, SIGN)}", weight * 0.1, "change the sign", SIGN)


@strategy(
    Example("def f(a, b, fee):\n    return a * b  #!", "a * b + fee", "assert f(2, 3, 1) == 7"),
    Example("def f(a, b):\n    return a  #!", "a or b", "assert f(None, 3) == 3"),
    prior=0.3,
    depth=1,
)
def missing_term(context: EditContext) -> Iterator[Change]:
    known = ingredients.values(context)
    for node in context.site.values:
        if isinstance(node, (ast.Slice, ast.Starred, ast.Compare)) or context.is_called(node) or context.is_owner(node):
            continue
        old = context.value(node)
        whole = 1.0 if isinstance(context.site.parents[node], ast.stmt) else 0.3
        for name, weight in known.items():
            term, symbols = context.live.value(name), {}
            if type(term) in (int, float) and (old is UNKNOWN or type(old) in (int, float)):
                symbols = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}
            elif term is UNKNOWN or (type(term) in SEQUENCE and (old is UNKNOWN or type(old) is type(term))):
                symbols = {"+": SUM}
            if old is None or (type(old) in (str, list, dict, int) and not old):
                symbols["or"] = OR
            for symbol, binds in symbols.items():
                text = f"{context.operand(node, binds)} {symbol} {name}"
                yield context.replace(node, text, 0.1 * weight * whole, f"take `{name}` into account", binds)
