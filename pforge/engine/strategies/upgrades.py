"""What Python, a dependency or a half-done rename has moved, mended at every place that has the fault."""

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
from ..code.live import Live
from ..code.sites import FUNCTIONS, name_of, sites_of
from ..code.source import Source
from . import arguments, identifiers
from .edit_context import Change, EditContext, Example, Piece, Propose, joined, strategy
from .imports import exports, homes, import_at_top

# Renames that neither spelling nor the installed code gives away.
SUCCESSORS = {
    "clock": "perf_counter", "getargspec": "getfullargspec", "encodestring": "encodebytes",
    "decodestring": "decodebytes", "tostring": "tobytes", "fromstring": "frombytes", "getiterator": "iter",
    "readfp": "read_file", "SafeConfigParser": "ConfigParser", "iteritems": "items", "itervalues": "values",
    "iterkeys": "keys", "xrange": "range", "unicode": "str", "basestring": "str", "long": "int", "unichr": "chr",
    "izip": "zip", "maxint": "maxsize", "letters": "ascii_letters",
}  # fmt: skip
MOST_RENAMES = 4


def _is_where_it_seems(source: Source, node: ast.AST) -> bool:
    """Before Python 3.12 the positions inside an f-string are not always true."""
    return source.segment(node).endswith(name_of(node))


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
def moved_name(scene: EditContext) -> Iterator[Change]:
    said = re.match(r"module '([\w.]+)' has no attribute '(\w+)'", scene.clues.failure.message)
    for node in (node for node in scene.site.find(ast.Attribute) if said and node.attr == said[2]):
        assert said
        owner, old = scene.text(node.value), set(exports(scene, said[1]))
        if isinstance(module := scene.value(node.value), types.ModuleType) and said[1] not in scene.clues.modules():
            _load_family(module)
        found = dict.fromkeys([*homes(scene, {node.attr}, said[1]), *homes(scene, {node.attr})])
        if node.attr in scene.live.module:  # the file has it from its new home already
            pieces = [
                (*scene.source.span(one), one.attr) for one in _uses(scene.source, owner) if one.attr == node.attr
            ]
            yield scene.together(pieces, 3.0, f"use the `{node.attr}` that is imported")
        for rank, home in enumerate(list(found)[:MOST_RENAMES], 1):
            gone = set(exports(scene, home)) - old
            move = functools.partial(_moved_to, scene, home, said[1], owner, gone)
            change = scene.together(move(scene.source), 1 / rank**2, f"take `{node.attr}` from `{home}`")
            yield change._replace(elsewhere=_elsewhere(scene, f"import {said[1]}", move))


def _uses(source: Source, owner: str) -> list[ast.Attribute]:
    found = (one for one in source.nodes if isinstance(one, ast.Attribute) and source.segment(one.value) == owner)
    return [one for one in found if _is_where_it_seems(source, one)]


def _moved_to(scene: EditContext, home: str, module: str, owner: str, gone: set[str], source: Source) -> list[Piece]:
    pieces = [(*source.span(one.value), home) for one in _uses(source, owner) if one.attr in gone]
    if pieces and source.tree and not re.search(rf"(?m)^import {re.escape(home)}\s*(#.*)?$", source.text):
        there = (
            scene if source is scene.source else EditContext(next(iter(sites_of(source).values())), Live(), scene.clues)
        )
        pieces.append(import_at_top(there, f"import {home}", f"import {module}")[:3])
    return pieces


def _elsewhere(
    scene: EditContext, word: str, mend: Callable[[Source], list[Piece]]
) -> tuple[tuple[str, int, int, str], ...]:
    others = (one for one in scene.clues.modules().values() if one.path in scene.clues.editable and word in one.text)
    found = ((source, mend(source)) for source in others if source.path != scene.source.path)
    return tuple((source.path, *joined(source.text, pieces)) for source, pieces in found if pieces)


def _renamed_in(scene: EditContext, node: ast.AST, new: str, source: Source) -> list[Piece]:
    """In another file, only a module's attribute or a keyword of the same callee is surely the same thing."""
    of_module = isinstance(node, ast.Attribute) and isinstance(scene.value(node.value), types.ModuleType)
    callee = scene.site.parents[node].func if isinstance(node, ast.keyword) else None  # type: ignore[attr-defined]
    sure = of_module or (callee and inspect.isfunction(scene.value(callee)))
    return [(*span, new) for span in _same_fault(scene, node, source)] if sure else []


def _same_fault(scene: EditContext, node: Any, source: Source) -> list[tuple[int, int]]:
    """The spans of the name, wherever a file uses it in the same way."""
    if isinstance(node, ast.keyword):
        callee = name_of(scene.site.parents[node].func)  # type: ignore[attr-defined]
        calls = (one for one in source.nodes if isinstance(one, ast.Call) and name_of(one.func) == callee)
        starts = (source.span(one)[0] for call in calls for one in call.keywords if one.arg == node.arg)
        return [(start, start + len(node.arg or "")) for start in starts]
    if isinstance(node, ast.Attribute):
        same = (one for one in _uses(source, scene.text(node.value)) if one.attr == node.attr)
        return [(end - len(node.attr), end) for _, end in map(source.span, same)]
    # Elsewhere the name may be a variable that exists.
    sites = (
        site for site in sites_of(source).values() if not any(node.id in names.locals_of(one) for one in site.functions)
    )
    return [
        source.span(one) for site in sites for one in site.values if isinstance(one, ast.Name) and one.id == node.id
    ]


@strategy(
    Example(
        "def total(a):\n    return a\ndef f(a):\n    return totals(a)  #!\ndef g(a):\n    return totals(a) + 1",
        "total(a)  #!\ndef g(a):\n    return total(a) + 1",
        "assert f(1) == 1",
    ),
    Example("def f(d):\n    return list(d.iteritems())  #!", "d.items()", "assert f({}) == []"),
    prior=6.0,
)
def renamed(scene: EditContext) -> Iterator[Change]:
    """It outweighs the same rename at this line alone, which would leave the fault where no test looks."""
    proposers: dict[type, Propose] = {
        ast.Name: identifiers.wrong_name, ast.Attribute: identifiers.wrong_attribute,
        ast.keyword: arguments.wrongly_passed,
    }  # fmt: skip
    for node in scene.site.find(*proposers):
        old = node.arg if isinstance(node, ast.keyword) else name_of(node)
        if not (old and scene.blames(old)) or "NoneType" in scene.clues.failure.message:
            continue
        spans, (start, end) = _same_fault(scene, node, scene.source), scene.source.span(node)
        here = (
            one for one in proposers[type(node)](scene) if (one.start, one.end) in spans and start <= one.start < end
        )
        likeliest = sorted(here, key=lambda one: -one.weight)[:MOST_RENAMES]
        options = {one.text: one.weight / likeliest[0].weight for one in likeliest}
        options.update({SUCCESSORS[old]: 3.0} if old in SUCCESSORS and spans else {})
        for new, weight in options.items():
            places = f" in {len(spans)} places" * (len(spans) > 1)
            change = scene.together([(*span, new) for span in spans], weight, f"use `{new}` instead of `{old}`{places}")
            others = _elsewhere(scene, old, functools.partial(_renamed_in, scene, node, new))
            if places or others or new == SUCCESSORS.get(old):
                yield change._replace(boost=4.0, elsewhere=others)


def _is_generator(function: Any) -> bool:
    pending = list(function.body)
    for node in pending:
        pending += [] if isinstance(node, (*FUNCTIONS, ast.Lambda)) else list(ast.iter_child_nodes(node))
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in pending)


@strategy(
    Example("def f(a):\n    yield 1\n    raise StopIteration  #!", "yield 1\n    return", "assert list(f(0)) == [1]"),
    Example(
        "def f(a):\n    while True:\n        yield next(a)  #!",
        "except StopIteration:\n            return",
        "assert list(f(iter([1]))) == [1]",
    ),
    prior=8.0,
)
def stop_iteration(scene: EditContext) -> Iterator[Change]:
    """Since Python 3.7 a StopIteration that leaves a generator is an error."""
    function, source = scene.site.function, scene.source
    if "raised StopIteration" not in scene.clues.failure.message or not (function and _is_generator(function)):
        return
    stops = [
        site.node
        for site in sites_of(source).values()
        if isinstance(site.node, ast.Raise)
        and "StopIteration" in site.reads
        and site.function
        and _is_generator(site.function)
    ]
    if scene.node in stops:
        yield scene.together([(*source.span(node), "return") for node in stops], 1.0, "end the generator with `return`")
    elif "next" in scene.site.reads and scene.site.is_statement:
        yield scene.wrap("try:", ["except StopIteration:", "\treturn"], 1.0, "end the generator when its source ends")
