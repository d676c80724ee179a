"""Repairs control flow: a missing `return`, the wrong jump, and statements that are misindented."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from ..code.sites import DEFINITIONS, blocks_of, first_line
from . import ingredients
from .edit_context import Change, EditContext, Example, strategy

STRINGS = (ast.Constant, ast.JoinedStr)
KEYWORDS: dict[type, tuple[str, dict[str, float]]] = {
    ast.Break: ("break", {"continue": 0.8, "return": 0.2}),
    ast.Continue: ("continue", {"break": 0.8, "return": 0.2}),
    ast.Pass: ("pass", {"continue": 0.3, "break": 0.3, "return": 0.2, "raise": 0.2}),
    ast.While: ("while", {"if": 0.2}),
    ast.If: ("if", {"while": 0.1, "elif": 0.3}),
    ast.Return: ("return", {"yield": 0.03, "raise": 0.02}),
}


@strategy(
    Example("def f(a):\n    a + 1  #!", "return a + 1", "assert f(1) == 2"),
    Example("def f(a):\n    b = a + 1  #!", "    return b", "assert f(1) == 2"),
    Example("def f(a):\n    a.strip()  #!\n    return a", "a = a.strip()", "assert f(' x') == 'x'"),
    Example("def f(a):\n    if a:\n        ValueError(a)  #!", "raise ValueError(a)", "raises(ValueError, f, 1)"),
    prior=1.2,
)
def missing_return(context: EditContext) -> Iterator[Change]:
    if not context.site.function:
        return
    node, last = context.node, context.node is context.site.block[-1]
    start = context.source.span(node)[0]
    if isinstance(node, ast.Expr):
        value = node.value
        if last:
            idle = not isinstance(value, (ast.Call, ast.Await, ast.Yield, ast.YieldFrom))
            yield Change(start, start, "return ", 0.9, "return the value", boost=5.0 if idle else 1.0)
        yield Change(start, start, "yield ", 0.03, "yield the value")
        if isinstance(value, ast.Call):
            if context.text(value.func).endswith(("Error", "Exception")):
                yield Change(start, start, "raise ", 2.0, "raise the exception")
            owner = [value.func.value] if isinstance(value.func, ast.Attribute) else []
            for target in [*owner, *value.args[:1]]:
                if isinstance(target, (ast.Name, ast.Attribute)) and context.text(target) != "self":
                    yield Change(start, start, f"{context.text(target)} = ", 0.1, "keep the result")
    if True in context.positions:
        share = 0.8 if context.site.parent and context.site.parent.node is context.site.function else 0.15
        assigned = (target for target in context.site.find(ast.Name) if isinstance(target.ctx, ast.Store))
        results = {**ingredients.values(context), **{target.id: 3.0 for target in assigned}}
        for name, weight in {**results, "True": 0.3, "False": 0.3}.items():
            yield context.insert([f"return {name}"], weight, f"return `{name}`", after=True).boosted(share)
    if isinstance(node, ast.Return) and (node.value is None or context.text(node.value) == "None"):
        for name, weight in ingredients.values(context).items():
            yield context.replace(node, f"return {name}", 0.3 * weight, f"return `{name}`")


@strategy(
    Example(
        "def f(a):\n    for x in a:\n        if x < 0:\n            yield 0  #!\n        yield x",
        "yield 0  #!\n            continue",
        "assert list(f([-1, 1])) == [0, 1]",
    ),
    prior=0.4,
)
def missing_jump(context: EditContext) -> Iterator[Change]:
    """A branch of a loop that deals with its case, and then falls through to the general one."""
    branch = context.site.parent
    if True in context.positions and context.site.in_loop and branch and isinstance(branch.node, ast.If):
        jumps = {"break": 0.4} if branch.node is branch.block[-1] else {"continue": 0.6, "break": 0.4}
        yield from (context.insert([jump], weight, f"add `{jump}`", after=True) for jump, weight in jumps.items())


@strategy(
    Example(
        "def f(a):\n    for x in a:\n        if x < 0:\n            break  #!\n        yield x",
        "continue",
        "assert list(f([-1, 1])) == [1]",
    ),
    prior=0.6,
)
def wrong_jump(context: EditContext) -> Iterator[Change]:
    start = context.source.span(context.node)[0]
    old, options = KEYWORDS.get(type(context.node), ("", {}))
    if context.source.text.startswith("elif", start):
        old, options = "elif", {"if": 0.3}
    for new, weight in options.items():
        yield Change(start, start + len(old), new, weight, f"use `{new}` instead of `{old}`")


def _moved(context: EditContext, statements: list[Any], indent: str, weight: float, reason: str) -> Change:
    """Indent the statements anew, except for the lines inside their triple-quoted strings."""
    source, first, last = context.source, first_line(statements[0]), statements[-1].end_lineno
    old = source.indent(first)
    strings = (part for node in statements for part in ast.walk(node) if isinstance(part, STRINGS))
    quoted = {
        line
        for part in strings
        if source.segment(part).endswith(('"""', "'''"))
        for line in range(part.lineno + 1, (part.end_lineno or 0) + 1)
    }
    lines = [
        indent + text[len(old) :] if text.startswith(old) and text.strip() and number not in quoted else text
        for number, text in ((number, source.line(number)) for number in range(first, last + 1))
    ]
    return Change(source.line_start(first), source.line_start(last + 1), "".join(lines), weight, reason)


@strategy(
    Example(
        "def f(a):\n    n = 0\n    for x in a:\n        n += x\n        return n  #!",
        "n += x\n    return n",
        "assert f([1, 2]) == 3",
    ),
    Example(
        "def f(a):\n    n = 0\n    for x in a:\n        y = x\n    n += y  #!\n    return n",
        "        n += y",
        "assert f([1, 2]) == 3",
    ),
    prior=0.8,
)
def wrong_indentation(context: EditContext) -> Iterator[Change]:
    site, block = context.site, context.site.block
    if not site.is_statement:
        return
    index = block.index(context.node)
    # The statement that belongs elsewhere may never run, so a block's header also moves its last statement.
    tails = [(block[index:], site.parent)] if index else []
    tails += [(inner[-1:], site) for inner in blocks_of(context.node)[-1:] if len(inner) > 1]
    for statements, header in tails:
        for share in (1.0, 0.3):
            if header is None or isinstance(header.node, DEFINITIONS):
                break
            indent, reason = context.source.indent(header.line), f"move it out of the block of line {header.line}"
            yield _moved(context, statements, indent, share / len(statements) ** 2, reason)
            header = header.parent
    above = block[index - 1] if index else None
    for share in (1.0, 0.4, 0.2):
        if above is None or isinstance(above, DEFINITIONS) or not blocks_of(above):
            break
        inner = blocks_of(above)[-1]
        indent, reason = context.source.indent(inner[0].lineno), f"move it into the block of line {above.lineno}"
        if indent != context.source.indent(above.lineno):
            for count in range(1, min(len(block) - index, 4) + 1):
                yield _moved(context, block[index : index + count], indent, share / count**2, reason)
        above = inner[-1]
