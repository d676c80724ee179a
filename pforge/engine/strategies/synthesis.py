"""Expressions that the file has nowhere, built from the values that the failing test had."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from ..code import names
from . import guards, ingredients, terms
from .edit_context import AND, ATOM, OR, SIGN, Change, EditContext, Example, binding, strategy
from .terms import Term

ENUMERATED, ARRIVALS, MOST_GROUPS = 3000, 3, 120


def _leaves(scene: EditContext, arrivals: int) -> list[Term]:
    """The function's variables and constants. What only the test knows is not among them."""
    count, found = min(len(scene.live.arrivals), arrivals) * scene.clues.angelic, []
    if scene.site.function and not names.reads_in(scene.site.function) & set(names.locals_of(scene.site.function)):
        return []  # a stub: some formula fits any few examples, and nothing here says which is meant
    for name, weight in list(ingredients.values(scene).items())[:10] if count else []:
        samples = scene.live.samples(name)
        if len(samples) == len(scene.live.arrivals) and all(map(terms.is_plain, samples)):
            found.append(Term(name, ATOM, weight, tuple(samples[:count])))
    own = [value for value, weight in ingredients.constants(scene, (int, float, str)).items() if weight == 1]
    constants = {
        **dict.fromkeys([value for value in own if len(repr(value)) < 12][:8], 0.25),
        2: 0.2,
        -1: 0.2,
        0: 0.4,
        1: 0.5,
    }
    for value, weight in constants.items() if count else []:
        found.append(Term(repr(value), SIGN if repr(value)[0] == "-" else ATOM, weight, (value,) * count, varies=False))
    return found


@functools.lru_cache(maxsize=1)
def _groups(scene: EditContext) -> list[list[Term]]:
    groups = terms.enumerate_terms(_leaves(scene, ARRIVALS), ENUMERATED).values()
    return sorted(
        filter(None, ([term for term in group if term.varies] for group in groups)), key=lambda group: -group[0].weight
    )


def _slots(scene: EditContext) -> list[ast.expr]:
    """The value that a statement returns or assigns, and the arguments of its calls."""
    whole = [scene.node.value] if isinstance(scene.node, (ast.Return, ast.Assign, ast.AugAssign)) else []
    passed = [argument for call in scene.site.find(ast.Call)[:3] for argument in call.args[:3]]
    return [node for node in [*whole, *passed] if node in scene.site.parents and not isinstance(node, ast.Starred)]


def _compared(scene: EditContext) -> Iterator[tuple[Any, Any]]:
    """What the test got and what it wanted. Either side may be the one that it got."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        first, second = map(ast.literal_eval, scene.clues.failure.compared)
        yield from [(first, second), (second, first)] if terms.is_plain(first) and terms.is_plain(second) else []


@strategy(
    Example("def f(a):\n    return sum(a)  #!", "sum(a) / len(a)", "assert f([3, 8, 5, 9]) == 6.25"),
    Example("def f(a, mark):\n    return a.upper()  #!", "a.upper().rstrip(mark)", "assert f('!x!!', '!') == '!X'"),
    prior=0.3,
    depth=1,
)
def from_the_difference(scene: EditContext) -> Iterator[Change]:
    """If the value goes straight to the test, the expected one is its angelic value."""
    if not (isinstance(scene.node, ast.Return) and scene.node.value):
        return
    node = scene.node.value
    for actual, expected in _compared(scene) if scene.clues.angelic else ():
        known = scene.live.samples(scene.text(node))[:1] if ingredients.is_pure(node) else []
        if known and terms.signature(known) != terms.signature([actual]):
            continue
        present = Term(scene.text(node), binding(node), 1.5, (actual,))
        groups = terms.enumerate_terms([present, *_leaves(scene, 1)], 3 * ENUMERATED)
        for term in groups.get(terms.signature([expected]), []):
            if present.text in term.text:
                yield scene.replace(node, term.text, term.weight, f"return `{term.text}`", term.binds)


@strategy(
    Example("def f(a, b):\n    c = a  #!\n    return [c]", "c = len(b) * a", "assert f(7, 'xyz') == [21]"),
    prior=0.1,
    depth=2,
)
def new_value(scene: EditContext) -> Iterator[Change]:
    """One run of a group's first member speaks for them all: only if it passes are the others tried."""
    for node in _slots(scene):
        old = scene.value(node)
        alike = (group for group in _groups(scene) if ingredients.could_replace(old, group[0].values[0]))
        for _, group in zip(range(MOST_GROUPS), alike):
            first, *others = (
                scene.replace(node, term.text, term.weight, f"use `{term.text}`", term.binds) for term in group
            )
            yield first._replace(followers=tuple(others))


@strategy(
    Example(
        "def f(a, n):\n    if a:  #!\n        return 1",
        "len(a) < n",
        "assert [f('xyz', 2), f('x', 2), f('xy', 1)] == [None, 1, None]",
    ),
    prior=0.1,
    depth=2,
)
def new_condition(scene: EditContext) -> Iterator[Change]:
    """The tests of a group all take the same branches, so one run judges the group."""
    groups = [group for group in _groups(scene) if type(group[0].values[0]) is bool] if scene.site.function else []
    for group in groups:
        for condition in scene.conditions:
            ways = [("{new}", 0, 0.5), ("{old} or {new}", OR, 1.0), ("{old} and {new}", AND, 1.0)]
            for pattern, level, share in ways:
                texts = ((pattern.format(old=scene.operand(condition, level), new=term.text), term) for term in group)
                first, *others = (
                    scene.replace(condition, text, term.weight * share, f"test `{text}`", level or term.binds)
                    for text, term in texts
                )
                yield first._replace(followers=tuple(others))
        for body, weight in list(guards.bodies(scene).items())[:12] if scene.positions and any(group[0].values) else []:
            first, *others = (guards.guard(scene, term.text, body, term.weight * weight) for term in group)
            yield first._replace(followers=tuple(others))
