"""Finds the assertions that a test makes, and rates how much each pins down."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..code import names
from ..code.sites import name_of
from ..rules.literals import NOTHING, value_of

VACUOUS, EXISTS, PARTIAL, EXACT = range(4)  # an assertion's strength
EXISTENCE = re.compile(r"callable|hasattr|isinstance|issubclass|exists|is_?file|is_?dir|len|bool|type|dir|called")
OPERATORS = {
    "Equal": "==", "Equals": "==", "NotEqual": "!=", "Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in",
    "Greater": ">", "GreaterEqual": ">=", "Less": "<", "LessEqual": "<=",
}  # fmt: skip
FORMS = {"True": "{}", "False": "not ({})", "IsNotNone": "({}) is not None", "IsInstance": "isinstance({}, {})"}
ROUNDING = 1e-6


class Assertion(NamedTuple):
    node: ast.expr
    line: int
    strength: int
    tolerance: float = 0.0  # as a share of the expected value

    @property
    def text(self) -> str:
        return ast.unparse(self.node)

    @property
    def is_about_raising(self) -> bool:
        return isinstance(self.node, ast.Call) and bool(re.search("(?i)raises|warns", name_of(self.node.func)))


def assertions_in(scope: ast.AST) -> Iterator[Assertion]:
    for node in ast.walk(scope):
        if isinstance(node, ast.Assert):
            test = node.test
            parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
            yield from (Assertion(part, node.lineno, strength_of(part), _tolerance(part)) for part in parts)
        elif isinstance(node, ast.Call) and re.match("assert|raises$|warns$|fail$", name_of(node.func)):
            plain = _as_assertion(node)
            strength = strength_of(plain) if plain else _strength_of_call(node)
            yield Assertion(plain or node, node.lineno, strength, _tolerance(node))


def strength_of(test: ast.expr) -> int:
    if not names.reads_in(test):
        return VACUOUS
    if isinstance(test, ast.BoolOp):
        weakest = min(map(strength_of, test.values))
        return min(weakest, PARTIAL) if isinstance(test.op, ast.Or) else max(map(strength_of, test.values))
    if isinstance(test, ast.Compare):
        return _strength_of_comparison(test.left, test.ops[0], test.comparators[0])
    if isinstance(test, ast.UnaryOp):
        return PARTIAL
    return EXISTS if EXISTENCE.fullmatch(name_of(test.func if isinstance(test, ast.Call) else test)) else PARTIAL


def _strength_of_comparison(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> int:
    called = {name_of(side.func) for side in (left, right) if isinstance(side, ast.Call)}
    if ast.dump(left) == ast.dump(right) and isinstance(operator, (ast.Eq, ast.LtE, ast.GtE)):
        return VACUOUS
    if "ANY" in map(name_of, (left, right)):
        return VACUOUS
    if "type" in called or "dir" in called:
        return EXISTS
    if isinstance(operator, (ast.Eq, ast.Is)):
        return PARTIAL if "len" in called else EXACT
    bound = value_of(right)
    is_floor = isinstance(operator, (ast.Gt, ast.GtE)) and "len" in called and bound in (0, 1)
    return EXISTS if is_floor or (isinstance(operator, (ast.IsNot, ast.NotEq)) and bound in (None, "", [])) else PARTIAL


def _as_assertion(call: ast.Call) -> ast.expr | None:
    """The expression that a unittest method such as `assertEqual` asserts."""
    kind = name_of(call.func).removeprefix("assert")
    form = f"({{}}) {OPERATORS[kind]} ({{}})" if kind in OPERATORS else FORMS.get(kind)
    if not form or len(call.args) < form.count("{}") or any(isinstance(arg, ast.Starred) for arg in call.args):
        return None
    return ast.parse(form.format(*map(ast.unparse, call.args)), mode="eval").body


def _strength_of_call(call: ast.Call) -> int:
    if name_of(call.func) in ("assert_called", "assert_called_once"):
        return PARTIAL
    return PARTIAL if {"Exception", "BaseException"} & names.reads_in(call) else EXACT


def _tolerance(check: ast.expr) -> float:
    for call in (node for node in ast.walk(check) if isinstance(node, ast.Call)):
        if re.search("(?i)approx|close|almost", name_of(call.func)):
            numbers = (value for value in map(value_of, call.args) if isinstance(value, (int, float)))
            size = abs(next(numbers, 1)) or 1
            given = {str(keyword.arg): value_of(keyword.value) for keyword in call.keywords}
            amounts = {name: value for name, value in given.items() if isinstance(value, (int, float))}
            slack = (
                10**-value / size if name in ("places", "decimal") else value if name[0] == "r" else value / size
                for name, value in amounts.items()
                if re.match("rel|abs|[ar]tol|delta|places|decimal", name)
            )
            return max(slack, default=0.0)
    difference = isinstance(check, ast.Compare) and name_of(getattr(check.left, "func", check)) == "abs"
    bound = value_of(vars(check)["comparators"][0]) if difference else NOTHING
    return float(bound) if isinstance(bound, (int, float)) else 0.0
