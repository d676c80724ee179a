"""Finds the conditions that a change adds, and probes whether one singles out a test's value from those near it."""

from __future__ import annotations

import ast
import contextlib
import copy
import datetime
import functools
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from types import FrameType
from typing import Any, NamedTuple

from ..code.sites import Function, Site
from ..rules.literals import ASSIGNMENTS, is_commonplace, shape_of
from .difference import Pair

NUMBERS = (int, float, Decimal, Fraction)
PLAIN = (*NUMBERS, str, bytes, list, tuple, set, frozenset, dict, datetime.date, datetime.datetime)
STAND_IN, LONGEST_PERIOD = "pforge_value", 400


class NewCondition(NamedTuple):
    site: Site
    test: ast.expr
    branches: tuple[list[Any], list[Any]]  # what follows if it is false, and if it is true


class SingledOut(NamedTuple):
    variable: str
    value: Any
    truth: bool
    neighbours: list[Any]  # with each of these, the condition comes out the other way


def new_conditions(pair: Pair) -> list[NewCondition]:
    """A condition with the shape of an old one is not new: it is an edit, or one more case in a series."""
    found = []
    for site in (site for site in pair.sites if site.function):
        for test, branches in _conditions_of(site):
            known = _shapes(pair.former(site))
            if any(shape_of(part) not in known and not _is_periodic(part) for part in _parts(test)):
                found.append(NewCondition(site, test, branches))
    return found


@functools.cache
def _shapes(function: Function | None) -> set[str]:
    nodes = list(ast.walk(function)) if function else []
    cases = (condition_of(case, vars(node)["subject"]) for node in nodes for case in getattr(node, "cases", []))
    parts = (part for test in cases if test for part in _parts(test))
    return {shape_of(node) for node in [*nodes, *parts] if isinstance(node, ast.expr)}


def _conditions_of(site: Site) -> Iterator[tuple[ast.expr, tuple[list[Any], list[Any]]]]:
    node = site.node
    if isinstance(node, ast.If):
        yield node.test, (node.orelse or site.block[site.block.index(node) + 1 :], node.body)
    elif isinstance(node, ASSIGNMENTS) and isinstance(node.value, (ast.Compare, ast.BoolOp)):
        yield node.value, ([], [])
    elif isinstance(node, ast.Return) and isinstance(node.value, ast.BoolOp):
        for part in node.value.values:
            yield part, ([ast.Constant(False)], [ast.Constant(True)])
    for choice in site.find(ast.IfExp):
        yield choice.test, ([choice.orelse], [choice.body])
    for case in getattr(node, "cases", []):
        if test := condition_of(case, node.subject):
            yield test, ([], case.body)


def _parts(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.UnaryOp):
        return _parts(test.operand)
    return [part for value in test.values for part in _parts(value)] if isinstance(test, ast.BoolOp) else [test]


def _is_periodic(test: ast.expr) -> bool:
    moduli = (node.right for node in ast.walk(test) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod))
    return any(isinstance(modulus, ast.Constant) and modulus.value in range(LONGEST_PERIOD + 1) for modulus in moduli)


def neighbours(value: Any) -> list[Any]:
    """Values near this one. They lie on both sides of it, so that a threshold is not taken for a special case."""
    if type(value) in NUMBERS:
        least, size = 1 if isinstance(value, int) else 0.01, abs(float(value))
        steps = (max(size * share, least * rank) for rank, share in enumerate((0.05, 0.2, 0.6), 1))
        amounts = (int(step) if isinstance(value, int) else type(value)(f"{step:.6g}") for step in steps)
        return [value + sign * amount for amount in amounts for sign in (1, -1)]
    if isinstance(value, (set, frozenset)):
        return [value | {"other"}, type(value)(list(value)[1:])]
    if isinstance(value, datetime.date):
        return [value + datetime.timedelta(days) for days in (1, -1, 3, -3, 7, -7)]
    if isinstance(value, dict):
        return [{**value, "other": 0}, dict(list(value.items())[1:])]
    return [value + value[-1:], value[:1] + value, value[:-1]] if len(value) > 1 else []


def singled_out(condition: NewCondition, frame: FrameType) -> SingledOut | None:
    """Evaluates the condition in a frame that has reached it, with each variable in turn changed a little."""
    scope = {**frame.f_globals, **frame.f_locals}

    def evaluate(node: ast.AST, value: Any = None) -> Any:
        return eval(ast.unparse(node), {**scope, STAND_IN: value})

    for variable in _variables(condition.test, frame):
        with contextlib.suppress(Exception):
            value, truth = evaluate(variable), bool(evaluate(condition.test))
            if type(value) in PLAIN and not is_commonplace(value) and (near := neighbours(value)):
                varied = _with_stand_in(condition.test, variable)
                if all(bool(evaluate(varied, neighbour)) != truth for neighbour in near):
                    return SingledOut(ast.unparse(variable), value, truth, near)
    return None


def _variables(node: ast.AST, frame: FrameType) -> Iterator[ast.expr]:
    """The local names in an expression, with their attributes and items, and the calls that it compares."""
    root = node
    while isinstance(root, (ast.Attribute, ast.Subscript)):
        root = root.value
    if isinstance(node, ast.expr) and isinstance(root, ast.Name) and root.id in frame.f_locals:
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _variables(child, frame)
    if isinstance(node, ast.Compare) and isinstance(node.left, ast.Call):
        yield node.left


def _with_stand_in(test: ast.expr, variable: ast.expr) -> ast.AST:
    same = (node for node in ast.walk(test) if ast.dump(node) == ast.dump(variable))
    return copy.deepcopy(test, {id(node): ast.Name(STAND_IN, ast.Load()) for node in same})


def condition_of(case: Any, subject: ast.expr) -> ast.expr | None:
    """The condition that an `if` would have in place of a `case`. Only tests of values count; None if it has none."""
    captured: dict[str, ast.expr] = {}
    tests = _pattern_tests(case.pattern, subject, captured)
    if case.guard:
        uses = (node for node in ast.walk(case.guard) if isinstance(node, ast.Name) and node.id in captured)
        tests.append(copy.deepcopy(case.guard, {id(node): captured[node.id] for node in uses}))
    return _joined(ast.And(), tests) if tests else None


def _pattern_tests(pattern: Any, subject: ast.expr, captured: dict[str, ast.expr]) -> list[ast.expr]:
    kind = type(pattern).__name__  # Python 3.9 has none of these classes
    parts: list[tuple[Any, ast.expr]] = []
    if kind == "MatchValue":
        return [ast.Compare(subject, [ast.Eq()], [pattern.value])]
    if kind == "MatchOr":
        choices = [_pattern_tests(choice, subject, captured) for choice in pattern.patterns]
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
    return [test for inner, part in parts for test in _pattern_tests(inner, part, captured)]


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
