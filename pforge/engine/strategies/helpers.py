"""Calls a function that the file defines and never uses. The call may be the very thing that is missing."""

from __future__ import annotations

import ast
import functools
import itertools
import math
from collections.abc import Iterator, Sequence

from ..code import names
from ..code.sites import FUNCTIONS, Function, Site
from ..code.source import Source
from . import ingredients
from .decorators import definitions
from .edit_context import CHOICE, Change, EditContext, Example, strategy

MOST_HELPERS, MOST_PARAMETERS = 4, 3


@functools.cache
def _unused(source: Source) -> list[Site]:
    counts = ingredients.word_counts(source)
    exported = {node.value for node in ingredients.constants_in(source)}
    return [
        site
        for site in definitions(source)
        if isinstance(site.node, FUNCTIONS)
        and not (counts[site.node.name] or counts[f".{site.node.name}"] or site.node.name in exported)
        and not (site.node.name.startswith("__") or site.node.decorator_list)
    ]


def _callable_here(context: EditContext) -> Iterator[tuple[Function, str, float]]:
    """Each unused function with its name at the site. A public one is likelier to be meant for other files."""
    for site in _unused(context.source):
        if site.node not in context.site.functions and (not site.around or site.around[-1] in context.site.around):
            is_method = bool(site.around) and isinstance(site.around[-1], ast.ClassDef)
            if not is_method or "self" in context.variables:
                weight = 1.0 if site.node.name.startswith("_") else 0.05 if is_method else 0.3
                yield site.node, "self." * is_method + site.node.name, weight


def _arguments(known: dict[str, float], parameters: Sequence[str]) -> Iterator[tuple[list[str], float]]:
    """Ways to fill the parameters with different values, each with its chance."""
    choices = []
    for parameter in parameters:
        fits = {name: weight * names.likeness(parameter, name) ** 2 for name, weight in known.items()}
        choices.append([(name, fit / sum(fits.values())) for name, fit in ingredients.likeliest(fits, 3).items()])
    for choice in itertools.product(*choices):
        if len(dict(choice)) == len(choice):
            yield [name for name, _ in choice], math.prod(chance for _, chance in choice)


def _uses(context: EditContext, helper: Function, callee: str) -> Iterator[Change]:
    required = helper.args.args[callee.startswith("self.") : len(helper.args.args) - len(helper.args.defaults)]
    parameters, known = [parameter.arg for parameter in required], ingredients.values(context)
    if len(parameters) > MOST_PARAMETERS:
        return
    gives_a_value = any(isinstance(node, ast.Return) and node.value for node in names.nodes_in(helper))
    callee = "await " * isinstance(helper, ast.AsyncFunctionDef) + callee
    for arguments, chance in _arguments(known, parameters):
        call = f"{callee}({', '.join(arguments)})"
        lines = {call: 0.1 if gives_a_value else 1.0}
        lines.update({f"{name} = {call}": 0.5 for name in arguments[:1] if gives_a_value and name != "self"})
        for (line, share), after in itertools.product(lines.items(), context.positions):
            yield context.insert([line], chance * share, f"add `{line}`", after)
    for node in context.site.values[:20] if gives_a_value and parameters else []:
        if not (isinstance(node, (ast.Slice, ast.Starred, ast.Constant)) or context.is_called(node)):
            text = context.operand(node, CHOICE)
            for others, chance in _arguments(known, parameters[1:]):
                call = f"{callee}({', '.join([text, *others])})"
                yield context.replace(node, call, 0.7 * chance, f"pass `{text}` through `{helper.name}`")


@strategy(
    Example(
        "def _check(n, most):\n    if n > most:\n        raise ValueError\ndef f(n, most):\n    return n  #!",
        "_check(n, most)\n    return n",
        "raises(ValueError, f, 2, 1)",
    ),
    Example(
        "def clip(n, most):\n    return min(n, most)\ndef f(n, most):\n    return n * 2  #!",
        "clip(n * 2, most)",
        "assert f(2, 3) == 3",
    ),
    Example(
        "class A(list):\n    def _tidy(self):\n        self.sort()\n    def f(self):\n        return self  #!",
        "self._tidy()",
        "assert A([2, 1]).f() == [1, 2]",
    ),
)
def unused_helper(context: EditContext) -> Iterator[Change]:
    helpers = sorted(_callable_here(context), key=lambda helper: -helper[2]) if context.site.function else []
    total = max(sum(weight for _, _, weight in helpers), 0.5)
    for helper, callee, weight in helpers[:MOST_HELPERS]:
        yield from (change.boosted(weight / total) for change in _uses(context, helper, callee))
