"""A missing `return`, the wrong jump, and statements at the wrong depth or in the wrong order."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from ..code.sites import EXITS, FUNCTIONS, blocks_of
from . import ingredients
from .edit_context import Change, EditContext, Example, strategy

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
def missing_return(scene: EditContext) -> Iterator[Change]:
    if not scene.site.function:
        return
    node, last = scene.node, scene.node is scene.site.block[-1]
    start = scene.source.span(node)[0]
    if isinstance(node, ast.Expr):
        value = node.value
        if last:
            idle = not isinstance(value, (ast.Call, ast.Await, ast.Yield, ast.YieldFrom))
            yield Change(start, start, "return ", 0.9, "return the value", boost=5.0 if idle else 1.0)
        yield Change(start, start, "yield ", 0.03, "yield the value")
        if isinstance(value, ast.Call):
            if scene.text(value.func).endswith(("Error", "Exception")):
                yield Change(start, start, "raise ", 2.0, "raise the exception")
            owner = [value.func.value] if isinstance(value.func, ast.Attribute) else []
            for target in [*owner, *value.args[:1]]:
                if isinstance(target, (ast.Name, ast.Attribute)) and scene.text(target) != "self":
                    yield Change(start, start, f"{scene.text(target)} = ", 0.1, "keep the result")
    if True in scene.positions:
        share = 0.8 if scene.site.parent and scene.site.parent.node is scene.site.function else 0.15
        assigned = (target for target in scene.site.find(ast.Name) if isinstance(target.ctx, ast.Store))
        results = {**ingredients.values(scene), **{target.id: 3.0 for target in assigned}}
        for name, weight in {**results, "True": 0.3, "False": 0.3}.items():
            yield scene.insert([f"return {name}"], weight, f"return `{name}`", after=True)._replace(boost=share)
    if isinstance(node, ast.Return) and (node.value is None or scene.text(node.value) == "None"):
        for name, weight in ingredients.values(scene).items():
            yield scene.replace(node, f"return {name}", 0.3 * weight, f"return `{name}`")


@strategy(
    Example(
        "def f(a):\n    for x in a:\n        if x < 0:\n            yield 0  #!\n        yield x",
        "yield 0  #!\n            continue",
        "assert list(f([-1, 1])) == [0, 1]",
    ),
    prior=0.4,
)
def missing_jump(scene: EditContext) -> Iterator[Change]:
    """A branch of a loop that deals with its case, and then falls through to the general one."""
    branch = scene.site.parent
    if True in scene.positions and scene.site.in_loop and branch and isinstance(branch.node, ast.If):
        jumps = {"break": 0.4} if branch.node is branch.block[-1] else {"continue": 0.6, "break": 0.4}
        yield from (scene.insert([jump], weight, f"add `{jump}`", after=True) for jump, weight in jumps.items())


@strategy(
    Example(
        "def f(a):\n    for x in a:\n        if x < 0:\n            break  #!\n        yield x",
        "continue",
        "assert list(f([-1, 1])) == [1]",
    ),
    prior=0.6,
)
def wrong_jump(scene: EditContext) -> Iterator[Change]:
    start = scene.source.span(scene.node)[0]
    old, options = KEYWORDS.get(type(scene.node), ("", {}))
    if scene.source.text.startswith("elif", start):
        old, options = "elif", {"if": 0.3}
    for new, weight in options.items():
        yield Change(start, start + len(old), new, weight, f"use `{new}` instead of `{old}`")


def _first_line(node: Any) -> int:
    line: int = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return line


def _moved(scene: EditContext, statements: list[Any], indent: str, weight: float, reason: str) -> Change:
    source, first, last = scene.source, _first_line(statements[0]), statements[-1].end_lineno
    old = source.indent(first)
    strings = (
        part for node in statements for part in ast.walk(node) if isinstance(part, (ast.Constant, ast.JoinedStr))
    )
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
def wrong_indentation(scene: EditContext) -> Iterator[Change]:
    site, block = scene.site, scene.site.block
    if not site.is_statement:
        return
    index = block.index(scene.node)
    # The statement that belongs elsewhere may never run, so a block's header answers for its last statements too.
    tails = [(block[index:], site.parent)] if index else []
    tails += [(inner[-1:], site) for inner in blocks_of(scene.node)[-1:] if len(inner) > 1]
    for statements, header in tails:
        for share in (1.0, 0.3):
            if header is None or isinstance(header.node, (*FUNCTIONS, ast.ClassDef)):
                break
            indent = scene.source.indent(header.line)
            yield _moved(
                scene,
                statements,
                indent,
                share / len(statements) ** 2,
                f"move it out of the block of line {header.line}",
            )
            header = header.parent
    above = block[index - 1] if index else None
    for share in (1.0, 0.4, 0.2):
        if above is None or isinstance(above, (*FUNCTIONS, ast.ClassDef)) or not blocks_of(above):
            break
        inner = blocks_of(above)[-1]
        if scene.source.indent(inner[0].lineno) != scene.source.indent(above.lineno):
            for count in range(1, min(len(block) - index, 4) + 1):
                indent, reason = scene.source.indent(inner[0].lineno), f"move it into the block of line {above.lineno}"
                yield _moved(scene, block[index : index + count], indent, share / count**2, reason)
        above = inner[-1]


@strategy(
    Example("def f(a):\n    b = a  #!\n    a += 1\n    return b", "a += 1\n    b = a", "assert f(1) == 2"),
    prior=0.1,
)
def wrong_order(scene: EditContext) -> Iterator[Change]:
    source, block = scene.source, scene.site.block
    following = list(itertools.islice(block, block.index(scene.node) + 1, None))
    is_step = scene.site.is_statement and scene.node is not scene.site.function
    if is_step and following and not isinstance(following[0], EXITS):
        start, middle, end = (
            source.line_start(line)
            for line in (scene.site.line, scene.node.end_lineno + 1, following[0].end_lineno + 1)
        )
        if source.text[middle:end].endswith("\n"):
            yield Change(
                start, end, source.text[middle:end] + source.text[start:middle], 1.0, "swap it with the next statement"
            )
