"""Updates what a check expects: in the check, in a variable, or in a row of parameters. Inputs stay as they are."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from ..code import names
from ..code.sites import name_of
from . import literals, origins
from .checks import Check, Proposal, expecting, is_steady
from .origins import operands_of

OPPOSITES = {"assertTrue": "assertFalse", "assertFalse": "assertTrue"}


def equalities(check: Check) -> Iterator[Proposal]:
    if len(sides := check.failure.compared) != 2:
        return
    is_in_the_tests = any(test.path == check.failure.frames[-1][0] for test in check.files.tests)
    operands = operands_of(check.site.node, calls_a_helper=is_in_the_tests)
    for position, operand in reversed(list(enumerate(operands))):
        if isinstance(operand, ast.Call) and name_of(operand.func) == "approx" and operand.args:
            yield from _literal(check, operand.args[0], sides[1 - position % 2], None)
        for old, new in (sides[::-1], sides):
            yield from _literal(check, operand, new, old)
    is_direct = isinstance(check.site.node, ast.Assert) or "self.assert" in check.source.line(check.site.line)
    for position in (1, 0) if is_direct and len(operands) >= 2 else ():
        yield from _constant(check, operands[position], sides[1 - position], sides[position])


def _literal(check: Check, operand: ast.expr, new: str, old: str | None) -> Iterator[Proposal]:
    """`old` is the repr that the operand must have, to be the expected side."""
    for place, known in origins.of(check, operand):
        for value in literals.value_of(known):
            if old is not None and not any(literals.is_same(value, side) for side in literals.read(old)):
                continue
            for wanted in literals.read(new) if is_steady(new, repr(value)) else ():
                model = check.source.segment(known)
                text = (
                    literals.restyled(check.source, place, wanted) if place is known else literals.fresh(wanted, model)
                )
                yield _with_equality(check, check.replace(place, text, expecting(new, repr(value)), new), wanted)


def _with_equality(check: Check, proposal: Proposal, wanted: Any) -> Proposal:
    """`is None` becomes `== 3`, not `is 3`."""
    test = getattr(check.site.node, "test", None)
    if not (isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is)) or isinstance(
        wanted, (bool, type(None))
    ):
        return proposal
    start, end = check.source.span(test.left)[1], check.source.span(test.comparators[0])[0]
    operator = (check.source.path, start, end, check.source.text[start:end].replace("is", "=="))
    return proposal._replace(pieces=(*proposal.pieces, operator))


def _constant(check: Check, operand: ast.expr, new: str, old: str) -> Iterator[Proposal]:
    """An expected value that is named, such as `Colour.RED`, or built from literals, such as `Decimal("1.5")`."""
    for place, known in origins.of(check, operand):
        is_built = isinstance(known, ast.Call) and all(
            map(literals.value_of, [*known.args, *(k.value for k in known.keywords)])
        )
        named = known.func if is_built and isinstance(known, ast.Call) else known
        local = names.locals_of(check.site.function) if check.site.function else ()
        is_global = re.fullmatch(r"[\w.]+", path := ast.unparse(named)) and path.partition(".")[0] not in local
        if place is known and is_global and name_of(named) in re.findall(r"\w+", old) and is_steady(new, old):
            was = check.source.segment(place)
            if (text := literals.respelled(was, old, new)) != was:
                yield check.replace(place, text, expecting(text, was), new)


def predicates(check: Check) -> Iterator[Proposal]:
    """Checks of truth, of a type, and of a part of a text."""
    node, text = check.site.node, check.source.segment
    if check.failure.kind != "AssertionError" or check.failure.compared:
        return
    call = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
    method = name_of(call.func) if call else ""
    test = node.test if isinstance(node, ast.Assert) else call.args[0] if call and method in OPPOSITES else call
    operands = test.args if isinstance(test, ast.Call) else []
    if isinstance(test, ast.Compare) and [type(operator) for operator in test.ops] == [ast.In]:
        yield from _part(check, test.left, test.comparators[0])
    elif method == "assertIn":
        yield from _part(check, *operands[:2])
    elif isinstance(test, ast.Call) and name_of(test.func) in ("isinstance", "assertIsInstance"):
        new, old = check.ask(f"type({text(operands[0])})"), check.ask(text(operands[1]))
        yield from _constant(check, operands[1], new, old)
    elif call and (actual := re.search(r"(?m)^\s*Actual: [\w.]+\((.*)\)$", check.failure.message)):
        if method.startswith("assert_") and is_steady(actual[1]):
            yield check.replace(call, f"{text(call.func)}({actual[1]})", f"expect the call with `{actual[1]}`")
    elif call and method in OPPOSITES and isinstance(call.func, ast.Attribute):
        if _is_flag(check, call.args[0]):
            yield check.replace(call.func, f"{text(call.func.value)}.{OPPOSITES[method]}", "expect the opposite")
    elif isinstance(node, ast.Assert):
        negated = node.test.operand if isinstance(node.test, ast.UnaryOp) else None
        if _is_flag(check, negated or node.test):
            yield check.replace(
                node.test, text(negated) if negated else f"not {text(node.test)}", "expect the opposite"
            )


def _is_flag(check: Check, node: ast.expr) -> bool:
    """A property or a function of the code that answers yes or no. The opposite of any other check says too little."""
    is_builtin = isinstance(node, ast.Call) and name_of(node.func) in (
        "any",
        "all",
        "startswith",
        "endswith",
        "hasattr",
    )
    is_plain = isinstance(node, (ast.Call, ast.Attribute)) and not is_builtin
    return is_plain and check.ask(check.source.segment(node)) in ("True", "False")


def _part(check: Check, part: ast.expr, whole: ast.expr) -> Iterator[Proposal]:
    for place, known in origins.of(check, part):
        for old in (value for value in literals.value_of(known) if isinstance(value, str) and place is known):
            for text in (
                value for value in literals.read(check.ask(check.source.segment(whole))) if isinstance(value, str)
            ):
                new = literals.counterpart(old, text)
                if 2 * len(new) >= len(old) and is_steady(new, old):
                    yield check.replace(
                        place, literals.restyled(check.source, place, new), expecting(repr(new), repr(old))
                    )
