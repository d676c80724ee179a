"""Finds look-ups in the tables that a change adds, and records which keys the tests ask for."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sized
from types import FrameType
from typing import Any, NamedTuple

from ..code.names import globals_of
from ..code.sites import Site, name_of
from .difference import Pair


class Lookup(NamedTuple):
    site: Site
    table: str
    key: ast.expr


class Usage(NamedTuple):
    rows: int
    asked: frozenset[Any]  # the table's keys that the tests have looked up


def new_lookups(pair: Pair) -> Iterator[Lookup]:
    """The look-ups in a new module-level table, wherever its rows come from."""
    tables = set(globals_of(pair.after)) - set(globals_of(pair.before))
    for site in (site for site in pair.sites if site.function):
        for node in site.values:
            table, key = _parts(node)
            if isinstance(table, ast.Name) and table.id in tables and key:
                yield Lookup(site, table.id, key)


def _parts(node: Any) -> tuple[Any, ast.expr | None]:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        return node.comparators[0], node.left
    if isinstance(node, ast.Call) and name_of(node.func) == "get" and node.args:
        return getattr(node.func, "value", None), node.args[0]
    return None, None


def use(lookup: Lookup, frame: FrameType, earlier: Usage | None) -> Usage | None:
    """Adds the key that a frame is about to look up. Keys other than numbers and strings are kept as text."""
    table = frame.f_globals[lookup.table]
    key = eval(ast.unparse(lookup.key), {**frame.f_globals, **frame.f_locals})
    if not isinstance(table, Sized) or isinstance(table, (str, bytes, range)) or key not in table:  # type: ignore[operator]
        return earlier
    plain = key if type(key) in (int, float, str) else repr(key)
    return Usage(len(table), (earlier.asked if earlier else frozenset()) | {plain})
