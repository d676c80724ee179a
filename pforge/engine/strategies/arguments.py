"""Repairs arguments that are swapped, extra, missing or wrongly named, and likewise the items of a list or tuple."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from ..code import names
from ..code.sites import name_of
from ..code.smells import crossed_arguments
from . import ingredients, signatures
from .edit_context import Change, EditContext, Example, strategy
from .operators import swap

PLAIN = ("True", "False", "None", "0", "1", "-1", "2", '""')


def _arguments(call: ast.Call) -> list[Any]:
    return sorted([*call.args, *call.keywords], key=lambda node: (node.lineno, node.col_offset))


def _miscounted(context: EditContext, call: ast.Call) -> float:
    """The boost for changing a call's arguments: high if the failure complains of them."""
    failure = context.clues.failure
    if failure.kind != "TypeError" or "argument" not in failure.message:
        return 1.0
    return 10.0 if f"{name_of(call.func)}(" in failure.message else 3.0


@strategy(Example("def f(a, b):\n    return pow(a, b)  #!", "pow(b, a)", "assert f(2, 3) == 9"))
def swapped_arguments(context: EditContext) -> Iterator[Change]:
    yield from (swap(context, *pair, 1.0).boosted(8.0) for pair in crossed_arguments(context.site))
    for call in context.site.find(ast.Call):
        values = [argument.value if isinstance(argument, ast.keyword) else argument for argument in _arguments(call)]
        for (i, first), (j, second) in itertools.combinations(enumerate(values[:8]), 2):
            yield swap(context, first, second, 0.8 if j == i + 1 and j < len(call.args) else 0.25)


@strategy(Example("def f(a):\n    return [a, 1, 2]  #!", "[1, 2, a]", "assert f(0) == [1, 2, 0]"), prior=0.2, depth=1)
def misplaced_item(context: EditContext) -> Iterator[Change]:
    for node in (node for node in context.site.find(ast.List, ast.Tuple) if 1 < len(node.elts) <= 30):
        spans, texts = [context.source.span(item) for item in node.elts], list(map(context.text, node.elts))
        for old, new in itertools.permutations(range(len(texts)), 2):
            moved = texts[:old] + texts[old + 1 :]
            moved.insert(new, texts[old])
            pieces = [(*span, text) for span, text in zip(spans, moved)]
            reason = f"put `{texts[old]}` {'after' if new > old else 'before'} `{texts[new]}`"
            yield context.together(pieces, 0.5 / abs(new - old), reason)


@strategy(
    Example("def f(a):\n    return round(a, 1)  #!", "round(a)", "assert f(1.26) == 1"),
    Example("def f(a):\n    return a in ('x', 'y', 'z')  #!", "('x', 'z')", "assert not f('y')"),
    prior=0.6,
)
def extra_argument(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.Call, ast.Tuple, ast.List, ast.Set):
        items = _arguments(node) if isinstance(node, ast.Call) else node.elts
        spans = [context.source.span(item) for item in items]
        for index, (start, end) in enumerate(spans):
            if index:
                start = spans[index - 1][1]
            elif len(spans) > 1:
                end = spans[1][0]
            weight = (0.8 if index == len(spans) - 1 else 0.4) if isinstance(node, ast.Call) else 0.3 / len(spans)
            boost = _miscounted(context, node) if isinstance(node, ast.Call) else 1.0
            yield Change(start, end, "", weight, f"leave out `{context.text(items[index])}`", boost=boost)


def _elsewhere(context: EditContext, call: ast.Call) -> Iterator[tuple[str, float]]:
    """The arguments that other calls of the same function pass."""
    for other_call in ingredients.calls_in(context.source):
        if other_call is not call and name_of(other_call.func) == name_of(call.func):
            for argument in [*other_call.args[len(call.args) : len(call.args) + 1], *other_call.keywords]:
                yield from ingredients.adapted(context, ingredients.snippet(context.source, argument))


def _on_self(context: EditContext, name: str) -> list[str]:
    """The attributes of `self` that hold what a parameter asks for, going by its name."""
    attributes = [name, f"_{name}"] if "self" in context.variables else []
    if context.live.arrivals:
        return [f"self.{attribute}" for attribute in attributes if context.live.samples(f"self.{attribute}")]
    return [f"self.{attribute}" for attribute in attributes if ingredients.word_counts(context.source)[f".{attribute}"]]


def _additions(context: EditContext, call: ast.Call) -> dict[str, float]:
    """The arguments that the call might lack, as text, with their weights."""
    parameters, given = signatures.parameters(context, call), {keyword.arg for keyword in call.keywords}
    present = set(map(context.text, call.args))
    known = {name: weight for name, weight in ingredients.values(context).items() if name not in present}
    known.update(dict.fromkeys(PLAIN, 0.12))
    for constant, weight in ingredients.constants(context, (str, int)).items():
        if weight == 1 and len(repr(constant)) < 20:
            known.setdefault(repr(constant), 0.06)
    options: dict[str, float] = {}
    if parameters is None or any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        options = {name: 0.5 * weight for name, weight in known.items()}
    for position, parameter in enumerate(parameters or []):
        passed = position < len(call.args) and parameter.kind < parameter.VAR_POSITIONAL
        if passed or parameter.name in given or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        for name, weight in known.items():
            weight *= names.likeness(parameter.name, name.rpartition(".")[2]) ** 1.5 if name not in PLAIN else 1
            if isinstance(parameter.default, bool) and name == str(not parameter.default):
                weight = 3.0
            if position == len(call.args) and parameter.kind is not parameter.KEYWORD_ONLY:
                options[name] = weight * (0.3 if name in ("True", "False") else 1)
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                options[f"{parameter.name}={name}"] = weight * (0.3 if parameter.default is parameter.empty else 0.8)
        for text in _on_self(context, parameter.name) if parameter.kind is not parameter.POSITIONAL_ONLY else []:
            options[f"{parameter.name}={text}"] = 4.0
        for keyword in call.keywords:  # `x=self.x` suggests `y=self.y`
            if keyword.arg and keyword.arg in context.text(keyword.value):
                like = context.text(keyword.value).replace(keyword.arg, parameter.name)
                options.setdefault(f"{parameter.name}={like}", 4.0 if context.live.samples(like) else 0.05)
    takes_any = parameters is None or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    for name in context.variables:
        if takes_any and name not in given:
            options[f"{name}={name}"] = 0.2 * known.get(name, 0.1)
    for text, weight in known.items() if takes_any else []:
        if text.count(".") == 1 and (name := text.partition(".")[2].lstrip("_")) not in given:
            options.setdefault(f"{name}={text}", 0.4 * weight)
    asked = {parameter.name for parameter in parameters or []}
    for name in context.variables:
        held = context.live.value(name)
        if type(held) is dict and held and all(type(key) is str and key not in given for key in held):
            options.update({f"**{name}": 2.0} if held.keys() <= asked else {f"**{name}": 0.2} if takes_any else {})
    if context.site.function:
        for name, starred in names.variadics_of(context.site.function).items():
            options[starred] = 12.0 if name in context.unused else 2.0
    for text, weight in _elsewhere(context, call):
        options[text] = options.get(text, 0) + 3 * weight
    return options


@strategy(
    Example("def f(a, n):\n    return round(a)  #!", "round(a, n)", "assert f(1.26, 1) == 1.3"),
    Example("def f(a):\n    return sorted(a)  #!", "sorted(a, reverse=True)", "assert f([1, 2]) == [2, 1]"),
    Example(
        "def f(a):\n    how = {'key': abs, 'reverse': True}\n    return sorted(a)  #!",
        "sorted(a, **how)",
        "assert f([1, -3, 2]) == [-3, 2, 1]",
    ),
    Example(
        "class A:\n    reverse = True\n    def f(self, a):\n        return sorted(a)  #!",
        "sorted(a, reverse=self.reverse)",
        "assert A().f([1, 2]) == [2, 1]",
    ),
    prior=0.7,
)
def missing_argument(context: EditContext) -> Iterator[Change]:
    for call in context.site.find(ast.Call)[:12]:
        parts, boost = _arguments(call), _miscounted(context, call)
        closing = context.source.span(call)[1] - 1
        if any(context.source.span(part)[1] > closing for part in parts):  # a bare generator shares the call's brackets
            continue
        for text, weight in _additions(context, call).items():
            named = text.startswith("**") or (text.partition("=")[0].isidentifier() and "=" in text)
            before = parts if named else call.args
            reason = f"also pass `{text}`"
            if before:
                end = context.source.span(before[-1])[1]
                yield Change(end, end, f", {text}", weight, reason, boost=boost)
            elif not parts:
                yield Change(closing, closing, text, weight, reason, boost=boost)
            for part in parts[: len(call.args) or 1] if not named else []:
                start = context.source.span(part)[0]
                yield Change(start, start, f"{text}, ", weight, reason, boost=0.8 if boost > 1 or not before else 0.1)


@strategy(
    Example("def f(a):\n    return sorted(a, revers=True)  #!", "reverse=True", "assert f([1, 2]) == [2, 1]"),
    Example("def f(a):\n    return max(zip(a))  #!", "zip(*a)", "assert f([(1, 2), (3, 4)]) == (2, 4)"),
    Example("def f(a):\n    return max(a, defualt=0)  #!", "default=0", "assert f([]) == 0"),
    Example(
        "import datetime\ndef f(a):\n    return datetime.time(a).replace(minte=5)  #!", "minute=5", "assert f(1).minute"
    ),
    prior=0.4,
)
def wrongly_passed(context: EditContext) -> Iterator[Change]:
    for call in context.site.find(ast.Call):
        for keyword in (keyword for keyword in call.keywords if keyword.arg):
            start, boost = context.source.span(keyword)[0], 20.0 if context.blames(keyword.arg) else 1.0
            for name, weight in signatures.keywords_like(context, call, keyword.arg).items():
                reason = f"pass `{name}` instead of `{keyword.arg}`"
                yield Change(start, start + len(keyword.arg), name, weight, reason, boost=boost)
        for argument in call.args:
            text, value = context.text(argument), context.value(argument)
            if isinstance(argument, ast.Starred):
                yield context.replace(argument, text[1:], 0.5, f"pass `{text[1:]}` whole")
            elif isinstance(value, (list, tuple, dict)):
                stars = "**" if isinstance(value, dict) else "*"
                yield context.replace(argument, stars + text, 0.2 * _miscounted(context, call), f"unpack `{text}`")
