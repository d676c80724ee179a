"""Turns a `case` of a match statement into the condition that an `if` would have."""

from __future__ import annotations

import ast
import copy
from typing import Any


def condition_of(case: Any, subject: ast.expr) -> ast.expr | None:
    """Only the tests of values count, not those of types and lengths. None if the case tests no value."""
    captured: dict[str, ast.expr] = {}
    tests = _tests(case.pattern, subject, captured)
    if case.guard:
        uses = (node for node in ast.walk(case.guard) if isinstance(node, ast.Name) and node.id in captured)
        tests.append(copy.deepcopy(case.guard, {id(node): captured[node.id] for node in uses}))
    return _joined(ast.And(), tests) if tests else None


def _tests(pattern: Any, subject: ast.expr, captured: dict[str, ast.expr]) -> list[ast.expr]:
    kind = type(pattern).__name__  # Python 3.9 has none of these classes
    parts: list[tuple[Any, ast.expr]] = []
    if kind == "MatchValue":
        return [ast.Compare(subject, [ast.Eq()], [pattern.value])]
    if kind == "MatchOr":
        choices = [_tests(choice, subject, captured) for choice in pattern.patterns]
        return [_joined(ast.Or(), [_joined(ast.And(), choice) for choice in choices])] if all(choices) else []
    if kind == "MatchAs":
        captured[pattern.name] = subject
        parts = [(pattern.pattern, subject)]
    elif kind == "MatchSequence":
        parts = list(zip(pattern.patterns, _items(subject, pattern.patterns)))
    elif kind == "MatchMapping":
        parts = [(inner, ast.Subscript(subject, key, ast.Load())) for key, inner in zip(pattern.keys, pattern.patterns)]
    elif kind == "MatchClass":
        fields = (ast.Attribute(subject, name, ast.Load()) for name in pattern.kwd_attrs)
        parts = list(zip(pattern.kwd_patterns, fields))
    return [test for inner, part in parts for test in _tests(inner, part, captured)]


def _items(subject: ast.expr, patterns: list[Any]) -> list[ast.expr]:
    """An expression for each item of a sequence pattern. Items after a star are counted from the end."""
    size = len(patterns)
    if isinstance(subject, (ast.Tuple, ast.List)) and len(subject.elts) == size:
        return subject.elts
    star = next((index for index, item in enumerate(patterns) if type(item).__name__ == "MatchStar"), size)
    indexes = (index - size if index > star else index for index in range(size))
    return [ast.Subscript(subject, ast.Constant(index), ast.Load()) for index in indexes]


def _joined(operator: ast.boolop, tests: list[ast.expr]) -> ast.expr:
    return tests[0] if len(tests) == 1 else ast.BoolOp(operator, tests)
