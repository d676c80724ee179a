"""Repairs an import that is misspelt, missing, or names something that has moved. No import is ever removed."""

from __future__ import annotations

import ast
import importlib.util
import itertools
import pkgutil
import re
import sys
from collections.abc import Collection, Iterator

from ..code import names
from ..code.sites import first_line, is_inert
from ..code.source import Source
from .edit_context import Change, EditContext, Example, Piece, strategy

IMPORTS = (ast.Import, ast.ImportFrom)
# Where a forgotten name is looked for, besides the modules that are loaded already.
USUAL_HOMES = (
    "collections", "collections.abc", "contextlib", "copy", "dataclasses", "datetime", "decimal", "enum", "fractions",
    "functools", "itertools", "math", "operator", "pathlib", "typing",
)  # fmt: skip


def exports(context: EditContext, module: str) -> list[str]:
    if source := context.clues.modules().get(module):
        inside = [name.rpartition(".")[2] for name in context.clues.modules() if name.rpartition(".")[0] == module]
        return [*names.globals_of(source), *inside]
    try:
        return dir(importlib.import_module(module))
    except Exception:
        return []


def _defined_in(module: ast.Module) -> set[str]:
    """The names that a module defines at its top level, as opposed to those that it imports."""
    statements = (node for node in module.body if not isinstance(node, IMPORTS))
    parts = (part for node in statements for part in [*getattr(node, "targets", []), getattr(node, "target", node)])
    return {name for part in parts for name in names.bound_by(part)}


def homes(context: EditContext, wanted: set[str], related: str = "") -> Iterator[str]:
    """Modules that offer every wanted name: the project's own, then relatives of the module that was asked."""
    for module, source in context.clues.modules().items():
        mentions_all = source is not context.source and all(name in source.text for name in wanted)
        if mentions_all and source.tree and wanted <= _defined_in(source.tree):
            yield module
    family = [name for name in sorted(sys.modules) if related and name.partition(".")[0] == related.partition(".")[0]]
    for module in dict.fromkeys(family if related else USUAL_HOMES):
        if "._" not in module and module not in context.clues.modules() and wanted.issubset(exports(context, module)):
            yield module


def near_modules(project_modules: Collection[str], missing: str) -> dict[str, float]:
    """Modules whose name is a typo away from the missing one, or that have its name in another package."""
    package, _, last = missing.rpartition(".")
    found = {}
    for module in project_modules:
        if names.distance(missing, module) <= (2 if len(last) > 4 else 1) or module.rpartition(".")[2] == last:
            found[module] = names.likeness(missing, module)
    folders = getattr(sys.modules.get(package), "__path__", []) if package else None
    if not package or package not in project_modules:
        installed = [module.name for module in pkgutil.iter_modules(folders)] + list(sys.builtin_module_names)
        # A digit more or less makes another library (`urllib3`, `boto3`), not a typo.
        near = [name for name in installed if names.distance(last, name) == 1]
        typos = [name for name in near if name.strip("0123456789_") != last.strip("0123456789_")]
        found.update({f"{package}.{name}".lstrip("."): 3.0 for name in typos if len(last) > 3})
    found.pop(missing, None)
    return found


def _absolute(context: EditContext, node: ast.ImportFrom) -> str:
    parts = context.clues.module.split(".")
    if context.source.path.endswith("__init__.py"):
        parts.append("__init__")
    return ".".join(filter(None, [*(parts[: -node.level] if node.level else []), node.module]))


def _written(context: EditContext, node: ast.ImportFrom, module: str) -> str:
    """The module's name, relative if the import is."""
    base = _absolute(context, node).removesuffix(node.module or "").rstrip(".")
    if node.level and module.startswith(f"{base}."):
        return "." * node.level + module[len(base) + 1 :]
    return module


@strategy(
    Example("import jsno  #!\nx = json.dumps(1)", "import json", "assert x == '1'"),
    Example("from math import sqr  #!\nx = sqrt(4)", "import sqrt", "assert x == 2"),
    Example("from os import basename  #!\nx = basename('a/b')", "from os.path import basename", "assert x == 'b'"),
    prior=6.0,
)
def wrong_import(context: EditContext) -> Iterator[Change]:
    node, failure = context.node, context.clues.failure
    if not isinstance(node, IMPORTS) or failure.kind not in ("ImportError", "ModuleNotFoundError"):
        return
    start, end = context.source.span(node)
    text, used = context.text(node), names.reads_in(context.source.tree or node)

    def rewrite(old: str, new: str, weight: float, reason: str, after: str = "") -> Iterator[Change]:
        pattern = re.compile(rf"(?<![\w.]){re.escape(old)}(?!\w)")
        if match := pattern.search(text, text.index(after)):
            yield Change(start, end, text[: match.start()] + new + text[match.end() :], weight, reason)

    if isinstance(node, ast.Import):
        for alias in (alias for alias in node.names if f"{alias.name}.".startswith(f"{failure.missing}.")):
            for module, weight in near_modules(context.clues.modules(), failure.missing).items():
                # Swapping an import for one that nothing uses would only be a way of removing it.
                if (alias.asname or module.partition(".")[0]) in used:
                    yield from rewrite(failure.missing, module, weight, f"import `{module}`")
                elif alias.name in used and module.rpartition(".")[2] == alias.name and len(node.names) == 1:
                    statement = f"from {module.rpartition('.')[0]} import {alias.name}"
                    yield Change(start, end, statement, weight, f"import `{module}`")
        return
    asked, wanted = _absolute(context, node), {alias.name for alias in node.names}
    places = dict.fromkeys(homes(context, wanted, asked), 2.0)
    if failure.missing:
        near = near_modules(context.clues.modules(), failure.missing)
        known = {name.partition(".")[0] for name in context.clues.modules()} | set(sys.modules)
        if failure.missing.partition(".")[0] not in known:  # a library that is not installed has no substitute
            places = {}
        places.update({asked.replace(failure.missing, module, 1): weight for module, weight in near.items()})
    written = "." * node.level + (node.module or "")
    for module, weight in places.items():
        yield from rewrite(written, _written(context, node, module), weight, f"import it from `{module}`")
    for alias in (alias for alias in node.names if context.blames(alias.name)):
        for name in exports(context, asked):
            if not name.startswith("__") and name not in wanted:
                keeps_old_name = not alias.asname and name not in used
                new = f"{name} as {alias.name}" if keeps_old_name else name
                weight = names.likeness(alias.name, name) ** 2
                if asked in context.clues.modules() or weight > 4:
                    yield from rewrite(alias.name, new, weight / 10, f"import `{name}`", " import")
        others = [ast.unparse(sibling) for sibling in node.names if sibling is not alias]
        for module in homes(context, {alias.name}, asked) if others else []:
            moved = f"from {_written(context, node, module)} import {ast.unparse(alias)}"
            both = f"from {written} import {', '.join(others)}\n{context.source.indent(node.lineno)}{moved}"
            yield Change(start, end, both, 2.0, f"import `{alias.name}` from `{module}`")


def qualified(source: Source, module: str, name: str) -> tuple[str, list[Piece]]:
    """How the file can refer to a name of a module, and the import that it then lacks, if any."""
    known = names.globals_of(source)
    if name in known or module in known:
        return name if name in known else f"{module}.{name}", []
    return name, [import_at_top(source, f"from {module} import {name}")[:3]]


def import_at_top(source: Source, text: str, beside: str = "") -> Change:
    """Add an import after the line `beside` if the file has that line, and else after the file's opening imports."""
    assert source.tree
    body = source.tree.body
    opening = list(itertools.takewhile(lambda node: is_inert(node) or isinstance(node, IMPORTS), body))
    offset = source.line_start((opening[-1].end_lineno or 0) + 1 if opening else first_line(body[0]))
    gap = "" if opening and not is_inert(opening[-1]) else "\n"
    if beside and (found := re.search(rf"(?m)^{re.escape(beside)}[ \t]*(#.*)?\n", source.text)):
        offset, gap, opening = found.end(), "", body
    return Change(offset, offset, f"{gap}{text}\n" if opening else f"{text}\n\n\n", 1.0, f"add `{text}`")


@strategy(
    Example("def f(a):\n    return math.sqrt(a)  #!", "import math\n", "assert f(4) == 2"),
    Example("import os\nx = Counter('aa')  #!", "import os\nfrom collections import Counter\n", "assert x['a'] == 2"),
    prior=8.0,
)
def missing_import(context: EditContext) -> Iterator[Change]:
    if context.clues.failure.kind != "NameError" or not context.source.tree:
        return
    for node in context.site.find(ast.Name):
        if context.blames(node.id):
            packages = [name.rpartition(".")[0] for name in context.clues.modules() if name.endswith(f".{node.id}")]
            lines = [f"from {module} import {node.id}" for module in [*homes(context, {node.id}), *packages]]
            if context.is_owner(node) and importlib.util.find_spec(node.id):
                lines.insert(0, f"import {node.id}")
            for rank, text in enumerate(lines, 1):
                yield import_at_top(context.source, text)._replace(weight=1 / rank)
