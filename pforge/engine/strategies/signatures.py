"""Finds what a call may pass: from the callee's signature, from its definition, or by guessing if it has neither."""

from __future__ import annotations

import ast
import inspect
import string
from inspect import Parameter

from ..code import names
from ..code.live import UNKNOWN
from ..code.sites import FUNCTIONS, Function, name_of
from ..code.smells import defaults_of
from ..code.source import Source
from .decorators import definitions
from .edit_context import EditContext


def parameters(context: EditContext, call: ast.Call) -> list[Parameter] | None:
    """None if they cannot be known, as for many functions that are written in C."""
    callee = context.value(call.func)
    try:
        return _from_the_file(context, call) if callee is UNKNOWN else [*inspect.signature(callee).parameters.values()]
    except (TypeError, ValueError):
        return None


def _from_the_file(context: EditContext, call: ast.Call) -> list[Parameter] | None:
    """The parameters of the file's only function, method or class that has the callee's name."""
    found = [site.node for site in definitions(context.source) if site.node.name == name_of(call.func)]
    if len(found) == 1 and isinstance(found[0], ast.ClassDef):
        found = [node for node in found[0].body if isinstance(node, FUNCTIONS) and node.name == "__init__"]
    return _declared(found[0]) if len(found) == 1 else None


def _declared(function: Function) -> list[Parameter]:
    given = function.args
    defaults = {name: node.value if isinstance(node, ast.Constant) else None for name, node in defaults_of(function)}
    groups = (
        (Parameter.POSITIONAL_ONLY, given.posonlyargs),
        (Parameter.POSITIONAL_OR_KEYWORD, given.args),
        (Parameter.VAR_POSITIONAL, [given.vararg] if given.vararg else []),
        (Parameter.KEYWORD_ONLY, given.kwonlyargs),
        (Parameter.VAR_KEYWORD, [given.kwarg] if given.kwarg else []),
    )
    return [
        Parameter(parameter.arg, kind, default=defaults.get(parameter.arg, Parameter.empty))
        for kind, group in groups
        for parameter in group
        if parameter.arg not in ("self", "cls")
    ]


def keyword_spans(source: Source, callee: str, name: str) -> list[tuple[int, int]]:
    """Where the file writes the keyword's name, in calls of functions that have the callee's name."""
    calls = (call for call in source.nodes if isinstance(call, ast.Call) and name_of(call.func) == callee)
    starts = (source.span(keyword)[0] for call in calls for keyword in call.keywords if keyword.arg == name)
    return [(start, start + len(name)) for start in starts]


def _one_slip_from(word: str) -> list[str]:
    """The words that one dropped, swapped, added or changed letter makes of it."""
    cuts = [(word[:index], word[index:]) for index in range(len(word) + 1)]
    found = [head + rest for head, tail in cuts for rest in (tail[1:], tail[1:2] + tail[:1] + tail[2:])]
    letters = string.ascii_lowercase + "_"
    return found + [head + letter + rest for head, tail in cuts for letter in letters for rest in (tail, tail[1:])]


def keywords_like(context: EditContext, call: ast.Call, keyword: str) -> dict[str, float]:
    """The keywords that may have been meant instead of one that the call passes."""
    declared = parameters(context, call)
    found = {parameter.name: names.likeness(keyword, parameter.name) / 4 for parameter in declared or []}
    is_open = declared is None or any(parameter.kind is Parameter.VAR_KEYWORD for parameter in declared)
    if is_open and context.blames(keyword):
        # A C function names its keywords in its docstring, or shares them with the attributes of its object.
        callee = context.value(call.func)
        words = names.IDENTIFIER.findall(f"{callee.__doc__} {context.clues.failure.message} {context.source.text}")
        words += [*dir(callee), *dir(getattr(callee, "__self__", None))]
        likeness = {word: names.likeness(keyword, word) for word in dict.fromkeys(words)}
        found = {
            **{word: 0.002 for word in _one_slip_from(keyword) if word.isidentifier()},
            **{word: alike / 4 for word, alike in likeness.items() if alike > 2},
            **found,
        }
    return {name: weight for name, weight in found.items() if name != keyword}
