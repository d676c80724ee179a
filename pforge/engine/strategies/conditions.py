"""A condition that is negated, too narrow or too wide."""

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
def negated_condition(scene: EditContext) -> Iterator[Change]:
    for node in scene.site.find(ast.UnaryOp):
        if isinstance(node.op, ast.Not):
            yield scene.replace(node, scene.text(node.operand), 1.0, "drop the `not`", binding(node.operand))
    returned = [scene.node.value] if isinstance(scene.node, ast.Return) and scene.node.value else []
    for condition in dict.fromkeys([*scene.conditions, *returned]):
        for node in _parts(condition):
            if not isinstance(node, (ast.UnaryOp, ast.Constant, ast.Tuple)):
                # One comparison is negated by its operator; a returned value is seldom a condition at all.
                weight = 0.03 if isinstance(node, ast.Compare) and len(node.ops) == 1 else 0.8
                weight *= 1.0 if condition in scene.conditions else 0.15
                text = f"not {scene.operand(node, COMPARISON)}"
                yield scene.replace(node, text, weight, f"negate `{scene.text(node)}`", NOT)


@strategy(
    Example("def f(a, b):\n    return a > 0 and b  #!", "return a > 0  #", "assert f(1, 0)"),
    Example("def f(a, b):\n    return a + b  #!", "return a  #", "assert f(1, 5) == 1"),
    prior=0.6,
)
def extra_operand(scene: EditContext) -> Iterator[Change]:
    for node in scene.site.find(ast.BoolOp):
        word = " or " if isinstance(node.op, ast.Or) else " and "
        for dropped in node.values:
            kept = [value for value in node.values if value is not dropped]
            text = (
                word.join(scene.operand(value, binding(node) + 1) for value in kept)
                if kept[1:]
                else scene.text(kept[0])
            )
            binds = binding(node if kept[1:] else kept[0])
            yield scene.replace(node, text, 0.5, f"drop `{scene.text(dropped)}` from the condition", binds)
    for node in scene.site.find(ast.BinOp):
        for kept_side, dropped in ((node.left, node.right), (node.right, node.left)):
            weight = 0.25 if kept_side is node.left else 0.1
            yield scene.replace(
                node, scene.text(kept_side), weight, f"drop `{scene.text(dropped)}`", binding(kept_side)
            )


def _widened(scene: EditContext, condition: ast.expr, word: str) -> Iterator[Change]:
    level = OR if word == "or" else AND
    present = {scene.text(part) for part in _parts(condition)}
    for text, (weight, binds) in ingredients.conditions_that_can_be(scene, word == "or").items():
        if text in present or text.removeprefix("not ") in present or f"not {text}" in present:
            continue
        operand, reason = (
            text if binds >= level else f"({text})",
            f"also {'accept' if word == 'or' else 'require'} `{text}`",
        )
        for part in _parts(condition):
            if part is condition or type(getattr(condition, "op", None)) is not (ast.Or if word == "or" else ast.And):
                own, share = scene.operand(part, level), 1.0 if part is condition else 0.3
                after = scene.replace(part, f"{own} {word} {operand}", weight * share, reason, level)
                before = scene.replace(part, f"{operand} {word} {own}", weight * share * 0.6, reason, level)
                if condition in scene.tests:  # elsewhere the operand's very value may be used
                    start = before.text.index(f"{operand} {word} {own}")
                    before = before._replace(gap=(start, start + len(operand), word == "and"))
                    after = after.asking(operand, idle=word == "and", last=True)
                yield from (after, before)


@strategy(
    Example("def f(a, b):\n    if a:  #!\n        return 1", "if a and b:", "assert f(1, 0) is None"),
    Example("def f(a, b):\n    if a:  #!\n        return 1", "if a or b is None:", "assert f(0, None) == 1"),
    depth=1,
)
def missing_operand(scene: EditContext) -> Iterator[Change]:
    for condition in scene.conditions:
        for word, forced in (("or", "True"), ("and", "False")):
            changes = tuple(_widened(scene, condition, word))
            lead = scene.replace(condition, forced, 0.0, f"`{scene.text(condition)}` were {forced}")
            yield lead._replace(lead=True, followers=changes, weight=1e-9, boost=1e12)
            yield from changes


@strategy(
    Example("def f(a):\n    if a:  #!\n        return 1", "if a is not None:", "assert f(0) == 1"),
    Example("def f(a):\n    if a is None:  #!\n        return 1", "if not a:", "assert f('') == 1"),
    prior=0.25,
)
def truth_or_none(scene: EditContext) -> Iterator[Change]:
    for node in (part for condition in scene.conditions for part in _parts(condition)):
        if isinstance(node, (ast.Name, ast.Attribute)):
            yield scene.replace(
                node, f"{scene.text(node)} is not None", 1.0, "test for None, not for truth", COMPARISON
            )
        elif isinstance(node, ast.UnaryOp) and isinstance(node.operand, (ast.Name, ast.Attribute)):
            yield scene.replace(
                node, f"{scene.text(node.operand)} is None", 1.0, "test for None, not for truth", COMPARISON
            )
        elif isinstance(node, ast.Compare) and scene.text(node.comparators[0]) == "None":
            text = (
                f"not {scene.text(node.left)}" if isinstance(node.ops[0], (ast.Is, ast.Eq)) else scene.text(node.left)
            )
            yield scene.replace(node, text, 0.7, "test for truth, not for None", NOT)
