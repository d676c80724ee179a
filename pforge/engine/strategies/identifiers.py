"""The wrong variable, function, attribute or method, misspelt ones included."""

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
# A candidate is run before anybody has read it, so it is not handed the means to leave or to run text.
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


def _use_fit(scene: EditContext, node: ast.expr, old: Any, new: Any) -> float:
    """How well a value suits the way in which the site uses this expression."""
    parent = scene.site.parents[node]
    if new is not UNKNOWN and scene.is_called(node) and not callable(new):
        return 0.0
    if (
        new is not UNKNOWN
        and new is not None
        and isinstance(parent, ast.Attribute)
        and isinstance(parent.ctx, ast.Load)
    ):
        return (
            1.0
            if hasattr(type(new), parent.attr)
            or parent.attr in getattr(new, "__dict__", ())
            or (isinstance(new, type) and hasattr(new, parent.attr))
            else 0.01
        )
    return fit(old, new)


@strategy(
    Example("def f(a, b):\n    return a * a  #!", "a * b", "assert f(2, 3) == 6"),
    Example("def f(a):\n    return min(a)  #!", "max(a)", "assert f([1, 2]) == 2"),
    Example("def f(total):\n    return totl  #!", "return total", "assert f(1)"),
    Example("def f(a):\n    def g(b):\n        return b  #!\n    return g(0)", "return a", "assert f(1)"),
    prior=1.2,
)
def wrong_name(scene: EditContext) -> Iterator[Change]:
    counts, nearby = ingredients.word_counts(scene.source), ingredients.values(scene)
    in_function = {node.id for node in scene.neighbourhood if isinstance(node, ast.Name)}
    module_names = names.globals_of(scene.source) + [name for name in scene.live.module if not name.startswith("__")]
    classes = [node for node in scene.site.around[-1:] if isinstance(node, ast.ClassDef)]
    module_names += [
        name
        for node in classes
        for inner in node.body
        for part in getattr(inner, "targets", [])
        for name in names.bound_by(part)
    ]
    nodes = scene.site.find(ast.Name)
    for node in nodes:
        old, stored = scene.live.value(node.id), not isinstance(node.ctx, ast.Load)
        local, blamed = node.id in scene.variables, scene.blames(node.id)
        options = {name: 1.5 * nearby.get(name, 0.5) * (1 if local or blamed else 0.3) for name in scene.variables}
        if stored and scene.site.function:
            options = dict.fromkeys(names.locals_of(scene.site.function), 0.3) | options
        for name in module_names if not stored or scene.site.runs_at_import else []:
            options.setdefault(name, (0.05 if local else 0.4) * (3 if name in in_function else 1))
        for name in BUILTINS if not stored and (not local or blamed) else []:
            options.setdefault(name, 0.25 if counts[name] else 0.06)
        options.pop(node.id, None)
        weights = {}
        for name, weight in options.items():
            suits = 0.5 if stored else _use_fit(scene, node, old, scene.live.value(name))
            weights[name] = weight * suits * kinship(node.id, name) ** (3 if blamed and old is UNKNOWN else 1)
        refuses = scene.clues.failure.kind == "TypeError" and scene.clues.failure.message.startswith(f"{node.id}()")
        boost = 10.0 if blamed else 0.3 if stored or node.id in ("self", "cls") else 1.0
        boost *= 5 if node in doubled_names(scene.site) else 1
        for name in sorted(weights, key=lambda name: -weights[name])[: 2000 // len(nodes) + 5]:
            if weights[name]:
                yield scene.replace(node, name, weights[name], f"use `{name}` instead of `{node.id}`")._replace(
                    boost=8.0 if refuses and name in _relatives(node.id) else boost
                )


def _attributes(scene: EditContext, node: ast.Attribute) -> dict[str, float]:
    counts, owner = ingredients.word_counts(scene.source), scene.value(node.value)
    written = [word[1:] for word in counts if word.startswith(".")]
    if owner is UNKNOWN or owner is None:
        kin = [name for family in FAMILIES if node.attr in family for name in sorted(family)]
        return {name: 0.5 if counts[f".{name}"] else 0.3 for name in [*written, *kin]}
    listed = {name for sample in scene.live.samples(scene.text(node.value)) for name in dir(sample)}
    if hasattr(type(owner), "__getattr__") or not isinstance(node.ctx, ast.Load):
        own = (other for other in scene.source.nodes if isinstance(other, ast.Attribute))
        listed.update(other.attr for other in own if scene.text(other.value) == scene.text(node.value))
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
def wrong_attribute(scene: EditContext) -> Iterator[Change]:
    in_function = {node.attr for node in scene.neighbourhood if isinstance(node, ast.Attribute)}
    for node in scene.site.find(ast.Attribute):
        old, blamed, end = scene.value(node), scene.blames(node.attr), scene.source.span(node)[1]
        known = scene.value(node.value) is not UNKNOWN
        for name, weight in _attributes(scene, node).items():
            if name != node.attr:
                new = scene.live.value(f"{scene.text(node.value)}.{name}") if known else UNKNOWN
                weight *= _use_fit(scene, node, old, new) * (2 if name in in_function else 1)
                weight *= 10 if name in scene.site.writes and isinstance(node.ctx, ast.Load) else 1
                weight *= kinship(node.attr, name) ** (2 if blamed and old is UNKNOWN else 1)
                supplies = isinstance(node.ctx, ast.Store) and scene.blames(name)
                if weight:
                    reason, boost = f"use `.{name}` instead of `.{node.attr}`", 100.0 if supplies else 8.0**blamed
                    yield Change(end - len(node.attr), end, name, weight, reason, boost=boost)


@strategy(
    Example("class A:\n    n = 2\n    def f(self, n):\n        return n  #!", "return self.n", "assert A().f(1) == 2"),
    Example("class A:\n    n = 2\n    def f(self, n):\n        return self.n  #!", "return n", "assert A().f(1) == 1"),
    prior=0.4,
)
def wrong_owner(scene: EditContext) -> Iterator[Change]:
    """A variable where an attribute was meant, or the other way round."""
    known, counts = ingredients.values(scene), ingredients.word_counts(scene.source)
    for node in scene.site.find(ast.Name, ast.Attribute):
        text, old = scene.text(node), scene.value(node)
        options = {}
        if isinstance(node, ast.Attribute):
            options[scene.text(node.value)] = 0.1 * (not scene.is_called(node))
            options[node.attr] = 1.0 * (node.attr in scene.variables)
        elif "self" in scene.variables:
            for name in (node.id, f"_{node.id}"):
                if counts[f".{name}"] or scene.live.value(f"self.{name}") is not UNKNOWN:
                    options[f"self.{name}"] = 1.0
        for name, weight in known.items() if isinstance(node.ctx, ast.Load) and not scene.is_called(node) else []:
            if ("." in name) != ("." in text) or name.partition(".")[0] != text.partition(".")[0] != text:
                options.setdefault(name, 0.1 * weight * fit(old, scene.live.value(name)))
        for name, weight in options.items():
            if weight:
                change = scene.replace(node, name, weight, f"use `{name}` instead of `{text}`")
                yield change._replace(boost=10.0 if scene.blames(text.rpartition(".")[2]) else 1.0)


@strategy(
    Example("def f(a):\n    return a  #!", "return a.real", "assert f(1 + 2j) == 1"),
    Example("def f(a):\n    return a[0]  #!", "return a  #", "assert f('xy') == 'xy'"),
    Example("def f(a):\n    return a.split()  #!", "a.split()[0]", "assert f('x y') == 'x'"),
    prior=0.2,
    depth=1,
)
def wrong_part(scene: EditContext) -> Iterator[Change]:
    """The whole where a part was meant, or a part where the whole was."""
    counts = ingredients.word_counts(scene.source)
    for node in scene.site.values:
        if isinstance(node, ast.Subscript):
            yield scene.replace(node, scene.text(node.value), 0.5, f"use the whole of `{scene.text(node.value)}`")
            if not isinstance(node.slice, ast.Slice):
                text = f"{scene.text(node.value)}.get({scene.text(node.slice)})"
                yield scene.replace(
                    node, text, 2.0 if scene.clues.failure.kind == "KeyError" else 0.1, "allow a missing key"
                )
        if not isinstance(node, (ast.Name, ast.Attribute, ast.Call, ast.Subscript)) or scene.is_called(node):
            continue
        text, value = scene.text(node), scene.value(node)
        parts = {"[0]": 0.1, "[-1]": 0.05, "[1]": 0.03, "[1:]": 0.03, "[:-1]": 0.03, "[:]": 0.03, "[::-1]": 0.02}
        if value is not UNKNOWN:
            parts = parts if isinstance(value, (str, bytes, list, tuple)) else {}
            for name in dir(value):
                if not name.startswith("__") and not callable(scene.live.value(f"{text}.{name}")):
                    parts[f".{name}"] = 0.1 if counts[f".{name}"] else 0.02
        yield from (
            scene.replace(node, text + part, weight, f"take `{part}` of `{text}`") for part, weight in parts.items()
        )
