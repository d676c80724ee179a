"""Synthesizes expressions that the file has nowhere, from the values that the failing test had."""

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


def _leaves(context: EditContext, arrivals: int) -> list[Term]:
    """The function's variables and constants. Values from the test are left out: they would be hard-coding."""
    count, found = min(len(context.live.arrivals), arrivals), []
    if not (count and context.clues.angelic):
        return []
    function = context.site.function
    if function and names.reads_in(function).isdisjoint(names.locals_of(function)):
        return []  # a stub: some formula fits any few examples, and nothing here says which is meant
    for name, weight in ingredients.values(context, 10).items():
        samples = context.live.samples(name)
        if len(samples) == len(context.live.arrivals) and all(map(terms.is_plain, samples)):
            found.append(Term(name, ATOM, weight, tuple(samples[:count])))
    local = [value for value, weight in ingredients.constants(context, (int, float, str)).items() if weight == 1]
    short = [value for value in local if len(repr(value)) < 12][:8]
    for value, weight in {**dict.fromkeys(short, 0.25), 2: 0.2, -1: 0.2, 0: 0.4, 1: 0.5}.items():
        found.append(Term(repr(value), SIGN if repr(value)[0] == "-" else ATOM, weight, (value,) * count, varies=False))
    return found


@functools.lru_cache(maxsize=1)
def _groups(context: EditContext) -> list[list[Term]]:
    groups = terms.enumerate_terms(_leaves(context, ARRIVALS), ENUMERATED).values()
    varying = ([term for term in group if term.varies] for group in groups)
    return sorted(filter(None, varying), key=lambda group: -group[0].weight)


def _first_leads(changes: list[Change]) -> Change:
    """The changes have the same values in the failing test, so the others are tried only if the first passes."""
    return changes[0]._replace(followers=tuple(changes[1:]))


def _slots(context: EditContext) -> list[ast.expr]:
    """The value that a statement returns or assigns, and the arguments of its calls."""
    whole = [context.node.value] if isinstance(context.node, (ast.Return, ast.Assign, ast.AugAssign)) else []
    passed = [argument for call in context.site.find(ast.Call)[:3] for argument in call.args[:3]]
    return [node for node in [*whole, *passed] if node in context.site.parents and not isinstance(node, ast.Starred)]


def _compared(context: EditContext) -> Iterator[tuple[Any, Any]]:
    """What the test got and what it wanted. Either side may be the one that it got."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        first, second = map(ast.literal_eval, context.clues.failure.compared)
        yield from [(first, second), (second, first)] if terms.is_plain(first) and terms.is_plain(second) else []


@strategy(
    Example("def f(a):\n    return sum(a)  #!", "sum(a) / len(a)", "assert f([3, 8, 5, 9]) == 6.25"),
    Example("def f(a, mark):\n    return a.upper()  #!", "a.upper().rstrip(mark)", "assert f('!x!!', '!') == '!X'"),
    prior=0.3,
    depth=1,
)
def from_the_difference(context: EditContext) -> Iterator[Change]:
    """If the test checks the returned value directly, look for an expression that gives the expected value."""
    if not (isinstance(context.node, ast.Return) and context.node.value):
        return
    node = context.node.value
    for actual, expected in _compared(context) if context.clues.angelic else ():
        known = context.live.samples(context.text(node))[:1] if ingredients.is_pure(node) else []
        if known and terms.signature(known) != terms.signature([actual]):
            continue
        present = Term(context.text(node), binding(node), 1.5, (actual,))
        groups = terms.enumerate_terms([present, *_leaves(context, 1)], 3 * ENUMERATED)
        for term in groups.get(terms.signature([expected]), []):
            if present.text in term.text:
                yield context.replace(node, term.text, term.weight, f"return `{term.text}`", term.binds)


@strategy(
    Example("def f(a, b):\n    c = a  #!\n    return [c]", "c = len(b) * a", "assert f(7, 'xyz') == [21]"),
    prior=0.1,
    depth=2,
)
def new_value(context: EditContext) -> Iterator[Change]:
    for node in _slots(context):
        old = context.value(node)
        alike = (group for group in _groups(context) if ingredients.could_replace(old, group[0].values[0]))
        for _, group in zip(range(MOST_GROUPS), alike):
            changes = [context.replace(node, new.text, new.weight, f"use `{new.text}`", new.binds) for new in group]
            yield _first_leads(changes)


@strategy(
    Example(
        "def f(a, n):\n    if a:  #!\n        return 1",
        "len(a) < n",
        "assert [f('xyz', 2), f('x', 2), f('xy', 1)] == [None, 1, None]",
    ),
    prior=0.1,
    depth=2,
)
def new_condition(context: EditContext) -> Iterator[Change]:
    groups = [group for group in _groups(context) if type(group[0].values[0]) is bool] if context.site.function else []
    for group in groups:
        for condition in context.conditions:
            ways = [("{new}", 0, 0.5), ("{old} or {new}", OR, 1.0), ("{old} and {new}", AND, 1.0)]
            for pattern, level, share in ways:
                old, changes = context.operand(condition, level), []
                for term in group:
                    text, binds = pattern.format(old=old, new=term.text), level or term.binds
                    changes.append(context.replace(condition, text, term.weight * share, f"test `{text}`", binds))
                yield _first_leads(changes)
        if context.positions and any(group[0].values):
            for body, weight in list(guards.bodies(context).items())[:12]:
                yield _first_leads([guards.guard(context, term.text, body, term.weight * weight) for term in group])
