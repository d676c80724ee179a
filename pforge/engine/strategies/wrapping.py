"""Adds a call that is missing around a value, or removes one that is too many."""

from __future__ import annotations

import ast
import functools
import inspect
from collections import Counter
from collections.abc import Iterator

from ..code.live import UNKNOWN
from ..code.sites import FUNCTIONS
from ..code.source import Source
from . import ingredients
from .edit_context import ATOM, BITS, CHOICE, COMPARISON, POWER, Change, EditContext, Example, strategy

CONVERSIONS = {
    "str": 1.0, "int": 1.0, "list": 1.0, "len": 0.8, "tuple": 0.6, "float": 0.5, "abs": 0.5, "sorted": 0.5, "set": 0.4,
    "bool": 0.4, "dict": 0.4, "repr": 0.3, "reversed": 0.3, "iter": 0.3, "round": 0.3, "sum": 0.2, "max": 0.2,
    "min": 0.2, "type": 0.2, "enumerate": 0.2, "range": 0.2, "next": 0.2, "any": 0.1, "all": 0.1, "frozenset": 0.1,
}  # fmt: skip
METHODS = {
    "strip": 1.0, "lower": 1.0, "upper": 0.6, "copy": 0.8, "items": 0.8, "values": 0.6, "keys": 0.3, "split": 0.3,
    "rstrip": 0.4, "lstrip": 0.3, "encode": 0.3, "decode": 0.3, "title": 0.1, "splitlines": 0.1,
}  # fmt: skip


@functools.cache
def _habits(source: Source) -> tuple[list[ingredients.Snippet], Counter[str]]:
    """The functions that the file calls with one argument, and the methods that it calls with none."""
    calls = ingredients.calls_in(source)
    single = [call.func for call in calls if len(call.args) == 1 and isinstance(call.func, (ast.Name, ast.Attribute))]
    bare = Counter(call.func.attr for call in calls if isinstance(call.func, ast.Attribute) and not call.args)
    return [ingredients.snippet(source, function) for function in single], bare


def _wrappers(context: EditContext) -> dict[str, float]:
    found = dict(CONVERSIONS)
    for piece in _habits(context.source)[0]:
        if piece.free.issubset(context.variables) and "(" not in piece.text:
            found[piece.text] = min(found.get(piece.text, 0) + 0.5 * ingredients.nearness(context, piece.line), 2.5)
    counts = ingredients.word_counts(context.source)
    for node in context.source.nodes:
        if isinstance(node, FUNCTIONS) and not node.name.startswith("__"):
            name = f"self.{node.name}" if node.args.args and node.args.args[0].arg == "self" else node.name
            if len(node.args.args) - name.startswith("self.") - len(node.args.defaults) == 1:
                found.setdefault(name, 0.15)
    for name in [*context.variables, *context.live.module]:
        if not name.startswith("__") and callable(context.live.value(name)):
            likely = name in context.variables or not counts[name]
            found.setdefault(name, 3.0 if name in context.unused else 0.3 if likely else 0.05)
    alive = {name: weight for name, weight in found.items() if not context.live or callable(context.live.value(name))}
    return {name: weight for name, weight in alive.items() if name not in ("print", "exit", "eval", "exec", "input")}


@strategy(
    Example("def f(a):\n    return a + 1  #!", "int(a) + 1", "assert f('1') == 2"),
    Example("def f(a):\n    return a == 'x'  #!", "a.lower() == 'x'", "assert f('X')"),
    Example(
        "def f(a, b):\n    return [a] if b else (a,)  #!", "[int(a)] if b else (int(a),)", "assert f('1', 1) == [1]"
    ),
    prior=0.9,
    depth=1,
)
def missing_call(context: EditContext) -> Iterator[Change]:
    wrappers, bare = _wrappers(context), _habits(context.source)[1]
    for node in context.site.values[:40]:
        if isinstance(node, (ast.Slice, ast.Starred, ast.Lambda)) or context.is_called(node):
            continue
        text, value = context.operand(node, CHOICE), context.value(node)
        share = 0.1 if isinstance(node, ast.Constant) or text == "self" else 0.4 if context.is_owner(node) else 1.0
        share *= 4 if context.site.is_idle else 1
        inner = text[1:-1] if isinstance(node, ast.GeneratorExp) else text
        twins = [twin for twin in context.site.values if isinstance(twin, ast.Name) and twin.id == text]
        is_plain = type(value) in (int, float, str, list, tuple, dict)
        for name, weight in wrappers.items():
            fails = name in CONVERSIONS and is_plain and not context.live.samples(f"{name}({text})")
            reason = f"pass `{text}` through `{name}`"
            yield context.replace(node, f"{name}({inner})", weight * (0.05 if fails else 1), reason).boosted(share)
            if name in CONVERSIONS and not fails and len(twins) > 1 and node is twins[0]:
                pieces = [(*context.source.span(twin), f"{name}({text})") for twin in twins]
                yield context.together(pieces, 0.15 * weight, f"pass each `{text}` through `{name}`")
        # A method often delegates to a method of the same name.
        namesake = [context.site.function.name] if context.site.function and not context.is_owner(node) else []
        for name in dict.fromkeys([*METHODS, *bare, *namesake]):
            weight = METHODS.get(name, 0) + min(0.3 * bare[name], 1.5) + (2 if name in namesake else 0)
            if value is UNKNOWN or hasattr(type(value), name):
                call = f"{context.operand(node, ATOM)}.{name}()"
                weight *= 0.5 if value is UNKNOWN else 2
                yield context.replace(node, call, weight, f"call `.{name}()` on `{text}`").boosted(share)


@strategy(
    Example("def f(a):\n    return a.upper  #!", "a.upper()", "assert f('x') == 'X'"),
    Example("def f(a):\n    return abs(a)  #!", "return a  #", "assert f(-1) == -1"),
    Example("def f(a):\n    return a.real()  #!", "return a.real  #", "assert f(1) == 1"),
    Example(
        "import asyncio\nasync def g():\n    return 1\nasync def f():\n    return g()  #!",
        "await g()",
        "assert asyncio.run(f()) == 1",
    ),
    Example(
        "def f(m):\n    end = m  #!\n    return end + 1", "m.end()", "assert f(__import__('re').match('x', 'x')) == 2"
    ),
    prior=0.5,
)
def called_or_not(context: EditContext) -> Iterator[Change]:
    for node in context.site.values:
        text = context.text(node)
        if isinstance(node, (ast.Name, ast.Attribute)) and not context.is_called(node):
            value = context.value(node)
            if callable(value) or (value is UNKNOWN and isinstance(node, ast.Attribute)):
                weight = 1.0 if inspect.isroutine(value) else 0.1
                yield context.replace(node, f"{text}()", weight, f"call `{text}`")
            for name in sorted(context.site.writes) if value is not UNKNOWN and not context.is_owner(node) else []:
                if callable(getattr(type(value), name, None)):  # a variable is often named after the method
                    yield context.replace(node, f"{text}.{name}()", 1.0, f"call `.{name}()` on `{text}`")
        if not isinstance(node, ast.Call):
            continue
        function, callee = context.value(node.func), context.text(node.func)
        if node.args:
            yield context.unwrap(node, node.args[0], 0.25, f"do not call `{callee}`")
        else:
            if isinstance(node.func, ast.Attribute):
                yield context.unwrap(node, node.func.value, 0.25, f"do not call `.{node.func.attr}()`")
            yield context.replace(node, callee, 0.05 if callable(function) else 1.0, f"do not call `{callee}`")
        awaited = isinstance(context.site.parents[node], ast.Await)
        if isinstance(context.site.function, ast.AsyncFunctionDef) and not awaited:
            weight = 4.0 if inspect.iscoroutinefunction(function) else 0.3
            yield context.replace(node, f"await {text}", weight, f"await `{text}`", POWER)


@strategy(
    Example("def f(a):\n    return [a]  #!", "list(a)", "assert f((1, 2)) == [1, 2]"),
    Example("def f(a):\n    return list(a)  #!", "[a]", "assert f('xy') == ['xy']"),
    Example("def f(d, k):\n    if d.get(k):  #!\n        return 1", "k in d", "assert f({1: 0}, 1) == 1"),
    prior=0.5,
)
def false_friend(context: EditContext) -> Iterator[Change]:
    """Two spellings that look alike, and differ for some values."""
    for node in context.site.values:
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)) and len(node.elts) == 1:
            text = f"{type(node).__name__.lower()}({context.text(node.elts[0])})"
            yield context.replace(node, text, 0.7, f"use the items of `{context.text(node.elts[0])}`")
        if not (isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords):
            continue
        argument = context.operand(node.args[0], BITS)
        if context.text(node.func) == "list":
            yield context.replace(node, f"[{argument}]", 0.4, f"take `{argument}` as one item")
        elif isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node in context.conditions:
            text = f"{argument} in {context.text(node.func.value)}"
            yield context.replace(node, text, 1.0, "test for the key, not for its value", COMPARISON)
