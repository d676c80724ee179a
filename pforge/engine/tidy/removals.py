"""Checks that a tidied file differs only in layout, and in the definitions and imports that were removed."""

from __future__ import annotations

import ast
from typing import Any

from ..code import names
from ..code.sites import FUNCTIONS
from ..code.source import Source
from .unused.units import is_typing_block

REMOVABLE = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.alias)


def objection(before: Source | None, after: Source | None) -> str:
    if not (before and before.tree and after and after.tree):
        return "it does not parse"
    if not _is_less(before.tree, after.tree):
        return "it changes what the code does"
    variables = (node for node in after.nodes if isinstance(node, (ast.Name, ast.arg)))
    lost = _defined(before).difference(_defined(after), *map(names.bound_by, variables)) & names.reads_in(after.tree)
    return f"`{min(lost)}` is still used" if lost else ""


def _defined(source: Source) -> set[str]:
    """The names that a file's definitions and imports bind. Methods do not count."""
    members = {member for node in source.nodes if isinstance(node, ast.ClassDef) for member in node.body}
    nodes = (node for node in source.nodes if isinstance(node, REMOVABLE) and node not in members)
    return {name for node in nodes for name in names.bound_by(node)}


def _is_less(old: Any, new: Any) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        rest = [item for item in new if not isinstance(item, ast.Pass)]
        for item in (item for item in old if not isinstance(item, ast.Pass)):
            if rest and _is_less(item, rest[0]):
                rest.pop(0)
            elif not (isinstance(item, REMOVABLE) or is_typing_block(item)):
                return False
        return not rest
    if type(old) is not type(new):
        return False
    if isinstance(old, ast.Expr) and all(isinstance(getattr(side.value, "value", None), str) for side in (old, new)):
        return bool(vars(old.value)["value"].split() == new.value.value.split())  # a formatter indents docstrings
    if isinstance(old, ast.AST):
        return all(_is_less(value, getattr(new, name)) for name, value in ast.iter_fields(old) if name != "kind")
    return bool(old == new)
