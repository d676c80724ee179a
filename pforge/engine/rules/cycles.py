"""Builds the project's import graph, and finds the import cycles that a patch would add."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..code.project import Project
from ..code.sites import sites_of
from ..code.source import Source


def new_cycle(project: Project, before: Source, after: Source) -> list[str]:
    """A chain of modules that a new import closes into a circle; empty if there is none."""
    paths = {project.module_name(path): path for path in project.python_files}
    importer = project.module_name(after.path)
    added = set(_imports(after, importer, paths)) - set(_imports(before, importer, paths))
    chains = [[importer, module] for module in sorted(added)]
    seen = set(added)
    for chain in chains:
        source = project.source(paths[chain[-1]])
        for module in _imports(source, chain[-1], paths) if source else []:
            if module == importer:
                return [*chain, importer]
            if module not in seen:
                seen.add(module)
                chains.append([*chain, module])
    return []


def import_graph(project: Project) -> dict[str, list[str]]:
    """For each file, the project's files that it may import at any time, with the packages around them."""
    paths = {project.module_name(path): path for path in project.python_files}
    graph = {}
    for path in project.python_files:
        source, importer = project.source(path), project.module_name(path)
        imported = _imports(source, importer, paths, lazy=True) if source else []
        names = [name.split(".") for name in [importer, *imported]]
        modules = {".".join(name[:length]) for name in names for length in range(1, len(name) + 1)}
        graph[path] = sorted(paths[module] for module in modules - {importer} if module in paths)
    return graph


def _imports(source: Source, importer: str, paths: dict[str, str], lazy: bool = False) -> Iterator[str]:
    package = (f"{importer}.__init__" if source.path.endswith("__init__.py") else importer).split(".")
    for site in sites_of(source).values():
        node = site.node
        guards = (ast.unparse(outer.test) for outer in site.around if isinstance(outer, ast.If))
        if (site.function and not lazy) or any("TYPE_CHECKING" in guard for guard in guards):
            continue
        wanted = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, [*(package[: -node.level] if node.level else []), node.module]))
            wanted = [f"{base}.{alias.name}" if f"{base}.{alias.name}" in paths else base for alias in node.names]
        yield from (module for module in wanted if module in paths and module != importer)
