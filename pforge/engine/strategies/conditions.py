"""Repairs a condition that is negated, too narrow or too wide."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterator, Sequence

from ..code.sites import name_of
from . import ingredients
from .edit_context import AND, BITS, COMPARISON, NOT, OR, Change, EditContext, Example, binding, strategy
from .terms import CLEANERS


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


def _listed(context: EditContext, node: ast.expr) -> ast.Tuple | ast.List | ast.Set | None:
    """The items of a collection that is written out, here or in one of the file's constants."""
    body = context.source.tree.body if context.source.tree and isinstance(node, ast.Name) else []
    for statement in body:
        if isinstance(statement, ast.Assign) and context.text(statement.targets[0]) == name_of(node):
            node = statement.value
            break
    if isinstance(node, ast.Call) and name_of(node.func) in ("set", "frozenset") and node.args:
        node = node.args[0]
    return node if isinstance(node, (ast.Tuple, ast.List, ast.Set)) and node.elts else None


def _further_items(context: EditContext, subject: ast.expr, items: Sequence[ast.expr]) -> ingredients.Weighted:
    """The values that the subject had, and the constants nearby, if they are of a kind with the items."""
    last, present = context.text(items[-1]), [item.value for item in items if isinstance(item, ast.Constant)]
    kinds = tuple({type(value) for value in present})
    values = {value: 0.1 * weight for value, weight in ingredients.constants(context, kinds).items() if weight == 1}
    found = {}
    for value in context.live.samples(context.text(subject)):
        if isinstance(value, enum.Enum) and isinstance(items[-1], ast.Attribute):
            found[f"{context.text(items[-1].value)}.{value.name}"] = 1.0
        elif type(value) in kinds or value is None:
            values[value] = 0.3 if ingredients.is_number(value) else 1.0  # a number is likelier the test's own
    for value, weight in values.items():
        if value not in present and len(text := repr(value)) < 30:
            found[text.replace("'", '"') if last.endswith('"') and '"' not in text else text] = weight
    return found


@strategy(
    Example("def f(a):\n    return a.lower() in ('y', 'yes')  #!", "('y', 'yes', 'on')", "assert f('ON')"),
    Example("KINDS = {'a', 'b'}\ndef f(a):\n    return a in KINDS  #!", "{'a', 'b', 'c'}", "assert f('c')"),
    Example("def f(a):\n    return a == 'y'  #!", "a in ('y', 'on')", "assert f('on')"),
    prior=0.4,
)
def missing_item(context: EditContext) -> Iterator[Change]:
    """A test of membership, or of equality, that should accept one more value."""
    for node in context.site.find(ast.Compare):
        subject, operator, other = node.left, node.ops[0], node.comparators[0]
        if len(node.ops) > 1 or not ingredients.is_pure(subject, CLEANERS):
            continue
        if isinstance(operator, (ast.In, ast.NotIn)) and (listed := _listed(context, other)):
            end = context.source.span(listed.elts[-1])[1]
            for text, weight in _further_items(context, subject, listed.elts).items():
                yield Change(end, end, f", {text}", weight, f"add `{text}` to the items")
        elif isinstance(operator, (ast.Eq, ast.NotEq)) and isinstance(getattr(other, "value", None), str):
            start = f"{context.operand(subject, BITS)} {'in' if isinstance(operator, ast.Eq) else 'not in'}"
            for text, weight in _further_items(context, subject, [other]).items():
                wider = f"{start} ({context.text(other)}, {text})"
                yield context.replace(node, wider, weight, f"treat `{text}` alike", COMPARISON).boosted(0.2)
