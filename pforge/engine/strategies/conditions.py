"""Repairs a condition that is negated, too narrow or too wide."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from . import ingredients
from .edit_context import AND, COMPARISON, NOT, OR, Change, EditContext, Example, binding, strategy


def _parts(node: ast.expr) -> Iterator[ast.expr]:
    yield node
    if isinstance(node, ast.BoolOp):
        for value in node.values:
            yield from _parts(value)


@strategy(
    Example("def f(a):\n    if a:  #!\n        return 1", "if not a:", "assert f(0) == 1"),
    Example("def f(a, b):\n    return not (a or b)  #!", "return a or b  #", "assert f(0, 1)"),
)
def negated_condition(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.UnaryOp):
        if isinstance(node.op, ast.Not):
            yield context.unwrap(node, node.operand, 1.0, "drop the `not`")
    returned = [context.node.value] if isinstance(context.node, ast.Return) and context.node.value else []
    for condition in dict.fromkeys([*context.conditions, *returned]):
        for node in _parts(condition):
            if not isinstance(node, (ast.UnaryOp, ast.Constant, ast.Tuple)):
                # `wrong_operator` negates a single comparison; a returned value is seldom a condition at all.
                weight = 0.03 if isinstance(node, ast.Compare) and len(node.ops) == 1 else 0.8
                weight *= 1.0 if condition in context.conditions else 0.15
                text = f"not {context.operand(node, COMPARISON)}"
                yield context.replace(node, text, weight, f"negate `{context.text(node)}`", NOT)


@strategy(
    Example("def f(a, b):\n    return a > 0 and b  #!", "return a > 0  #", "assert f(1, 0)"),
    Example("def f(a, b):\n    return a + b  #!", "return a  #", "assert f(1, 5) == 1"),
    prior=0.6,
)
def extra_operand(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.BoolOp):
        word = " or " if isinstance(node.op, ast.Or) else " and "
        for dropped in node.values:
            kept = [value for value in node.values if value is not dropped]
            reason = f"drop `{context.text(dropped)}` from the condition"
            if len(kept) == 1:
                yield context.unwrap(node, kept[0], 0.5, reason)
            else:
                text = word.join(context.operand(value, binding(node) + 1) for value in kept)
                yield context.replace(node, text, 0.5, reason, binding(node))
    for node in context.site.find(ast.BinOp):
        yield context.unwrap(node, node.left, 0.25, f"drop `{context.text(node.right)}`")
        yield context.unwrap(node, node.right, 0.1, f"drop `{context.text(node.left)}`")


def _widened(context: EditContext, condition: ast.expr, word: str) -> Iterator[Change]:
    level = OR if word == "or" else AND
    present = {context.text(part) for part in _parts(condition)}
    for text, (weight, binds) in ingredients.conditions_that_can_be(context, word == "or").items():
        if text in present or text.removeprefix("not ") in present or f"not {text}" in present:
            continue
        operand = text if binds >= level else f"({text})"
        reason = f"also {'accept' if word == 'or' else 'require'} `{text}`"
        for part in _parts(condition):
            if part is condition or type(getattr(condition, "op", None)) is not (ast.Or if word == "or" else ast.And):
                old, share = context.operand(part, level), 1.0 if part is condition else 0.3
                after = context.replace(part, f"{old} {word} {operand}", weight * share, reason, level)
                before = context.replace(part, f"{operand} {word} {old}", weight * share * 0.6, reason, level)
                if condition in context.tests:  # elsewhere the operand's value may matter, not just its truth
                    start = before.text.index(f"{operand} {word} {old}")
                    before = before._replace(gap=(start, start + len(operand), word == "and"))
                    after = after.with_gap(operand, neutral=word == "and", last=True)
                yield from (after, before)


@strategy(
    Example("def f(a, b):\n    if a:  #!\n        return 1", "if a and b:", "assert f(1, 0) is None"),
    Example("def f(a, b):\n    if a:  #!\n        return 1", "if a or b is None:", "assert f(0, None) == 1"),
    depth=1,
)
def missing_operand(context: EditContext) -> Iterator[Change]:
    for condition in context.conditions:
        for word, forced in (("or", "True"), ("and", "False")):
            changes = tuple(_widened(context, condition, word))
            yield context.replace(condition, forced, 0.0, f"`{context.text(condition)}` were {forced}").as_lead(changes)
            yield from changes


@strategy(
    Example("def f(a):\n    if a:  #!\n        return 1", "if a is not None:", "assert f(0) == 1"),
    Example("def f(a):\n    if a is None:  #!\n        return 1", "if not a:", "assert f('') == 1"),
    prior=0.25,
)
def truth_or_none(context: EditContext) -> Iterator[Change]:
    reason = "test for None, not for truth"
    for node in (part for condition in context.conditions for part in _parts(condition)):
        if isinstance(node, (ast.Name, ast.Attribute)):
            yield context.replace(node, f"{context.text(node)} is not None", 1.0, reason, COMPARISON)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.operand, (ast.Name, ast.Attribute)):
            yield context.replace(node, f"{context.text(node.operand)} is None", 1.0, reason, COMPARISON)
        elif isinstance(node, ast.Compare) and context.text(node.comparators[0]) == "None":
            negation = "not " if isinstance(node.ops[0], (ast.Is, ast.Eq)) else ""
            yield context.replace(node, negation + context.text(node.left), 0.7, "test for truth, not for None", NOT)
