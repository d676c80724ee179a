"""Replaces a wrong or misspelt variable, function, attribute or method."""

from __future__ import annotations

import ast
import builtins
import functools
import math
from collections.abc import Iterator
from typing import Any

from ..code import names
from ..code.live import UNKNOWN, fit
from ..code.smells import doubled_names
from . import ingredients
from .edit_context import Change, EditContext, Example, strategy

FAMILIES = [
    set(family.split())
    for family in (
        "min max sum", "any all", "int float round abs str bool", "str repr bytes",
        "list tuple set frozenset dict sorted",
        "sorted reversed", "map filter zip", "range enumerate", "iter next", "isinstance issubclass", "len sum",
        "getattr hasattr setattr", "ord chr", "floor ceil round trunc", "append extend insert add update",
        "pop popleft popitem remove discard get", "get setdefault", "keys values items", "startswith endswith",
        "lower upper title capitalize casefold", "strip lstrip rstrip", "split rsplit splitlines partition rpartition",
        "find rfind index rindex count", "ljust rjust center zfill", "match search fullmatch findall",
        "encode decode", "start end span", "group groups groupdict", "sort reverse", "load loads dump dumps",
        "union intersection difference", "isdigit isalpha isalnum isspace isupper islower", "copy deepcopy",
        "left right", "first last", "prev next", "width height", "x y", "i j", "key value", "src dst", "low high",
        "row col", "old new", "start stop",
    )
]  # fmt: skip
# Candidates run unreviewed, so they may not use the builtins that exit, wait for input or execute text.
UNSAFE = {"exit", "quit", "input", "breakpoint", "help", "exec", "eval", "compile", "license", "credits", "copyright"}
BUILTINS = [name for name in dir(builtins) if not name.startswith("_") and name not in UNSAFE]


@functools.cache
def kinship(old: str, new: str) -> float:
    ours, theirs = names.words_of(old), names.words_of(new)
    related = any(not _relatives(word).isdisjoint(theirs - ours) for word in ours - theirs)
    return names.likeness(old, new) + 6 * related


@functools.cache
def _relatives(word: str) -> set[str]:
    return {relative for family in FAMILIES if word in family for relative in family}


def _use_fit(context: EditContext, node: ast.expr, old: Any, new: Any) -> float:
    """How well a value suits the way in which the site uses this expression."""
    parent = context.site.parents[node]
    if new is not UNKNOWN and context.is_called(node) and not callable(new):
        return 0.0
    if new is not UNKNOWN and new is not None and isinstance(parent, ast.Attribute) and type(parent.ctx) is ast.Load:
        declared = hasattr(type(new), parent.attr) or parent.attr in getattr(new, "__dict__", ())
        return 1.0 if declared or (isinstance(new, type) and hasattr(new, parent.attr)) else 0.01
    if new is not UNKNOWN and context.blames(type(old).__name__) and callable(old) == callable(new):
        return 0.3 if type(new) is type(old) else 1.0  # the error says that the old value's type is wrong
    return fit(old, new)


def _receiver(context: EditContext, node: ast.expr) -> str:
    """The keyword, key or attribute that is given this value. People mostly give it the variable of that name."""
    parent = context.site.parents[node]
    if isinstance(parent, ast.keyword):
        return parent.arg or ""
    if isinstance(parent, ast.Dict) and node in parent.values:
        return str(getattr(parent.keys[parent.values.index(node)], "value", ""))
    targets = parent.targets if isinstance(parent, ast.Assign) and node is parent.value else []
    return next((target.attr.lstrip("_") for target in targets if isinstance(target, ast.Attribute)), "")


@strategy(
    Example("def f(a, b):\n    return a * a  #!", "a * b", "assert f(2, 3) == 6"),
    Example("def f(a):\n    return min(a)  #!", "max(a)", "assert f([1, 2]) == 2"),
    Example("def f(total):\n    return totl  #!", "return total", "assert f(1)"),
    Example("def f(a):\n    def g(b):\n        return b  #!\n    return g(0)", "return a", "assert f(1)"),
    prior=1.2,
)
def wrong_name(context: EditContext) -> Iterator[Change]:
    counts, nearby = ingredients.word_counts(context.source), ingredients.values(context)
    in_function = {node.id for node in context.neighbourhood if isinstance(node, ast.Name)}
    live_names = [name for name in context.live.module if not name.startswith("__")]
    module_names = names.globals_of(context.source) + live_names
    if context.site.parent and isinstance(context.site.parent.node, ast.ClassDef):
        targets = [target for member in context.site.parent.node.body for target in getattr(member, "targets", [])]
        module_names += [name for target in targets for name in names.bound_by(target)]
    nodes = context.site.find(ast.Name)
    for node in nodes:
        old, stored = context.live.value(node.id), not isinstance(node.ctx, ast.Load)
        local, blamed = node.id in context.variables, context.blames(node.id)
        options = {name: 1.5 * nearby.get(name, 0.5) * (1 if local or blamed else 0.3) for name in context.variables}
        if stored and context.site.function:
            options = dict.fromkeys(names.locals_of(context.site.function), 0.3) | options
        for name in module_names if not stored or context.site.runs_at_import else []:
            options.setdefault(name, (0.05 if local else 0.4) * (3 if name in in_function else 1))
        for name in BUILTINS if not stored and (not local or blamed) else []:
            options.setdefault(name, 0.25 if counts[name] else 0.06)
        options.pop(node.id, None)
        weights = {}
        for name, weight in options.items():
            suits = 0.5 if stored else _use_fit(context, node, old, context.live.value(name))
            weights[name] = weight * suits * kinship(node.id, name) ** (3 if blamed and old is UNKNOWN else 1)
        if (namesake := _receiver(context, node)) in weights and namesake in context.variables:
            weights[namesake] = max(weights[namesake], sum(weights.values()))  # whatever its type
        refuses = context.clues.failure.kind == "TypeError" and context.clues.failure.message.startswith(f"{node.id}()")
        boost = 10.0 if blamed else 0.3 if stored or node.id in ("self", "cls") else 1.0
        boost *= 5 if node in doubled_names(context.site) else 1
        for name, weight in ingredients.likeliest(weights, 2000 // len(nodes) + 5).items():
            if weight:
                change = context.replace(node, name, weight, f"use `{name}` instead of `{node.id}`")
                yield change.boosted(8.0 if refuses and name in _relatives(node.id) else boost)


def _attributes(context: EditContext, node: ast.Attribute) -> dict[str, float]:
    counts, owner = ingredients.word_counts(context.source), context.value(node.value)
    written = [word[1:] for word in counts if word.startswith(".")]
    if owner is UNKNOWN or owner is None:
        kin = [name for family in FAMILIES if node.attr in family for name in sorted(family)]
        return {name: 0.5 if counts[f".{name}"] else 0.3 for name in [*written, *kin]}
    listed = {name for sample in context.live.samples(context.text(node.value)) for name in dir(sample)}
    if hasattr(type(owner), "__getattr__") or not isinstance(node.ctx, ast.Load):
        uses = (use for use in context.source.nodes if isinstance(use, ast.Attribute))
        listed.update(use.attr for use in uses if context.text(use.value) == context.text(node.value))
    special = node.attr.startswith("__")
    return {
        name: (0.4 + 0.4 * math.log1p(counts[f".{name}"])) * (1 if name.startswith("__") == special else 0.03)
        for name in sorted(listed)
    }


@strategy(
    Example("def f(a):\n    return a.lower()  #!", "a.upper()", "assert f('x') == 'X'"),
    Example("def f(a):\n    return a.real  #!", "a.imag", "assert f(1 + 2j) == 2"),
    Example("import math\ndef f(a):\n    return math.sqr(a)  #!", "math.sqrt", "assert f(4) == 2"),
    prior=1.2,
)
def wrong_attribute(context: EditContext) -> Iterator[Change]:
    in_function = {node.attr for node in context.neighbourhood if isinstance(node, ast.Attribute)}
    for node in context.site.find(ast.Attribute):
        old, blamed, end = context.value(node), context.blames(node.attr), context.source.span(node)[1]
        known = context.value(node.value) is not UNKNOWN
        for name, weight in _attributes(context, node).items():
            if name != node.attr:
                new = context.live.value(f"{context.text(node.value)}.{name}") if known else UNKNOWN
                weight *= _use_fit(context, node, old, new) * (2 if name in in_function else 1)
                weight *= 10 if name in context.site.writes and isinstance(node.ctx, ast.Load) else 1
                weight *= kinship(node.attr, name) ** (2 if blamed and old is UNKNOWN else 1)
                supplies = isinstance(node.ctx, ast.Store) and context.blames(name)
                if weight:
                    reason = f"use `.{name}` instead of `.{node.attr}`"
                    boost = 100.0 if supplies else 8.0 if blamed else 1.0
                    yield Change(end - len(node.attr), end, name, weight, reason, boost=boost)


@strategy(
    Example("class A:\n    n = 2\n    def f(self, n):\n        return n  #!", "return self.n", "assert A().f(1) == 2"),
    Example("class A:\n    n = 2\n    def f(self, n):\n        return self.n  #!", "return n", "assert A().f(1) == 1"),
    prior=0.4,
)
def wrong_owner(context: EditContext) -> Iterator[Change]:
    """A variable where an attribute was meant, or the other way round."""
    known, counts = ingredients.values(context), ingredients.word_counts(context.source)
    for node in context.site.find(ast.Name, ast.Attribute):
        text, old = context.text(node), context.value(node)
        options = {}
        if isinstance(node, ast.Attribute):
            options[context.text(node.value)] = 0.0 if context.is_called(node) else 0.1
            options[node.attr] = 1.0 if node.attr in context.variables else 0.0
        elif "self" in context.variables:
            for name in (node.id, f"_{node.id}"):
                if counts[f".{name}"] or context.live.value(f"self.{name}") is not UNKNOWN:
                    options[f"self.{name}"] = 1.0
        for name, weight in known.items() if isinstance(node.ctx, ast.Load) and not context.is_called(node) else []:
            if ("." in name) != ("." in text) or name.partition(".")[0] != text.partition(".")[0] != text:
                options.setdefault(name, 0.1 * weight * fit(old, context.live.value(name)))
        for name, weight in options.items():
            if weight:
                boost = 10.0 if context.blames(text.rpartition(".")[2]) else 1.0
                yield context.substitute(node, name, weight).boosted(boost)


@strategy(
    Example("def f(a):\n    return a  #!", "return a.real", "assert f(1 + 2j) == 1"),
    Example("def f(a):\n    return a[0]  #!", "return a  #", "assert f('xy') == 'xy'"),
    Example("def f(a):\n    return a.split()  #!", "a.split()[0]", "assert f('x y') == 'x'"),
    prior=0.2,
    depth=1,
)
def wrong_part(context: EditContext) -> Iterator[Change]:
    """The whole where a part was meant, or a part where the whole was."""
    counts = ingredients.word_counts(context.source)
    for node in context.site.values:
        if isinstance(node, ast.Subscript):
            yield context.replace(node, context.text(node.value), 0.5, f"use the whole of `{context.text(node.value)}`")
            if not isinstance(node.slice, ast.Slice):
                text = f"{context.text(node.value)}.get({context.text(node.slice)})"
                weight = 2.0 if context.clues.failure.kind == "KeyError" else 0.1
                yield context.replace(node, text, weight, "allow a missing key")
        if not isinstance(node, (ast.Name, ast.Attribute, ast.Call, ast.Subscript)) or context.is_called(node):
            continue
        text, value = context.text(node), context.value(node)
        parts = {"[0]": 0.1, "[-1]": 0.05, "[1]": 0.03, "[1:]": 0.03, "[:-1]": 0.03, "[:]": 0.03, "[::-1]": 0.02}
        if value is not UNKNOWN:
            parts = parts if isinstance(value, (str, bytes, list, tuple)) else {}
            for name in dir(value):
                if not name.startswith("__") and not callable(context.live.value(f"{text}.{name}")):
                    parts[f".{name}"] = 0.1 if counts[f".{name}"] else 0.02
        for part, weight in parts.items():
            yield context.replace(node, text + part, weight, f"take `{part}` of `{text}`")
