"""The packages that a change begins to import, with the distributions that provide them."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import Any

from ..code.sites import name_of, sites_of
from ..localize.libraries import providers
from .difference import Difference, Pair
from .sniffing import imports_in

FORGIVING = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException", "TYPE_CHECKING"}


def new_imports(difference: Difference, standard: set[str]) -> list[dict[str, Any]]:
    files = difference.project.checkout.files
    own = {part.partition(".")[0] for path in files if path.endswith((".py", ".so")) for part in path.split("/")}
    found: list[dict[str, Any]] = [
        {"module": module, "path": pair.path, "line": line, "in_tests": pair not in difference.sources}
        for pair in [*difference.sources, *difference.test_code]
        for module, line in _needed(pair).items()
        if module not in own | standard
    ]
    if not found:
        return []
    usual = defaultdict(set)
    for path in difference.source_paths | difference.test_paths:
        for name, _ in imports_in(difference.pair(path).before) if path.endswith(".py") else ():
            usual[name.partition(".")[0]].add(path in difference.test_paths)
    given = providers()
    fresh = (one for one in found if not usual[one["module"]] & {False, one["in_tests"]})
    return [{**one, "distributions": sorted(given[one["module"]])} for one in fresh]


def _needed(pair: Pair) -> dict[str, int]:
    """An import that may fail, or that only a type checker makes, is no need."""
    optional = {
        node
        for site in sites_of(pair.after).values()
        if _forgives(site.node)
        for statement in site.node.body
        for node in ast.walk(statement)
    }
    lines = ((name, vars(node)["lineno"]) for name, node in imports_in(pair.after) if node not in optional)
    return {name.partition(".")[0]: line for name, line in lines if line in pair.added}


def _forgives(node: Any) -> bool:
    guards = [handler.type for handler in getattr(node, "handlers", [])]
    guards += [node.test] if isinstance(node, ast.If) else getattr(node, "items", [])
    return any(not guard or FORGIVING.intersection(map(name_of, ast.walk(guard))) for guard in guards)
