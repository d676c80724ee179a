"""Scores how much a patch reads like the rest of its file, by an n-gram model and a count of code smells."""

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
EVERYDAY = {"break", "continue", "not", "or", "and", "in", "is", "None"}  # tokens that are ordinary in any file
ORDER, FAR_APART = 4, 15
# What an annotation must say for a function to return these.
LITERAL_TYPES = {"None": "None|Optional", "''": "str", "0": "int|float", "True": "bool", "False": "bool"}


def tokens_of(text: str) -> list[str]:
    return [token.replace('"', "'") for token in TOKEN.findall(text) if not token.startswith(("#", '"""'))]


def _grams(tokens: list[str]) -> Counter[tuple[str, ...]]:
    padded = ["\n", *tokens]
    return Counter(gram for size in range(1, ORDER + 1) for gram in zip(*(padded[shift:] for shift in range(size))))


@functools.cache
def _model(source: Source) -> Counter[tuple[str, ...]]:
    return _grams(tokens_of(source.text))


def _surprise(
    tokens: list[str], model: Counter[tuple[str, ...]], replaced: Counter[tuple[str, ...]], size: int
) -> float:
    """The negative log-likelihood under interpolated n-grams, without the counts of the replaced lines."""
    padded, total = ["\n", *tokens], 0.0
    for index in range(1, len(padded)):
        chance = (model[padded[index],] - replaced[padded[index],] + 0.5) / size
        for start in range(index - 1, max(index - ORDER, -1), -1):
            context, gram = tuple(padded[start:index]), tuple(padded[start : index + 1])
            seen = max(model[context] - replaced[context], 0)
            chance = (max(model[gram] - replaced[gram], 0) + 3 * chance) / (seen + 3)
        total -= math.log(max(chance, 3e-3 if padded[index] in EVERYDAY else 1e-6))
    return total


@functools.lru_cache(maxsize=16)
def _smells(scope: ast.AST) -> int:
    """Unused variables, unreachable statements, results thrown away, and expressions that say the same thing twice."""
    count = len(unused_in(scope)) if isinstance(scope, FUNCTIONS) else 0
    for node in ast.walk(scope):
        if isinstance(node, ast.stmt):
            count += early_exits(node)
        if isinstance(node, ast.If):
            count += 2 * (list(map(ast.dump, node.body)) == list(map(ast.dump, node.orelse)))
        if isinstance(node, ast.Expr):
            count += not isinstance(node.value, (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.Constant))
        sides: list[ast.expr] = []
        if isinstance(node, ast.BoolOp):
            sides = node.values
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            count += 2 * (ast.unparse(node) in ("self is None", "self is not None"))
        elif isinstance(node, ast.Assign):
            sides = [node.targets[0], node.value]
        elif isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store):
            sides = [target for target in node.elts if getattr(target, "id", "") != "_"]
        elif isinstance(node, ast.Dict):  # a doubled key is worse than most: one of its values is lost
            keys = [key.value for key in node.keys if isinstance(key, ast.Constant)]
            count += 3 * (len(keys) - len(set(keys)))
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
    before, after = source.text[first:last], source.text[first:start] + text + source.text[end:last]
    if before.count("\n") > FAR_APART:  # a repair in several places: ignore the unchanged lines between them
        ours, theirs = (Counter(side.splitlines(keepends=True)) for side in (before, after))
        before, after = "".join(ours - theirs), "".join(theirs - ours)
    old, new = tokens_of(before), tokens_of(after)
    model, replaced = _model(source), _grams(old)
    size = len(source.text) // 5 + 200
    # The strategies' weights already penalize length, so only surprise beyond the ordinary counts.
    gain = _surprise(old, model, replaced, size) - _surprise(new, model, replaced, size) + 2.5 * (len(new) - len(old))
    ceiling = 0.5 if start == end and text.endswith("\n") else 2.0  # a borrowed line is familiar by construction
    factor = math.exp(max(min(0.3 * gain, ceiling), -3.0))
    factor *= _kept(old, new) if text else 1.0
    removed = _smells_removed(source, start, end, text, line)  # adding a smell weighs more than removing one
    return factor * _as_declared(source, line, old, new) * (4.0 if removed > 0 else 12.0) ** removed


def _bulk(word: str) -> float:
    return max(len(word) / 20, 1) if word[0] == "'" else 1


def _kept(old: list[str], new: list[str]) -> float:
    """A penalty for dropping many words: bugs are small, so such a change has probably just removed a feature."""
    old_words, new_words = ({word for word in tokens if len(word) > 2} for tokens in (old, new))
    surplus = sum(map(_bulk, old_words - new_words)) - sum(map(_bulk, new_words - old_words)) - 1
    return float(0.4 ** min(max(surplus, 0), 4))


@functools.lru_cache(maxsize=16)
def _declared(source: Source, line: int) -> tuple[frozenset[str], str]:
    """The words that the docstring around a line sets off as code, and the function's return annotation."""
    around = [node for node in source.nodes if isinstance(node, FUNCTIONS) and node.lineno <= line <= node.end_lineno]  # type: ignore[operator]
    if not around:
        return frozenset(), ""
    quoted = re.findall(r"`([^`\n]+)`|(\w+)\(|:param (\w+)", ast.get_docstring(around[-1]) or "")
    words = re.findall(r"[^\W\d]\w+", " ".join(map("".join, quoted)))
    return frozenset(words), ast.unparse(around[-1].returns) if around[-1].returns else ""


def _as_declared(source: Source, line: int, old: list[str], new: list[str]) -> float:
    words, returns = _declared(source, line)
    factor = 1.5 if words.intersection(new).difference(old) else 1.0
    said = re.findall(r"(?m)return (\S+) ?$", " ".join(new).replace(" \n ", "\n"))
    for literal in {*said}.intersection(LITERAL_TYPES).difference(old) if returns else ():
        kinds = (LITERAL_TYPES[literal], "Any", "object")
        factor *= 2.0 if any(re.search(kind, returns) for kind in kinds) else 0.1
    return factor


def _smells_removed(source: Source, start: int, end: int, text: str, line: int) -> int:
    scope = _scope_at(source.tree, line) if source.tree else None
    if scope is None:
        return 0
    first, last = source.line_start(scope.lineno), source.line_start((scope.end_lineno or 0) + 1)
    header = "if 1:\n" if scope.col_offset else ""
    patched = first <= start and end <= last and parse(header + source.text[first:start] + text + source.text[end:last])
    return _smells(scope) - _smells((patched.body[0] if header else patched).body[0]) if patched and patched.body else 0
