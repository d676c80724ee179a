"""Resolves imports to the project's files, and tells which modules may be used from outside the project."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from ...protocol import requests
from . import conventions
from .units import IMPORTS, Module, full

HEADER_LINES = 12
Node = TypeVar("Node")


class Layout:
    def __init__(self, modules: list[Module], others: list[str], request: requests.Unused) -> None:
        """`others` are the files that are not modules."""
        self.modules, self.others = modules, others
        self.standard = set(request["standard"])
        self.editable, self._libraries = set(request["editable"]), tuple(request["libraries"])
        self.executed = {path: set(lines) for path, lines in request["executed"].items()}
        self.packages = {module.folder: module for module in modules if module.is_package}
        self.by_stem: dict[str, list[Module]] = defaultdict(list)
        for module in modules:
            self.by_stem[module.stem].append(module)

    def resolve(self, name: str, importer: Module | None = None) -> list[Module]:
        """Every module that a dotted name may mean, since any folder that is no package may be on the path."""
        parts = tuple(filter(None, name.split(".")))
        if importer and (level := len(name) - len(name.lstrip("."))):
            whole = (*importer.path.split("/")[:-level], *parts)
            return [module for module in self.by_stem.get(whole[-1], []) if module.parts == whole] if whole else []
        found = []
        for module in self.by_stem.get(parts[-1], []) if parts else []:
            home = "/".join(module.parts[: -len(parts)])
            is_beside = importer and importer.folder == home and importer is not module
            is_on_path = (
                home not in self.packages or home in ("", "src") or (is_beside and parts[0] not in self.standard)
            )
            if module.parts[-len(parts) :] == parts and is_on_path:
                found.append(module)
        return found

    def loaded_by(self, node: Any, alias: ast.alias, importer: Module) -> list[Module]:
        """The module that an import names, or takes its name from."""
        named = self.resolve(full(node, alias), importer)
        return named + self.resolve(source_of(node), importer) if isinstance(node, ast.ImportFrom) else named

    def loaded_by_any(self, nodes: Iterable[ast.AST], importer: Module) -> set[Module]:
        aliases = ((node, alias) for node in nodes if isinstance(node, IMPORTS) for alias in node.names)
        return {module for node, alias in aliases for module in self.loaded_by(node, alias, importer)}

    def is_standard(self, name: str, importer: Module) -> bool:
        top = name.partition(".")[0]
        return top in self.standard and not self.resolve(top, importer)

    def around(self, module: Module) -> list[Module]:
        folders = ("/".join(module.parts[:depth]) for depth in range(1, len(module.parts)))
        return [self.packages[folder] for folder in folders if folder in self.packages]

    def under(self, folder: str) -> list[Module]:
        return [module for module in self.modules if not folder or module.path.startswith(f"{folder}/")]

    def may_change(self, module: Module) -> bool:
        if module.path not in self.editable or conventions.GENERATED_NAME.fullmatch(module.stem):
            return False
        header = "".join(module.source.lines[:HEADER_LINES])
        folders = module.path.split("/")[:-1]
        return not conventions.GENERATED.search(header) and not any(map(conventions.LEFT_ALONE.fullmatch, folders))

    def is_test(self, module: Module) -> bool:
        return module.path not in self.editable and any("test" in part for part in module.parts)

    def is_public(self, module: Module) -> bool:
        """Whether no part of the module's name is private. The outermost package's name does not count."""
        outermost = next(iter(self.around(module)), module)
        inner = module.parts[len(outermost.parts) :] if outermost.is_package else module.parts
        return not any(part.startswith("_") and not part.endswith("__") for part in inner)

    def in_library(self, module: Module) -> bool:
        return module.path.startswith(self._libraries)

    def in_application(self, module: Module) -> bool:
        """Whether a module belongs to a program that starts in this project, so that all its users are known."""
        return not self.in_library(module) and module.folder in self._run_folders

    @cached_property
    def imports(self) -> dict[Module, set[Module]]:
        """The modules that each imports, anywhere in its code."""
        return {module: self.loaded_by_any(module.source.nodes, module) for module in self.modules}

    @cached_property
    def _run_folders(self) -> set[str]:
        launchers = [
            module
            for module in self.modules
            if self.may_change(module)
            and conventions.SIDELINES.isdisjoint(module.parts)
            and (module.stem in conventions.LAUNCHERS or (is_script(module) and module.folder not in self.packages))
        ]
        return {module.folder for module in reachable(launchers, self.imports.__getitem__)}


def reachable(start: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The nodes of a graph that can be reached from `start`, in breadth-first order."""
    found = list(start)
    seen = set(found)
    for node in found:
        fresh = [successor for successor in dict.fromkeys(successors(node)) if successor not in seen]
        found += fresh
        seen.update(fresh)
    return found


def source_of(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def is_script(module: Module) -> bool:
    guards = (node.test for node in module.tree.body if isinstance(node, ast.If))
    return module.source.text.startswith("#!") or any("'__main__'" in ast.dump(test) for test in guards)
