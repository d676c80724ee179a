"""Inserts a missing statement: a copy from elsewhere in the file, or one of the updates that people often forget."""

from __future__ import annotations

import ast
import functools
import json
import string
from collections.abc import Iterator, Sequence

from ..code import names
from ..code.live import UNKNOWN, fit
from ..code.sites import is_inert, sites_of
from ..code.source import Source
from ..protocol.outcomes import HANG
from . import ingredients
from .edit_context import Change, EditContext, Example, strategy

GROWING: dict[type, tuple[str, ...]] = {list: ("append", "extend"), set: ("add", "update"), dict: ("update",)}
IN_PLACE = ("sort", "reverse", "clear", "pop", "close", "flush", "popleft")


@functools.cache
def _simple_statements(source: Source) -> list[tuple[ingredients.Snippet, frozenset[str]]]:
    """The simple statements of the file's functions, each with the variables that it only assigns."""
    found = []
    for site in sites_of(source).values():
        if site.function and isinstance(site.node, (ast.Assign, ast.AugAssign, ast.Expr, ast.Delete)):
            assigned = site.writes - site.reads if isinstance(site.node, ast.Assign) else set()
            found.append((ingredients.snippet(source, site.node), frozenset(assigned)))
    return [(piece, assigned) for piece, assigned in found if len(piece.text) < 120]


def _borrowed(context: EditContext) -> Iterator[tuple[str, float]]:
    wanted = names.reads_in(context.site.functions[0]) if context.site.functions else set()
    siblings = {node.lineno for node in context.site.block}  # the block's own statements are not missing from it
    for piece, assigned in _simple_statements(context.source):
        if piece.line in siblings:
            yield from ((text, weight) for text, weight in ingredients.adapted(context, piece) if text != piece.text)
        else:
            yield from ingredients.adapted(context, piece, assigned & wanted)


def _stuck(context: EditContext) -> set[str]:
    """The variables that should move the `while` loop around the site on, and that it never assigns."""
    loop = context.site.around[-1] if context.site.around else None
    if not isinstance(loop, ast.While):
        return set()
    read = names.reads_in(loop.test) if context.clues.failure.kind in (HANG, "MemoryError") else set()
    if ingredients.is_generator(loop) and names.bound_in(loop).isdisjoint(names.reads_in(loop.test)):
        read = names.reads_in(loop)  # it need not hang: a test that takes a few items gets the same one each time
    return read.intersection(context.variables) - names.bound_in(loop)


def _updates(context: EditContext) -> Iterator[tuple[str, float]]:
    """Statements that assign or mutate the variables near the site."""
    known, counts = ingredients.values(context), ingredients.word_counts(context.source)
    loops = [node.test for node in [*context.site.around, context.node] if isinstance(node, ast.While)]
    tested = (part for test in loops for part in ast.walk(test))
    steering = {context.text(part) for part in tested if isinstance(part, (ast.Name, ast.Attribute))}
    steering |= _stuck(context)
    computed = (node for node in context.neighbourhood if isinstance(node, (ast.Call, ast.Subscript)))
    expressions = [ingredients.snippet(context.source, node) for node in computed]
    for name, weight in list(known.items())[:14]:
        value = context.live.value(name)
        weight *= 6 if name in steering and context.clues.failure.kind == HANG else 1
        if name in ("self", "cls"):
            continue
        if isinstance(value, bool):
            yield from ((f"{name} = {truth}", 0.6 * weight) for truth in (True, False))
        elif isinstance(value, (int, float)) or value is UNKNOWN:
            for step, share in (("+= 1", 1.0), ("-= 1", 0.6), ("= 0", 0.3)):
                yield f"{name} {step}", share * weight
        elif isinstance(value, str):
            yield from ((f"{name} = {name}.{method}()", 0.2 * weight) for method in ("strip", "lower"))
        for start in ("None", "[]", "{}", '""'):
            yield f"{name} = {start}", 0.06 * weight
        for kind in ("list", "str", "int", "iter"):
            yield f"{name} = {kind}({name})", 0.05 * weight
        yield from ((f"{name}.{method}()", 0.15 * weight) for method in IN_PLACE if hasattr(type(value), method))
        for attribute in dir(value) if counts and type(value).__module__ != "builtins" else []:
            if counts[f".{attribute}"] and type(context.live.value(f"{name}.{attribute}")) is type(value):
                yield f"{name} = {name}.{attribute}", 0.5 * weight
        if name in steering and isinstance(value, (list, tuple, dict, str)):
            indices = [word for word in names.globals_of(context.source) if type(context.live.value(word)) is int]
            yield from ((f"{name} = {name}[{index}]", 0.2 * weight) for index in [*indices[:12], "1:", ":-1", "0", "1"])
        for piece in expressions[:40]:
            if piece.free.issubset(context.variables):
                yield f"{name} = {piece.text}", 0.02 * weight
        for peer, peer_weight in known.items():
            if peer not in (name, "self"):
                share, suits = weight * peer_weight, fit(value, context.live.value(peer))
                yield f"{name} = {peer}", 0.15 * share * suits * names.likeness(name, peer)
                if suits == 1 and isinstance(value, (int, float, str, list)) and not isinstance(value, bool):
                    yield f"{name} += {peer}", 0.2 * share
                    yield f"{name} -= {peer}", 0.1 * share if isinstance(value, (int, float)) else 0.0
                if name in steering and ingredients.is_number(context.live.value(peer)):
                    steps = [f"= {name}[{peer}:]"] if isinstance(value, Sequence) else [f"*= {peer}", f"//= {peer}"]
                    yield from ((f"{name} {step}", 0.2 * share) for step in steps)
                if peer in context.unused and isinstance(value, str) and isinstance(context.live.value(peer), str):
                    seen = "".join(map(str, context.live.samples(name)))
                    marks = sorted(set(string.punctuation + " ").intersection(seen))
                    yield from ((f"{name} = {name}.replace({json.dumps(mark)}, {peer})", weight) for mark in marks[:5])
                yield from ((f"{name}.{method}({peer})", 0.4 * share) for method in GROWING.get(type(value), ()))
    for name in context.variables if "self" in context.variables else []:
        for attribute in (name, f"_{name}"):
            if counts[f".{attribute}"] or context.blames(attribute):
                yield f"self.{attribute} = {name}", 6.0 if name in context.unused else 0.3
    for name in (word for word in counts if context.blames(word) and "Error" in context.clues.failure.kind):
        yield from ((f"{name} = {start}", 1.0) for start in ("0", "[]", "{}", '""', "None", "False", "set()", "1"))


@strategy(
    Example("def f(a):\n    n = 0\n    for x in a:\n        y = x  #!\n    return n", "n += 1", "assert f('xy') == 2"),
    Example("class A:\n    def __init__(self, n):\n        self.m = 0  #!", "self.n = n", "assert A(2).n == 2"),
    Example(
        "class A:\n    def g(self):\n        self.on = True\n    def f(self):\n        return self  #!",
        "self.on = True\n        return self",
        "assert A().f().on",
    ),
    prior=0.8,
    depth=1,
)
def missing_statement(context: EditContext) -> Iterator[Change]:
    if not context.positions:
        return
    options: dict[str, float] = {}
    for text, weight in [*_borrowed(context), *_updates(context)]:
        options[text] = min(options.get(text, 0) + weight, max(weight, 3.0))
    for after in context.positions:
        jumps = {"break": 2.0, "continue": 2.0} if context.site.in_loop else {}
        exits = {**jumps, "return": 1.0} if after and context.site.function else {}
        for text, weight in {**options, **exits}.items():
            if weight:
                yield context.insert([text], weight, f"add `{text}`", after)


@strategy(
    Example(
        "def f(n):\n    steps = 0\n    while n > 0:\n        steps += 1  #!\n    return steps",
        "n -= 1",
        "assert f(2) == 2",
    ),
    Example(
        "def f(n, step):\n    while True:\n        yield n  #!",
        "n += step",
        "g = f(1, 2); assert [next(g), next(g)] in [[1, 3]]",
    ),
    Example(
        "def f(a, n):\n    while a:\n        yield a[:n]  #!", "a = a[n:]", "assert list(f('xyz', 2)) == ['xy', 'z']"
    ),
    prior=3.0,
)
def stuck_loop(context: EditContext) -> Iterator[Change]:
    """A `while` loop whose body never touches what its condition reads, or what it yields."""
    steering = _stuck(context)
    if not (steering and True in context.positions):
        return
    for text, weight in [*_borrowed(context), *_updates(context)]:
        target, _, value = text.partition(" ")
        if target.partition(".")[0] in steering and weight:
            advances = not value.startswith("= ") or target in names.IDENTIFIER.findall(value)
            yield context.insert([text], weight * (1 if advances else 0.1), f"add `{text}`", after=True)


@strategy(
    Example(
        "class A(dict):\n    def __init__(self, items, n):\n        self.n = n  #!",
        "super().__init__(items)",
        "assert A({1: 2}, 0) == {1: 2}",
    ),
)
def missing_super(context: EditContext) -> Iterator[Change]:
    """A method that overrides its base class's method and forgets to call it."""
    function, around = context.site.function, context.site.around
    owner = around[-2] if len(around) > 1 and around[-1] is function else None
    if not (function and isinstance(owner, ast.ClassDef) and owner.bases and False in context.positions):
        return
    first = next(statement for statement in function.body if not is_inert(statement))
    if "super" not in names.reads_in(function) and context.node is first:
        parameters = [parameter.arg for parameter in function.args.args[1:]]
        rest = list(names.variadics_of(function).values())
        unused = [name for name in parameters if name in context.unused]
        for arguments, weight in ((unused + rest, 1.0), (parameters + rest, 0.3), ([], 0.3)):
            call = f"super().{function.name}({', '.join(arguments)})"
            yield context.insert([call], weight * (1 if function.name == "__init__" else 0.1), f"add `{call}`")
