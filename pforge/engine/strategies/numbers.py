"""A wrong number or truth value, and a boundary that is off by one."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import Any

from ..code.live import UNKNOWN
from ..code.sites import FUNCTIONS, name_of
from ..code.smells import unusual_defaults
from . import ingredients
from .edit_context import ATOM, OR, PRODUCT, SIGN, SUM, Change, EditContext, Example, binding, strategy

UNITS = (2, 7, 8, 10, 12, 16, 24, 60, 100, 255, 256, 365, 1000, 1024, 3600)
EMPTY = ("None", "0", "1", "True", "False", '""', "()", "[]", "{}", "-1")


def _literals(scene: EditContext) -> Iterator[tuple[ast.expr, Any]]:
    for node in scene.site.find(ast.Constant):
        parent = scene.site.parents[node]
        if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.USub) and type(node.value) in (int, float):
            yield parent, -node.value
        else:
            yield node, node.value


def _near_numbers(scene: EditContext, old: float) -> dict[float, float]:
    near: list[tuple[float, float]] = [(old + 1, 6), (old - 1, 6), (0, 1.5), (1, 1.5), (-old, 1.5), (-1, 0.7), (2, 0.7)]
    near += [(old + 2, 0.8), (old - 2, 0.8), (old * 2, 1), (old * 10, 1)]
    near += [
        (old / by, 1) if isinstance(old, float) else (old // by, 1)
        for by in (2, 10)
        if isinstance(old, float) or old % by == 0
    ]
    near += [(value, 0.5 * weight) for value, weight in ingredients.constants(scene, (int, float)).items()]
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
def wrong_constant(scene: EditContext) -> Iterator[Change]:
    for node, old in _literals(scene):
        options: dict[str, float] = {}
        if isinstance(old, bool):
            options = {str(not old): 0.9, "None": 0.1}
        elif old is None:
            options = dict.fromkeys(EMPTY[1:], 0.04)
        elif isinstance(old, (int, float)) and abs(old) < 1e300:
            hexadecimal = scene.text(node).lower().startswith("0x")
            for value, weight in _near_numbers(scene, old).items():
                options[hex(value) if hexadecimal and isinstance(value, int) else repr(value)] = weight
            options["None"] = 0.3
        for text, weight in options.items():
            reason = f"use `{text}` instead of `{scene.text(node)}`"
            yield scene.replace(node, text, weight, reason, SIGN if text.startswith("-") else ATOM)


@strategy(
    Example("def f(a, sep=0):  #!\n    return a.split(sep)", "sep=None", "assert f('x y') == ['x', 'y']"),
    Example("def f(a):\n    return a.get('k', [])  #!", "a.get('k', {})", "assert f({}) == {}"),
    prior=0.3,
)
def wrong_default(scene: EditContext) -> Iterator[Change]:
    defaults = [*scene.node.args.defaults, *scene.node.args.kw_defaults] if isinstance(scene.node, FUNCTIONS) else []
    for name, value, usual in unusual_defaults(scene.site):
        yield scene.replace(value, usual, 1.0, f"let `{name}` default to `{usual}`")._replace(boost=8.0)
    for node in scene.site.values:
        if node in defaults or scene.text(node) in ('""', "''", "()", "[]", "{}", "set()"):
            for text in (*EMPTY, "set()"):
                weight = 0.5 if text == "None" else 0.1
                yield scene.replace(node, text, weight, f"use `{text}` instead of `{scene.text(node)}`")


def _counts(scene: EditContext, node: ast.expr) -> float:
    """How likely the expression is to be an index or a count."""
    if isinstance(node, (ast.Constant, ast.Starred, ast.Slice)) or scene.is_called(node) or scene.is_owner(node):
        return 0.0
    parent, value = scene.site.parents[node], scene.value(node)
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
def off_by_one(scene: EditContext) -> Iterator[Change]:
    for node in scene.site.values:
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)) and scene.text(node.right) == "1":
            yield scene.replace(node, scene.text(node.left), 1.2, "do not shift by one", binding(node.left))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.USub, ast.Invert)):
            yield scene.replace(node, scene.text(node.operand), 0.5, "drop the sign", binding(node.operand))
        elif isinstance(node, ast.Slice) and not node.step:
            lower, upper = (scene.text(part) if part else "" for part in (node.lower, node.upper))
            for text in sorted(
                {f"{lower or 1}:{upper}", f"{lower}:{upper or -1}", f"{lower}:", f":{upper}", f"{upper}:{lower}"}
            ):
                yield scene.replace(node, text, 0.15, f"take the slice `[{text}]`")
        elif weight := _counts(scene, node):
            for sign, word in (("+", "add"), ("-", "subtract")):
                yield scene.replace(node, f"{scene.operand(node, SUM)} {sign} 1", weight * 0.4, f"{word} one", SUM)
            yield scene.replace(node, f"-{scene.operand(node, SIGN)}", weight * 0.1, "change the sign", SIGN)


@strategy(
    Example("def f(a, b, fee):\n    return a * b  #!", "a * b + fee", "assert f(2, 3, 1) == 7"),
    Example("def f(a, b):\n    return a  #!", "a or b", "assert f(None, 3) == 3"),
    prior=0.3,
    depth=1,
)
def missing_term(scene: EditContext) -> Iterator[Change]:
    known = ingredients.values(scene)
    for node in scene.site.values:
        if isinstance(node, (ast.Slice, ast.Starred, ast.Compare)) or scene.is_called(node) or scene.is_owner(node):
            continue
        own = scene.value(node)
        whole = 1.0 if isinstance(scene.site.parents[node], ast.stmt) else 0.3
        for name, weight in known.items():
            other, symbols = scene.live.value(name), {}
            if type(other) in (int, float) and (own is UNKNOWN or type(own) in (int, float)):
                symbols = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}
            elif other is UNKNOWN or (
                type(other) in (str, bytes, list, tuple) and (own is UNKNOWN or type(own) is type(other))
            ):
                symbols = {"+": SUM}
            if own is None or (type(own) in (str, list, dict, int) and not own):
                symbols["or"] = OR
            for symbol, binds in symbols.items():
                text = f"{scene.operand(node, binds)} {symbol} {name}"
                yield scene.replace(node, text, 0.1 * weight * whole, f"take `{name}` into account", binds)
