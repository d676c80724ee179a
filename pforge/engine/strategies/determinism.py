"""Repairs code whose result depends on where it runs: on the order of a set, or on the machine's time zone."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..code import names
from ..code.sites import name_of
from .edit_context import ATOM, CHOICE, Change, EditContext, Example, Piece, strategy
from .imports import import_at_top


def _is_iterated(context: EditContext, node: ast.AST) -> bool:
    parent = context.site.parents[node]
    if isinstance(parent, ast.Call):
        return node in parent.args and name_of(parent.func) in ("list", "tuple", "join", "enumerate", "iter")
    return getattr(parent, "iter", None) is node


@strategy(
    Example("def f(a):\n    return list(set(a))  #!", "list(dict.fromkeys(a))", "assert f([2, 1, 2]) == [2, 1]"),
    Example("def f(a):\n    return [n for n in a]  #!", "in sorted(a)", "assert f({8, 1}) == [1, 8]"),
)
def order_of_a_set(context: EditContext) -> Iterator[Change]:
    for node in (node for node in context.site.values if _is_iterated(context, node)):
        is_made_here = isinstance(node, ast.Call) and context.text(node.func) == "set"
        if isinstance(node, ast.Call) and is_made_here and len(node.args) == 1:
            yield context.replace(node.func, "dict.fromkeys", 1.0, "keep the order in which the items come")
        parent = context.site.parents[node]
        if is_made_here or isinstance(node, ast.SetComp) or isinstance(context.value(node), (set, frozenset)):
            whole = parent if isinstance(parent, ast.Call) and context.text(parent.func) == "list" else node
            yield context.replace(whole, f"sorted({context.operand(node, CHOICE)})", 1.0, "sort the set's items")


def _reference(context: EditContext, module: str, name: str) -> tuple[str, list[Piece]]:
    """How the file can refer to a name of a module, and the edit that imports it, if one is needed."""
    source = context.source
    for node in source.tree.body if source.tree else ():
        if isinstance(node, ast.Import) and (alias := next((one for one in node.names if one.name == module), None)):
            return f"{alias.asname or module}.{name}", []
        if isinstance(node, ast.ImportFrom) and node.module == module and name not in names.globals_of(source):
            whole = sorted([name, *map(ast.unparse, node.names)], key=lambda word: (not word.isupper(), word))
            return name, [(*source.span(node), f"from {module} import {', '.join(whole)}")]
    is_known = name in names.globals_of(source)
    return name, [] if is_known else [import_at_top(source, f"from {module} import {name}")[:3]]


@strategy(
    Example(
        "from datetime import datetime\ndef f(t):\n    return datetime.fromtimestamp(t)  #!",
        "datetime, timezone\ndef f(t):\n    return datetime.fromtimestamp(t, timezone.utc)",
        "assert f(0).isoformat() == '1970-01-01T00:00:00+00:00'",
    ),
)
def local_time(context: EditContext) -> Iterator[Change]:
    for call in context.site.find(ast.Call):
        method, end = name_of(call.func), context.source.span(call)[1]
        if call.keywords or method not in ("fromtimestamp", "now", "astimezone", "timestamp", "mktime"):
            continue
        needed = ("calendar", "timegm") if method == "mktime" else ("datetime", "timezone")
        zone, imports = _reference(context, *needed)
        if method == "mktime":
            yield context.together([*imports, (*context.source.span(call.func), zone)], 1.0, "read the time as UTC")
        elif method == "timestamp" and isinstance(call.func, ast.Attribute):
            text = f"{context.operand(call.func.value, ATOM)}.replace(tzinfo={zone}.utc)"
            yield context.together(
                [*imports, (*context.source.span(call.func.value), text)], 1.0, "read the time as UTC"
            )
        elif len(call.args) == (method == "fromtimestamp"):
            start = context.source.span(call.args[0])[1] if call.args else end - 1
            aware = f"{', ' if call.args else ''}{zone}.utc)"
            for text, weight in ((aware, 1.0), (f"{aware}.replace(tzinfo=None)", 0.3)):
                yield context.together([*imports, (start, end, text)], weight, "use UTC instead of the local time")
