"""An import that is misspelt, points at a name that has moved, or is missing. No import is ever removed."""

from __future__ import annotations

import ast
import importlib.util
import itertools
import pkgutil
import re
import sys
from collections.abc import Collection, Iterator

from ..code import names
from ..code.sites import is_inert
from .edit_context import Change, EditContext, Example, strategy

# Where a forgotten name is looked for, besides the modules that are loaded already.
USUAL_HOMES = (
    "collections", "collections.abc", "contextlib", "copy", "dataclasses", "datetime", "decimal", "enum", "fractions",
    "functools", "itertools", "math", "operator", "pathlib", "typing",
)  # fmt: skip


def exports(scene: EditContext, module: str) -> list[str]:
    if source := scene.clues.modules().get(module):
        inside = [name.rpartition(".")[2] for name in scene.clues.modules() if name.rpartition(".")[0] == module]
        return [*names.globals_of(source), *inside]
    try:
        return dir(importlib.import_module(module))
    except Exception:
        return []


def homes(scene: EditContext, wanted: set[str], related: str = "") -> Iterator[str]:
    """Modules that offer every wanted name: the project's own, then relatives of the module that was asked."""
    for module, source in scene.clues.modules().items():
        if source is not scene.source and all(name in source.text for name in wanted) and source.tree:
            defined = {
                name
                for node in source.tree.body
                if not isinstance(node, (ast.Import, ast.ImportFrom))
                for part in [node, *getattr(node, "targets", []), getattr(node, "target", node)]
                for name in names.bound_by(part)
            }
            if wanted <= defined:
                yield module
    family = [name for name in sorted(sys.modules) if related and name.partition(".")[0] == related.partition(".")[0]]
    for module in dict.fromkeys(family if related else USUAL_HOMES):
        if "._" not in module and module not in scene.clues.modules() and wanted.issubset(exports(scene, module)):
            yield module


def near_modules(own: Collection[str], missing: str) -> dict[str, float]:
    """Modules whose name is a slip away from the missing one, or that have its name in another package."""
    package, _, last = missing.rpartition(".")
    found = {}
    for module in own:
        if names.distance(missing, module) <= (2 if len(last) > 4 else 1) or module.rpartition(".")[2] == last:
            found[module] = names.likeness(missing, module)
    folders = getattr(sys.modules.get(package), "__path__", []) if package else None
    if not package or package not in own:
        installed = [module.name for module in pkgutil.iter_modules(folders)] + list(sys.builtin_module_names)
        # A digit more or less makes another library (`urllib3`, `boto3`), not a slip.
        slips = [
            name
            for name in installed
            if names.distance(last, name) == 1 and name.strip("0123456789_") != last.strip("0123456789_")
        ]
        found.update({f"{package}.{name}".lstrip("."): 3.0 for name in slips if len(last) > 3})
    found.pop(missing, None)
    return found


def _absolute(scene: EditContext, node: ast.ImportFrom) -> str:
    parts = scene.clues.module.split(".") + ["__init__"] * scene.source.path.endswith("__init__.py")
    return ".".join(filter(None, [*(parts[: -node.level] if node.level else []), node.module]))


def _written(scene: EditContext, node: ast.ImportFrom, module: str) -> str:
    """The module's name, relative if the import is."""
    base = _absolute(scene, node).removesuffix(node.module or "").rstrip(".")
    if node.level and module.startswith(f"{base}."):
        return "." * node.level + module[len(base) + 1 :]
    return module


@strategy(
    Example("import jsno  #!\nx = json.dumps(1)", "import json", "assert x == '1'"),
    Example("from math import sqr  #!\nx = sqrt(4)", "import sqrt", "assert x == 2"),
    Example("from os import basename  #!\nx = basename('a/b')", "from os.path import basename", "assert x == 'b'"),
    prior=6.0,
)
def wrong_import(scene: EditContext) -> Iterator[Change]:
    node, failure = scene.node, scene.clues.failure
    if not isinstance(node, (ast.Import, ast.ImportFrom)) or failure.kind not in ("ImportError", "ModuleNotFoundError"):
        return
    start, end = scene.source.span(node)
    text, used = scene.text(node), names.reads_in(scene.source.tree or node)

    def rewrite(old: str, new: str, weight: float, reason: str, after: str = "") -> Iterator[Change]:
        pattern = re.compile(rf"(?<![\w.]){re.escape(old)}(?!\w)")
        if match := pattern.search(text, text.index(after)):
            yield Change(start, end, text[: match.start()] + new + text[match.end() :], weight, reason)

    if isinstance(node, ast.Import):
        for alias in (alias for alias in node.names if f"{alias.name}.".startswith(f"{failure.missing}.")):
            for module, weight in near_modules(scene.clues.modules(), failure.missing).items():
                # Swapping an import for one that nothing uses would only be a way of removing it.
                if (alias.asname or module.partition(".")[0]) in used:
                    yield from rewrite(failure.missing, module, weight, f"import `{module}`")
                elif alias.name in used and module.rpartition(".")[2] == alias.name and len(node.names) == 1:
                    yield Change(
                        start,
                        end,
                        f"from {module.rpartition('.')[0]} import {alias.name}",
                        weight,
                        f"import `{module}`",
                    )
        return
    asked, wanted = _absolute(scene, node), {alias.name for alias in node.names}
    places = dict.fromkeys(homes(scene, wanted, asked), 2.0)
    if failure.missing:
        near = near_modules(scene.clues.modules(), failure.missing)
        places = (
            places
            if failure.missing.partition(".")[0]
            in {name.partition(".")[0] for name in scene.clues.modules()} | set(sys.modules)
            else {}
        )
        places.update({asked.replace(failure.missing, module, 1): weight for module, weight in near.items()})
    written = "." * node.level + (node.module or "")
    for module, weight in places.items():
        yield from rewrite(written, _written(scene, node, module), weight, f"import it from `{module}`")
    for alias in (alias for alias in node.names if scene.blames(alias.name)):
        for name in exports(scene, asked):
            if not name.startswith("__") and name not in wanted:
                keeps_old_name = not alias.asname and name not in used
                new, weight = (
                    f"{name} as {alias.name}" if keeps_old_name else name,
                    names.likeness(alias.name, name) ** 2,
                )
                if asked in scene.clues.modules() or weight > 4:
                    yield from rewrite(alias.name, new, weight / 10, f"import `{name}`", " import")
        others = [ast.unparse(other) for other in node.names if other is not alias]
        for module in homes(scene, {alias.name}, asked) if others else []:
            moved = f"from {_written(scene, node, module)} import {ast.unparse(alias)}"
            both = f"from {written} import {', '.join(others)}\n{scene.source.indent(node.lineno)}{moved}"
            yield Change(start, end, both, 2.0, f"import `{alias.name}` from `{module}`")


def import_at_top(scene: EditContext, text: str, beside: str = "") -> Change:
    """After the line `beside`, if the file has it, and else after its opening imports."""
    assert scene.source.tree
    body = scene.source.tree.body
    opening = list(
        itertools.takewhile(lambda node: is_inert(node) or isinstance(node, (ast.Import, ast.ImportFrom)), body)
    )
    first = body[0]
    line = (
        (opening[-1].end_lineno or 0) + 1
        if opening
        else min(part.lineno for part in [first, *getattr(first, "decorator_list", [])])
    )
    offset = scene.source.line_start(line)
    gap = "" if opening and not is_inert(opening[-1]) else "\n"
    if beside and (found := re.search(rf"(?m)^{re.escape(beside)}[ \t]*(#.*)?\n", scene.source.text)):
        offset, gap, opening = found.end(), "", body
    return Change(offset, offset, f"{gap}{text}\n" if opening else f"{text}\n\n\n", 1.0, f"add `{text}`")


@strategy(
    Example("def f(a):\n    return math.sqrt(a)  #!", "import math\n", "assert f(4) == 2"),
    Example("import os\nx = Counter('aa')  #!", "import os\nfrom collections import Counter\n", "assert x['a'] == 2"),
    prior=8.0,
)
def missing_import(scene: EditContext) -> Iterator[Change]:
    if scene.clues.failure.kind != "NameError" or not scene.source.tree:
        return
    for node in scene.site.find(ast.Name):
        if scene.blames(node.id):
            lines = [f"from {module} import {node.id}" for module in homes(scene, {node.id})]
            lines += [
                f"from {module.rpartition('.')[0]} import {node.id}"
                for module in scene.clues.modules()
                if module.endswith(f".{node.id}")
            ]
            if scene.is_owner(node) and importlib.util.find_spec(node.id):
                lines.insert(0, f"import {node.id}")
            for rank, text in enumerate(lines, 1):
                yield import_at_top(scene, text)._replace(weight=1 / rank)
