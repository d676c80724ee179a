"""Reorders statements, the branches of an `if` or a `try`, and functions that a decorator registers, such as routes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from ..code import names
from ..code.sites import EXITS, FUNCTIONS, first_line
from .decorators import POINTED_TO, definitions
from .edit_context import Change, EditContext, Example, strategy

FURTHEST = 3  # statements
PLACEHOLDER = re.compile(r"\{[^}]*\}|<[^>]*>|(?<=/):\w+|\*")


def _span(context: EditContext, first: Any, last: Any = None) -> tuple[int, int]:
    """The statements' whole lines, with the comments just above them and without the last line end."""
    source, line, last = context.source, first_line(first), last or first
    while source.line(line - 1).lstrip().startswith("# "):
        line -= 1
    return source.line_start(line), source.line_start(last.end_lineno) + len(source.line(last.end_lineno).rstrip("\n"))


def _swapped(context: EditContext, first: tuple[int, int], second: tuple[int, int], reason: str) -> Change:
    text = context.source.text
    return context.together([(*first, text[slice(*second)]), (*second, text[slice(*first)])], 1.0, reason)


def _statements(context: EditContext) -> Iterator[Change]:
    node, block = context.node, context.site.block
    following = block[block.index(node) + 1 :][:FURTHEST]
    for count, last in enumerate(following, 1):
        if isinstance(last, EXITS) or last.lineno == node.end_lineno:
            break
        too_early = any(map(context.blames, names.bound_in(last) & context.site.reads))
        boost = 30.0 if too_early else 1 / count**2
        reason = f"move it below line {last.lineno}"
        yield _swapped(context, _span(context, node), _span(context, following[0], last), reason).boosted(boost)
        if count > 1:
            passed, reason = _span(context, node, following[count - 2]), f"move line {last.lineno} above it"
            yield _swapped(context, passed, _span(context, last), reason).boosted(boost)


def _branches(context: EditContext, node: ast.If) -> Iterator[Change]:
    """A wide test hides a narrower one that comes after it."""

    def span(branch: ast.If) -> tuple[int, int]:
        keyword = "elif" if context.text(branch).startswith("elif") else "if"
        return context.source.span(branch)[0] + len(keyword), _span(context, branch.body[-1])[1]

    later = node
    while later.orelse and isinstance(later.orelse[0], ast.If) and context.text(later.orelse[0]).startswith("elif"):
        later = later.orelse[0]
        yield _swapped(context, span(node), span(later), f"test `{context.text(later.test)}` first")


@strategy(
    Example("def f(a):\n    b = a  #!\n    a += 1\n    return b", "a += 1\n    b = a", "assert f(1) == 2"),
    Example("def f(a):\n    b = c  #!\n    a += 1\n    c = a\n    return b", "c = a\n    b = c", "assert f(1) == 2"),
    Example(
        "def f(n):\n    if n > 1:  #!\n        return 'some'\n    elif n > 9:\n        return 'many'",
        "if n > 9:\n        return 'many'\n    elif n > 1:",
        "assert f(10) == 'many'",
    ),
    Example(
        "def f(d):\n    try:\n        d[0]\n    except LookupError:  #!\n        return 1\n"
        "    except KeyError:\n        return 2",
        "return 2\n    except LookupError:",
        "assert f({}) == 2",
    ),
    prior=0.1,
)
def wrong_order(context: EditContext) -> Iterator[Change]:
    node = context.node
    if isinstance(node, ast.ExceptHandler) or (context.site.is_statement and node is not context.site.function):
        yield from _statements(context)
    if isinstance(node, ast.If):
        yield from _branches(context, node)


def _registrations(context: EditContext, node: Any) -> dict[str, str]:
    """The function's decorators, each with the path or pattern that it is given. That may be empty."""
    found = {}
    for decorator in node.decorator_list if isinstance(node, FUNCTIONS) else []:
        call = decorator if isinstance(decorator, ast.Call) else None
        path = getattr(call.args[0], "value", "") if call and call.args else ""
        found[context.text(call.func if call else decorator)] = path if isinstance(path, str) else ""
    return found


def _hides(pattern: str, path: str) -> bool:
    parts = PLACEHOLDER.split(pattern)
    return len(parts) > 1 and bool(re.fullmatch("[^/]+".join(map(re.escape, parts)), path))


@strategy(
    Example(
        "ROUTES = []  #!\nget = lambda path: ROUTES.append\n"
        "@get('/a/{n}')\ndef one():\n    return 1\n@get('/a/all')\ndef every():\n    return 2",
        "return 2\n@get('/a/{n}')",
        "assert ROUTES[0]() == 2",
    ),
    Example(
        "RULES = []\n@RULES.append\ndef one():\n    return 1  #!\n@RULES.append\ndef two():\n    return 2",
        "return 2\n@RULES.append\ndef one",
        "assert RULES[0]() == 2",
    ),
)
def registered_too_late(context: EditContext) -> Iterator[Change]:
    """The first match wins. A hidden route never runs and is no suspect, so every site of its file offers the move."""
    for site in (site for site in definitions(context.source) if site.node.decorator_list):
        ours, following = _registrations(context, site.node), site.block[site.block.index(site.node) :]
        answered = site.node is context.site.function and context.opens_its_function and not site.around
        if not (answered or any(map(PLACEHOLDER.search, ours.values()))):
            continue
        for distance, (above, later) in enumerate(zip(following, following[1:]), 1):
            shared = {name: path for name, path in _registrations(context, later).items() if name in ours}
            hidden = any(_hides(ours[name], path) for name, path in shared.items())
            if hidden or (shared and answered):
                reason = f"register `{later.name}` before `{site.node.name}`"
                change = _swapped(context, _span(context, site.node, above), _span(context, later), reason)
                yield change.boosted(POINTED_TO if hidden else 0.1 / distance)
