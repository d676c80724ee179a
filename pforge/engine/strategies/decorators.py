"""Adds a decorator that is missing, and removes or moves one that is wrong.

A function that lacks its decorator often never runs, so it is not a suspect itself. Every site therefore offers these
changes for any definition in its file that the failure points to.
"""

from __future__ import annotations

import ast
import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..code import names
from ..code.sites import DEFINITIONS, FUNCTIONS, Site, first_line, name_of, sites_of
from ..code.source import Source
from . import ingredients
from .edit_context import Change, EditContext, Example, Piece, strategy
from .imports import qualified

BINDERS = ("staticmethod", "classmethod")
PROPERTIES = ("property", "cached_property")
# Only a new run of pytest can try a decorator, and few candidates get one. This boost earns it.
POINTED_TO = 10.0


@functools.cache
def definitions(source: Source) -> list[Site]:
    return [site for site in sites_of(source).values() if isinstance(site.node, DEFINITIONS)]


def _change(context: EditContext, site: Site, pieces: list[Piece], reason: str) -> Change:
    """The span starts above the outermost function. Otherwise the change would be swapped in, too late to act."""
    top = context.source.line_start(first_line(site.functions[0] if site.functions else site.node))
    return context.together([(top, top, ""), *pieces], 1.0, reason)


def _lines_of(source: Source, decorator: Any) -> tuple[int, int]:
    return source.line_start(decorator.lineno), source.line_start(decorator.end_lineno + 1)


def _added(context: EditContext, site: Site, text: str, module: str = "", outermost: bool = False) -> Change:
    """`module` is where the decorator comes from, if the file may have to import it."""
    name, bracket, arguments = text.partition("(")
    name, pieces = qualified(context.source, module, name) if module else (name, [])
    offset = context.source.line_start(first_line(site.node) if outermost else site.line)
    line = f"@{name}{bracket}{arguments}"
    pieces.append((offset, offset, f"{context.source.indent(site.line)}{line}\n"))
    return _change(context, site, pieces, f"decorate `{site.node.name}` with `{line}`")


def _removed(context: EditContext, site: Site, decorator: ast.expr) -> Change:
    reason = f"take `@{context.text(decorator)}` off `{site.node.name}`"
    return _change(context, site, [(*_lines_of(context.source, decorator), "")], reason)


def _for_a_method(context: EditContext, site: Site, said: str, used: bool) -> Iterator[Change]:
    node, parameters = site.node, names.parameters_of(site.node)
    present = {name_of(decorator): decorator for decorator in node.decorator_list}
    if f"{node.name}()" in said and "argument" in said:
        first = parameters[0] if parameters else ""
        wanted = {"self": "", "cls": "classmethod"}.get(first, "staticmethod")
        binder = next((present[name] for name in BINDERS if name in present), None)
        if binder is None and wanted:
            yield _added(context, site, wanted, outermost=True)
        elif binder and not wanted:
            yield _removed(context, site, binder)
        elif binder:
            pieces = [(*context.source.span(binder), wanted)]
            yield _change(context, site, pieces, f"make `{node.name}` a `{wanted}`")
    uncalled = f"bound method {site.name} " in said or (used and ("'method'" in said or "'function'" in said))
    if uncalled and len(parameters) == 1 and present.keys().isdisjoint([*BINDERS, *PROPERTIES]):
        yield _added(context, site, "property", outermost=True)
    if used and "object is not callable" in said:
        yield from (_removed(context, site, present[name]) for name in PROPERTIES if name in present)


def _called_for(context: EditContext, site: Site, said: str) -> Iterator[Change]:
    """The changes to one definition that the failure's own words call for."""
    node, words = site.node, context.clues.test_words
    used = node.name in words or node.name in context.site.reads
    if isinstance(node, ast.ClassDef):
        if f"{node.name}() takes no arguments" in said and any(isinstance(part, ast.AnnAssign) for part in node.body):
            yield _added(context, site, "dataclass", "dataclasses")
        return
    if site.around and isinstance(site.around[-1], ast.ClassDef):
        yield from _for_a_method(context, site, said, used)
    if used and ("context manager" in said or "enter__" in said) and ingredients.is_generator(node):
        name = "asynccontextmanager" if isinstance(node, ast.AsyncFunctionDef) else "contextmanager"
        yield _added(context, site, name, "contextlib")
    shows_the_wrapper = node.name in said or not words.isdisjoint(("__name__", "__doc__", "__wrapped__", "signature"))
    if len(site.functions) > 1 and shows_the_wrapper and not node.decorator_list:
        called = {name_of(part.func) for part in names.nodes_in(node) if isinstance(part, ast.Call)}
        for wrapped in sorted(called.intersection(names.parameters_of(site.functions[-2]))):
            yield _added(context, site, f"wraps({wrapped})", "functools")


def _like_its_siblings(context: EditContext, site: Site) -> Iterator[Change]:
    siblings = [node for node in site.block if isinstance(node, FUNCTIONS) and node is not site.node]
    counts = Counter(context.text(decorator) for node in siblings for decorator in node.decorator_list)
    present = set(map(context.text, site.node.decorator_list))
    for text, count in counts.most_common(4):
        if text not in present and text not in BINDERS and "\n" not in text:
            share = count / len(siblings)
            yield _added(context, site, text).boosted(share)
            if present:
                yield _added(context, site, text, outermost=True).boosted(0.5 * share)


def _rearranged(context: EditContext, site: Site) -> Iterator[Change]:
    decorators = site.node.decorator_list
    yield from (_removed(context, site, decorator).boosted(0.05) for decorator in decorators)
    for upper, lower in zip(decorators, decorators[1:]):
        pieces = [(*context.source.span(old), context.text(new)) for old, new in ((upper, lower), (lower, upper))]
        yield _change(context, site, pieces, f"put `@{context.text(lower)}` first").boosted(0.2)


@strategy(
    Example(
        "class A:\n    def __init__(self):\n        self.n = 1  #!\n    def size(self):\n        return self.n",
        "    @property\n    def size",
        "assert A().size == 1",
    ),
    Example(
        "class A:\n    @property\n    def size(self):\n        return 1  #!", "A:\n    def size", "assert A().size()"
    ),
    Example(
        "class A:\n    def half(n):\n        return n / 2\ndef f(a):\n    return A().half(a)  #!",
        "@staticmethod",
        "assert f(2) == 1",
    ),
    Example(
        "class A:\n    @staticmethod\n    def make(cls):\n        return cls()\ndef f():\n    return A.make()  #!",
        "@classmethod",
        "assert f()",
    ),
    Example(
        "def log(g):\n    def inner():\n        return g()\n    return inner  #!\n@log\ndef f():\n    pass",
        "    @wraps(g)\n    def inner",
        "assert f.__name__ == 'f'",
    ),
    Example(
        "import contextlib\ndef g():\n    yield 1\ndef f():\n    with g() as n:  #!\n        return n",
        "@contextlib.contextmanager\ndef g",
        "assert f()",
    ),
    Example("class A:\n    n: int\ndef f():\n    return A(1)  #!", "@dataclass\nclass A", "assert f()"),
    Example(
        "def loud(g):\n    return lambda: g().upper()\n@loud\ndef e():\n    return 'e'\ndef f():\n    return 'f'  #!",
        "@loud\ndef f",
        "assert f() == 'F'",
    ),
)
def wrong_decorator(context: EditContext) -> Iterator[Change]:
    said, counts = context.said, ingredients.word_counts(context.source)
    for site in definitions(context.source):
        yield from (change.boosted(POINTED_TO) for change in _called_for(context, site, said))
        if site.node is context.site.function and context.opens_its_function:
            yield from _like_its_siblings(context, site)
            yield from _rearranged(context, site)
        elif not site.around and site.function and not counts[site.node.name] and site.node.name in said:
            yield from _like_its_siblings(context, site)  # nothing calls it, so a decorator may have to register it
