"""What a `case` asks of its subject, as the condition that an `if` would have."""

from __future__ import annotations

import ast
import copy
from typing import Any


def condition_of(case: Any, subject: ast.expr) -> ast.expr | None:
    """Of values alone: types and lengths are left out. None if it asks for no value."""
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
        choices = [_tests(one, subject, captured) for one in pattern.patterns]
        return [_joined(ast.Or(), [_joined(ast.And(), one) for one in choices])] if all(choices) else []
    if kind == "MatchAs":
        captured[pattern.name] = subject
        parts = [(pattern.pattern, subject)]
    elif kind == "MatchSequence":
        parts = list(zip(pattern.patterns, _items(subject, pattern.patterns)))
    elif kind == "MatchMapping":
        parts = [(one, ast.Subscript(subject, key, ast.Load())) for key, one in zip(pattern.keys, pattern.patterns)]
    elif kind == "MatchClass":
        fields = (ast.Attribute(subject, name, ast.Load()) for name in pattern.kwd_attrs)
        parts = list(zip(pattern.kwd_patterns, fields))
    return [test for one, part in parts for test in _tests(one, part, captured)]


def _items(subject: ast.expr, patterns: list[Any]) -> list[ast.expr]:
    """Those after a star are counted from the end."""
    size = len(patterns)
    if isinstance(subject, (ast.Tuple, ast.List)) and len(subject.elts) == size:
        return subject.elts
    star = next((place for place, one in enumerate(patterns) if type(one).__name__ == "MatchStar"), size)
    return [ast.Subscript(subject, ast.Constant(place - size * (place > star)), ast.Load()) for place in range(size)]


def _joined(operator: ast.boolop, tests: list[ast.expr]) -> ast.expr:
    return tests[0] if len(tests) == 1 else ast.BoolOp(operator, tests)
