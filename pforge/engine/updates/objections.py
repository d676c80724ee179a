"""Checks, without running anything, that an update leaves the code alone and the tests as strict as they were."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping

from ..code.project import Project
from ..code.source import Source, parse
from ..reviewer.assertions import assertions_in
from ..reviewer.difference import functions_of


def objections(project: Project, originals: Mapping[str, str], sources: Collection[str]) -> dict[str, str]:
    """By path. `originals` has the digest that each changed file had."""
    found = {}
    for path, digest in originals.items():
        old, new = project.source(path, digest), project.source(path)
        if not (old and new and path.endswith(".py")):
            continue
        if path in sources:
            found[path] = "it changes more than docstrings" if _code(old) != _code(new) else ""
            continue
        later = functions_of(new)
        for name, function in functions_of(old).items():
            if name not in later or list(map(_mark, function.decorator_list)) != list(
                map(_mark, later[name].decorator_list)
            ):
                found[path] = f"it removes or marks {name}"
            elif len(list(assertions_in(later[name]))) < len(list(assertions_in(function))):
                found[path] = f"{name} loses a check"
    return {path: why for path, why in found.items() if why}


def _mark(decorator: ast.expr) -> str:
    return ast.unparse(getattr(decorator, "func", decorator))


def _code(source: Source) -> str:
    tree = parse(source.text)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.dump(tree) if tree else ""
