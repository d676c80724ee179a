"""The import graph G, as far as it is walked while modules load."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..code.project import Project
from ..code.sites import sites_of
from ..code.source import Source


def new_cycle(project: Project, before: Source, after: Source) -> list[str]:
    """A chain of modules that a new import closes into a circle; empty if there is none."""
    paths = {project.module_name(path): path for path in project.python_files}
    own = project.module_name(after.path)
    added = set(_imports(after, own, paths)) - set(_imports(before, own, paths))
    chains = [[own, module] for module in sorted(added)]
    seen = set(added)
    for chain in chains:
        source = project.source(paths[chain[-1]])
        for module in _imports(source, chain[-1], paths) if source else []:
            if module == own:
                return [*chain, own]
            if module not in seen:
                seen.add(module)
                chains.append([*chain, module])
    return []


def _imports(source: Source, own: str, paths: dict[str, str]) -> Iterator[str]:
    package = own.split(".") + ["__init__"] * source.path.endswith("__init__.py")
    for site in sites_of(source).values():
        node = site.node
        if site.function or any(
            isinstance(outer, ast.If) and "TYPE_CHECKING" in ast.unparse(outer.test) for outer in site.around
        ):
            continue
        wanted = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, [*(package[: -node.level] if node.level else []), node.module]))
            wanted = [f"{base}.{alias.name}" if f"{base}.{alias.name}" in paths else base for alias in node.names]
        yield from (module for module in wanted if module in paths and module != own)
