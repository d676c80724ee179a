"""The packages that a change begins to import, with the distributions that provide them."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import Any

from ..code.sites import name_of, sites_of
from ..localize.libraries import providers
from ..protocol import replies
from .difference import Difference, Pair
from .sniffing import imports_in

IN_OTHER_ENVIRONMENTS = {"setup.py", "noxfile.py", "hatch_build.py", "pdm_build.py"}  # not run with the project
OPTIONAL_UNDER = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException", "TYPE_CHECKING"}


def new_imports(difference: Difference, standard: set[str]) -> list[replies.Import]:
    files = difference.project.checkout.files
    local = {part.partition(".")[0] for path in files if path.endswith((".py", ".so")) for part in path.split("/")}
    found: list[replies.Import] = [
        {
            "module": module,
            "path": pair.path,
            "line": line,
            "in_tests": pair not in difference.sources,
            "distributions": [],
        }
        for pair in [*difference.sources, *difference.test_code]
        if pair.path not in IN_OTHER_ENVIRONMENTS
        for module, line in _required_imports(pair).items()
        if module not in local | standard
    ]
    if not found:
        return []
    usual = defaultdict(set)
    for path in difference.source_paths | difference.test_paths:
        for name, _ in imports_in(difference.pair(path).before) if path.endswith(".py") else ():
            usual[name.partition(".")[0]].add(path in difference.test_paths)
    given = providers()
    fresh = (entry for entry in found if not usual[entry["module"]] & {False, entry["in_tests"]})
    return [{**entry, "distributions": sorted(given[entry["module"]])} for entry in fresh]


def _required_imports(pair: Pair) -> dict[str, int]:
    """The new imports, with their lines. Those that may fail, or that only a type checker makes, are left out."""
    optional = {
        node
        for site in sites_of(pair.after).values()
        if _is_optional(site.node)
        for statement in site.node.body
        for node in ast.walk(statement)
    }
    lines = ((name, vars(node)["lineno"]) for name, node in imports_in(pair.after) if node not in optional)
    return {name.partition(".")[0]: line for name, line in lines if line in pair.added}


def _is_optional(node: Any) -> bool:
    guards = [handler.type for handler in getattr(node, "handlers", [])]
    guards += [node.test] if isinstance(node, ast.If) else getattr(node, "items", [])
    return any(not guard or OPTIONAL_UNDER.intersection(map(name_of, ast.walk(guard))) for guard in guards)
