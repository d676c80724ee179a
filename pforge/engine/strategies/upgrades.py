"""Follows a name that Python, a dependency or a half-done rename has moved, at every place that uses it."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import pkgutil
import re
import types
from collections.abc import Callable, Iterator
from typing import Any

from ..code import names
from ..code.sites import name_of, sites_of
from ..code.source import Source
from ..code.standard_library import RENAMED
from . import arguments, identifiers, signatures
from .edit_context import Change, EditContext, Example, FilePiece, Piece, Propose, joined, strategy
from .imports import exports, homes, import_at_top
from .ingredients import is_generator

MOST_RENAMES = 4


def _load_family(module: types.ModuleType) -> None:
    """The new home may be a submodule that nothing has imported yet."""
    for inner in list(pkgutil.iter_modules(getattr(module, "__path__", [])))[:40]:
        if not inner.name.startswith("_") and inner.name not in ("tests", "test", "setup", "conftest"):
            try:
                importlib.import_module(f"{module.__name__}.{inner.name}")
            except (Exception, SystemExit):
                continue


@strategy(
    Example(
        "import collections\ndef f(a):\n    return collections.Sized  #!\ng = lambda: collections.Set",
        "import collections.abc\ndef f(a):\n    return collections.abc.Sized  #!\ng = lambda: collections.abc.Set",
        "assert f([])",
    ),
    Example("import fractions\ndef f(a):\n    return fractions.gcd(a, 4)  #!", "math.gcd(a, 4)", "assert f(6) == 2"),
    prior=8.0,
)
def moved_name(context: EditContext) -> Iterator[Change]:
    said = re.match(r"module '([\w.]+)' has no attribute '(\w+)'", context.clues.failure.message)
    if not said:
        return
    for node in (node for node in context.site.find(ast.Attribute) if node.attr == said[2]):
        owner, old = context.text(node.value), set(exports(context, said[1]))
        if isinstance(module := context.value(node.value), types.ModuleType) and said[1] not in context.clues.modules():
            _load_family(module)
        found = dict.fromkeys([*homes(context, {node.attr}, said[1]), *homes(context, {node.attr})])
        if node.attr in context.live.module:  # the file has it from its new home already
            uses = (use for use in _uses(context.source, owner) if use.attr == node.attr)
            pieces = [(*context.source.span(use), use.attr) for use in uses]
            yield context.together(pieces, 3.0, f"use the `{node.attr}` that is imported")
        for rank, home in enumerate(list(found)[:MOST_RENAMES], 1):
            gone = set(exports(context, home)) - old
            move = functools.partial(_moved_to, home, said[1], owner, gone)
            change = context.together(move(context.source), 1 / rank**2, f"take `{node.attr}` from `{home}`")
            yield change._replace(elsewhere=_elsewhere(context, f"import {said[1]}", move))


def _uses(source: Source, owner: str) -> list[ast.Attribute]:
    """The attributes taken from `owner`, less those that Python before 3.12 misplaces inside an f-string."""
    found = (node for node in source.nodes if isinstance(node, ast.Attribute) and source.segment(node.value) == owner)
    return [node for node in found if source.segment(node).endswith(node.attr)]


def _moved_to(home: str, module: str, owner: str, gone: set[str], source: Source) -> list[Piece]:
    pieces = [(*source.span(use.value), home) for use in _uses(source, owner) if use.attr in gone]
    if pieces and source.tree and not re.search(rf"(?m)^import {re.escape(home)}\s*(#.*)?$", source.text):
        pieces.append(import_at_top(source, f"import {home}", f"import {module}")[:3])
    return pieces


def _elsewhere(context: EditContext, word: str, mend: Callable[[Source], list[Piece]]) -> tuple[FilePiece, ...]:
    """The same repair in the other editable files that contain `word`."""
    editable = (source for source in context.clues.modules().values() if source.path in context.clues.editable)
    others = (source for source in editable if word in source.text and source.path != context.source.path)
    found = ((source, mend(source)) for source in others)
    return tuple((source.path, *joined(source.text, pieces)) for source, pieces in found if pieces)


def _renamed_in(context: EditContext, node: ast.AST, new: str, source: Source) -> list[Piece]:
    """In another file, only a module's attribute or a keyword of the same callee is surely the same thing."""
    of_module = isinstance(node, ast.Attribute) and isinstance(context.value(node.value), types.ModuleType)
    callee = context.site.parents[node].func if isinstance(node, ast.keyword) else None  # type: ignore[attr-defined]
    sure = of_module or (callee and inspect.isfunction(context.value(callee)))
    return [(*span, new) for span in _same_fault(context, node, source)] if sure else []


def _same_fault(context: EditContext, node: Any, source: Source) -> list[tuple[int, int]]:
    """The spans of the name, wherever a file uses it in the same way."""
    if isinstance(node, ast.keyword):
        callee = name_of(context.site.parents[node].func)  # type: ignore[attr-defined]
        return signatures.keyword_spans(source, callee, node.arg or "")
    if isinstance(node, ast.Attribute):
        same = (use for use in _uses(source, context.text(node.value)) if use.attr == node.attr)
        return [(end - len(node.attr), end) for _, end in map(source.span, same)]
    spans = []
    for site in sites_of(source).values():
        if not any(node.id in names.locals_of(function) for function in site.functions):  # else the name exists there
            spans += [source.span(use) for use in site.values if isinstance(use, ast.Name) and use.id == node.id]
    return spans


@strategy(
    Example(
        "def total(a):\n    return a\ndef f(a):\n    return totals(a)  #!\ndef g(a):\n    return totals(a) + 1",
        "total(a)  #!\ndef g(a):\n    return total(a) + 1",
        "assert f(1) == 1",
    ),
    Example("def f(d):\n    return list(d.iteritems())  #!", "d.items()", "assert f({}) == []"),
    prior=6.0,
)
def renamed(context: EditContext) -> Iterator[Change]:
    """Renames every use. This outweighs a rename at this line alone, which would leave untested uses broken."""
    proposers: dict[type, Propose] = {
        ast.Name: identifiers.wrong_name, ast.Attribute: identifiers.wrong_attribute,
        ast.keyword: arguments.wrongly_passed,
    }  # fmt: skip
    for node in context.site.find(*proposers):
        old = node.arg if isinstance(node, ast.keyword) else name_of(node)
        if not (old and context.blames(old)) or "NoneType" in context.clues.failure.message:
            continue
        spans, (start, end) = _same_fault(context, node, context.source), context.source.span(node)
        proposed = proposers[type(node)](context)
        here = (change for change in proposed if (change.start, change.end) in spans and start <= change.start < end)
        likeliest = sorted(here, key=lambda change: -change.weight)[:MOST_RENAMES]
        options = {change.text: change.weight / likeliest[0].weight for change in likeliest}
        options.update({RENAMED[old]: 3.0} if old in RENAMED and spans else {})
        for new, weight in options.items():
            places = f" in {len(spans)} places" if len(spans) > 1 else ""
            reason = f"use `{new}` instead of `{old}`{places}"
            change = context.together([(*span, new) for span in spans], weight, reason)
            others = _elsewhere(context, old, functools.partial(_renamed_in, context, node, new))
            if places or others or new == RENAMED.get(old):
                yield change._replace(boost=4.0, elsewhere=others)


@strategy(
    Example("def f(a):\n    yield 1\n    raise StopIteration  #!", "yield 1\n    return", "assert list(f(0)) == [1]"),
    Example(
        "def f(a):\n    while True:\n        yield next(a)  #!",
        "except StopIteration:\n            return",
        "assert list(f(iter([1]))) == [1]",
    ),
    prior=8.0,
)
def stop_iteration(context: EditContext) -> Iterator[Change]:
    """Since Python 3.7 a StopIteration that leaves a generator is an error."""
    function, source = context.site.function, context.source
    if "raised StopIteration" not in context.clues.failure.message or not (function and is_generator(function)):
        return
    raises = (site for site in sites_of(source).values() if isinstance(site.node, ast.Raise) and site.function)
    stops = [site.node for site in raises if "StopIteration" in site.reads and is_generator(site.function)]
    if context.node in stops:
        pieces = [(*source.span(node), "return") for node in stops]
        yield context.together(pieces, 1.0, "end the generator with `return`")
    elif "next" in context.site.reads and context.site.is_statement:
        yield context.wrap("try:", ["except StopIteration:", "\treturn"], 1.0, "end the generator when its source ends")
