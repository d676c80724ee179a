"""How much a patched file reads like the rest of its own code."""

from __future__ import annotations

import ast
import functools
import math
import re
from collections import Counter

from .names import unused_in
from .sites import FUNCTIONS, early_exits
from .source import Source, parse

TOKEN = re.compile(r"""#.*|\"\"\"[\s\S]*?\"\"\"|'[^'\n]*'|"[^"\n]*"|\w+|[-+*/<>=!]=|\*\*|//|\n|\S""")
ORDER = 4


def tokens_of(text: str) -> list[str]:
    return [token.replace('"', "'") for token in TOKEN.findall(text) if not token.startswith(("#", '"""'))]


def _grams(tokens: list[str]) -> Counter[tuple[str, ...]]:
    padded = ["\n", *tokens]
    return Counter(gram for size in range(1, ORDER + 1) for gram in zip(*(padded[shift:] for shift in range(size))))


@functools.cache
def _model(source: Source) -> Counter[tuple[str, ...]]:
    return _grams(tokens_of(source.text))


def _surprise(tokens: list[str], model: Counter[tuple[str, ...]], own: Counter[tuple[str, ...]], size: int) -> float:
    """The negative log-likelihood under interpolated n-grams, leaving out what the faulty lines themselves taught."""
    padded, total = ["\n", *tokens], 0.0
    for index in range(1, len(padded)):
        chance = (model[padded[index],] - own[padded[index],] + 0.5) / size
        for start in range(index - 1, max(index - ORDER, -1), -1):
            context, gram = tuple(padded[start:index]), tuple(padded[start : index + 1])
            seen = max(model[context] - own[context], 0)
            chance = (max(model[gram] - own[gram], 0) + 3 * chance) / (seen + 3)
        total -= math.log(max(chance, 1e-6))
    return total


@functools.lru_cache(maxsize=16)
def _smells(scope: ast.AST) -> int:
    """Unused variables, unreachable statements, results thrown away, and expressions that say the same thing twice."""
    count = len(unused_in(scope)) if isinstance(scope, FUNCTIONS) else 0
    for node in ast.walk(scope):
        if isinstance(node, ast.stmt):
            count += early_exits(node)
        if isinstance(node, ast.Expr):
            count += not isinstance(node.value, (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.Constant))
        sides: list[ast.expr] = []
        if isinstance(node, ast.BoolOp):
            sides = node.values
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Assign):
            sides = [node.targets[0], node.value]
        elif isinstance(node, ast.IfExp):
            sides = [node.body, node.orelse]
        if len(set(map(type, sides))) < len(sides):
            count += len(sides) - len(set(map(ast.dump, sides)))
    return count


def _scope_at(tree: ast.Module, line: int) -> ast.stmt | None:
    """The outermost function around a line, or else the statement that holds it."""
    scope = None
    block = tree.body
    while inside := [node for node in block if node.lineno <= line <= (node.end_lineno or 0)]:
        scope = inside[0]
        if not isinstance(scope, ast.ClassDef):
            break
        block = scope.body
    return scope


def naturalness(source: Source, start: int, end: int, text: str, line: int) -> float:
    """A factor: above 1 if the change makes the code more ordinary, below 1 if it makes it odder."""
    first, last = source.line_start(source.line_of(start)), source.line_start(source.line_of(end) + 1)
    old, new = tokens_of(source.text[first:last]), tokens_of(source.text[first:start] + text + source.text[end:last])
    model, own = _model(source), _grams(old)
    size = len(source.text) // 5 + 200
    before, after = _surprise(old, model, own, size), _surprise(new, model, own, size)
    # Length has its price in the strategies' weights already, so only surprise beyond the ordinary counts.
    gain = before - after + 2.5 * (len(new) - len(old))
    ceiling = 0.5 if start == end and text.endswith("\n") else 2.0  # a borrowed line is familiar by construction
    factor = math.exp(max(min(0.3 * gain, ceiling), -3.0))
    return factor * 4.0 ** _smells_removed(source, start, end, text, line)


def _smells_removed(source: Source, start: int, end: int, text: str, line: int) -> int:
    scope = _scope_at(source.tree, line) if source.tree else None
    if scope is None:
        return 0
    first, last = source.line_start(scope.lineno), source.line_start((scope.end_lineno or 0) + 1)
    header = "if 1:\n" if scope.col_offset else ""
    patched = first <= start and end <= last and parse(header + source.text[first:start] + text + source.text[end:last])
    return _smells(scope) - _smells((patched.body[0] if header else patched).body[0]) if patched and patched.body else 0
