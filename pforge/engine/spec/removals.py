"""Whether a file differs from its former self only in layout, and in definitions and imports that are gone."""

from __future__ import annotations

import ast
from typing import Any

from ..code import names
from ..code.sites import FUNCTIONS
from ..code.source import Source

REMOVABLE = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.alias)


def objection(before: Source | None, after: Source | None) -> str:
    if not (before and before.tree and after and after.tree):
        return "it does not parse"
    if not _is_less(before.tree, after.tree):
        return "it changes what the code does"
    lost = _bound(before.tree) - _bound(after.tree)
    return next((f"`{name}` is still used" for name in sorted(lost.intersection(names.reads_in(after.tree)))), "")


def _bound(tree: ast.AST) -> set[str]:
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        elif not isinstance(node, ast.ClassDef):  # a method is no name to the code around it
            body = getattr(node, "body", None)
            found.update(getattr(one, "name", "") for one in (body if isinstance(body, list) else ()))
    return found


def _is_less(old: Any, new: Any) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        rest = [one for one in new if not isinstance(one, ast.Pass)]
        for one in (one for one in old if not isinstance(one, ast.Pass)):
            if rest and _is_less(one, rest[0]):
                rest.pop(0)
            elif not isinstance(one, REMOVABLE):
                return False
        return not rest
    if type(old) is not type(new):
        return False
    if isinstance(old, ast.Expr) and all(isinstance(getattr(one.value, "value", None), str) for one in (old, new)):
        return bool(vars(old.value)["value"].split() == new.value.value.split())  # a formatter indents docstrings
    if isinstance(old, ast.AST):
        return all(_is_less(value, getattr(new, name)) for name, value in ast.iter_fields(old) if name != "kind")
    return bool(old == new)
