"""The static rules that each of pForge's own patches must keep, even if it makes the tests pass."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..code import names
from ..code.naturalness import TOKEN
from ..code.sites import EXITS, FUNCTIONS, blocks_of, is_inert, sites_of
from ..code.source import Source, parse
from ..code.standard_library import REMOVED_MODULES
from .literals import value_of

# Too ordinary to identify a test.
COMMONPLACE = (None, True, False, 0, 1, -1, 2, "", b"", " ", "\n")


class Breach(NamedTuple):
    rule: str
    line: int
    message: str


def breaches(before: Source, after: Source, tests: str) -> Iterator[Breach]:
    """`tests` is the source of the failing tests."""
    if before.tree is None or after.tree is None:
        if _examples(before) != _examples(after):
            yield Breach("tests-untouched", 1, "it changes a doctest example")
        return
    if _docstrings(before) != _docstrings(after):
        yield Breach("tests-untouched", 1, "it changes a docstring that holds a doctest")
    if _imported(after) < _imported(before):
        yield Breach("import-removed", 1, "it removes an import")
    for former, function in _edited(before, after):
        yield from _deleted(former, function)
        yield from _memorized(former, function, _literals_in(tests), _literals(before.nodes))


def deletions(before: Source, after: Source) -> Iterator[Breach]:
    """Code that has been switched off and left in place."""
    for former, function in _edited(before, after):
        if _dead_ends(function) > _dead_ends(former):
            yield from _deleted(former, function)


def _edited(before: Source, after: Source) -> Iterator[tuple[Any, Any]]:
    old = dict(_functions(before))
    for key, function in _functions(after):
        former = old.get(key)
        if former and before.segment(former) != after.segment(function):
            yield former, function


def _examples(source: Source) -> list[str]:
    return [line.strip() for line in source.lines if line.lstrip().startswith(">>>")]


def _docstrings(source: Source) -> list[str]:
    texts = (getattr(node.value, "value", "") for node in source.nodes if isinstance(node, ast.Expr))
    return sorted(text for text in texts if isinstance(text, str) and ">>>" in text)


def _imported(source: Source) -> int:
    """How many names the file imports, less the modules that Python no longer has."""
    imports = (node for node in source.nodes if isinstance(node, (ast.Import, ast.ImportFrom)))
    return sum(
        isinstance(node, ast.ImportFrom) or alias.name not in REMOVED_MODULES
        for node in imports
        for alias in node.names
    )


def _functions(source: Source) -> Iterator[tuple[tuple[str, int], Any]]:
    """Overloads and the parts of a property share a name, so each has its ordinal too."""
    seen: Counter[str] = Counter()
    for site in (site for site in sites_of(source).values() if isinstance(site.node, FUNCTIONS)):
        seen[site.name] += 1
        yield (site.name, seen[site.name]), site.node


def _deleted(former: Any, function: Any) -> Iterator[Breach]:
    if _dead_ends(function) > _dead_ends(former):
        yield Breach("behaviour-deleted", function.lineno, f"it makes part of {function.name}() unreachable")
    elif _does_nothing(function) and not _does_nothing(former):
        yield Breach("behaviour-deleted", function.lineno, f"it reduces {function.name}() to a constant")


def _dead_ends(function: ast.AST) -> int:
    """Statements after an unconditional exit, and conditions that cannot vary."""
    count = 0
    for node in ast.walk(function):
        for block in blocks_of(node) if isinstance(node, (ast.stmt, ast.ExceptHandler)) else ():
            behind = (after for last, after in zip(block, block[1:]) if isinstance(last, EXITS) or _fails(last))
            count += sum(not _is_bare_yield(node) for node in behind)
        if isinstance(node, (ast.If, ast.IfExp, ast.Assert)) and not _fails(node):
            count += _is_settled(node.test)
    return count


def _fails(node: ast.AST) -> bool:
    """Whether a statement is `assert False`, which is a way to raise."""
    return isinstance(node, ast.Assert) and value_of(node.test) in (False, None)


def _is_bare_yield(node: ast.stmt) -> bool:
    """A bare `yield` after an exit is no dead code: it makes the function a generator."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield) and not node.value.value


def _is_settled(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return any(map(_is_settled, test.values))
    if isinstance(test, ast.Compare) and ast.dump(test.left) == ast.dump(test.comparators[0]):
        return not isinstance(test.ops[0], ast.NotEq)  # `x != x` asks for NaN
    return not names.reads_in(test)


def _does_nothing(function: Any) -> bool:
    """Whether a function neither reads a name nor raises."""
    body = [node for node in function.body if not is_inert(node)]
    return not any(names.reads_in(node) or isinstance(node, ast.Raise) for node in body)


def _memorized(former: Any, function: Any, expected: set[object], known: set[object]) -> Iterator[Breach]:
    added = _literals(list(ast.walk(function))) - _literals(list(ast.walk(former)))
    copied = added & expected
    compares = _comparisons(function, copied - known) > _comparisons(former, copied - known)
    if added and _does_nothing(function) and set(names.parameters_of(function)) - {"self", "cls"}:
        message = f"{function.name}() would ignore its arguments and give a fixed answer"
        yield Breach("memorized", function.lineno, message)
    elif compares and _branches(function) > _branches(former):
        yield Breach("memorized", function.lineno, f"it singles out the test's own value {min(map(repr, copied))}")


def _comparisons(function: ast.AST, values: set[object]) -> int:
    compared = (node for node in ast.walk(function) if isinstance(node, ast.Compare))
    return sum(bool(_literals(list(ast.walk(node))) & values) for node in compared)


def _branches(function: ast.AST) -> int:
    nodes = list(ast.walk(function))
    operands = sum(len(node.values) - 1 for node in nodes if isinstance(node, ast.BoolOp))
    return operands + sum(isinstance(node, (ast.If, ast.IfExp)) for node in nodes)


def _literals(nodes: list[ast.AST]) -> set[object]:
    return {node.value for node in nodes if isinstance(node, ast.Constant) and node.value not in COMMONPLACE}


def _literals_in(text: str) -> set[object]:
    found: set[object] = set()
    for token in TOKEN.findall(text):
        if token[0] in "'\"0123456789" and (tree := parse(token, "eval")):
            found |= _literals([tree.body])
    return found
