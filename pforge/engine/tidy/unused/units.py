"""Splits a module into units that can be dead by themselves: its own statements, each definition and each import."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...code.depth import is_deep
from ...code.sites import FUNCTIONS
from ...code.source import Source

DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
SEES_LOCALS = {"locals", "vars", "eval", "exec", "dir"}

# What code asks for: ("module", path); ("name", path, name) for what that module binds; ("word", name) for whatever
# has that name; ("member", stem, name) for what any module of that stem binds.
Key = tuple[str, ...]


@dataclass(eq=False)
class Unit:
    kind: str  # "module", "function", "class" or "import"
    name: str
    module: Module
    node: Any
    parent: Unit | None = None
    scope: str = "module"  # or "class" or "function"
    alias: Any = None
    guarded: bool = False  # by a `try` or a `with`
    uses: set[Key] = field(default_factory=set)
    needed: bool = False  # whenever its parent is
    doubt: str = ""

    @property
    def line(self) -> int:
        return int(getattr(self.node, "lineno", 1))

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_")


class Module:
    def __init__(self, source: Source, tree: ast.Module) -> None:
        self.source, self.tree, self.path = source, tree, source.path
        self.parts = tuple(self.path.removesuffix(".py").removesuffix("/__init__").split("/"))
        self.stem, self.folder = self.parts[-1], self.path.rpartition("/")[0]
        self.is_package = self.path.rpartition("/")[2] == "__init__.py"
        self.unit = Unit("module", self.stem, self, tree)
        self.units = [self.unit]
        self.unit_of: dict[ast.AST, Unit] = {}  # by the definition, or by the import's alias
        self.origins: dict[str, str] = {}  # the dotted name behind each name that an import binds
        self._divide(tree, self.unit, "module", tree)

    @property
    def bindings(self) -> list[Unit]:
        return [unit for unit in self.units[1:] if unit.scope == "module"]

    def origin(self, node: ast.AST) -> str:
        """The dotted name that an expression stands for, through the module's imports."""
        head, dot, rest = dotted(node).partition(".")
        return self.origins.get(head, head) + dot + rest

    def _divide(self, holder: Any, parent: Unit, scope: str, home: Any, guarded: bool = False) -> None:
        for node in (node for block in blocks_of(holder) for node in block):
            if isinstance(node, IMPORTS):
                for alias in (alias for alias in node.names if alias.name != "*"):
                    name = alias.asname or alias.name.partition(".")[0]
                    is_plain = isinstance(node, ast.Import) and not alias.asname
                    self.origins[name] = name if is_plain else full(node, alias)
                    if scope == "module" or (scope == "function" and not _is_used(name, home, node)):
                        self._add(alias, Unit("import", name, self, node, parent, scope, alias, guarded))
            elif isinstance(node, DEFINITIONS):
                kind, inner = "class" if isinstance(node, ast.ClassDef) else "function", parent
                is_method = kind == "function" and scope == "class"
                if scope == "module" or is_method or (kind == "function" and not _is_used(node.name, home, node)):
                    inner = self._add(node, Unit(kind, node.name, self, node, parent, scope, guarded=guarded))
                self._divide(node, inner, kind, node)
            else:
                self._divide(node, parent, scope, home, guarded or hasattr(node, "handlers") or hasattr(node, "items"))

    def _add(self, node: ast.AST, unit: Unit) -> Unit:
        self.units.append(unit)
        self.unit_of[node] = unit
        return unit


def readable(source: Source) -> ast.Module | None:
    """A file's syntax tree, unless it is too deep for recursion, as a generated sum or chain of `elif` can be."""
    return None if is_deep(source) else source.tree


def blocks_of(node: Any) -> Iterator[list[Any]]:
    """The lists of statements directly inside a statement."""
    for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield from (block for name in ("body", "orelse", "finalbody") if (block := getattr(part, name, None)))


def statements_at_import(node: Any) -> Iterator[Any]:
    """The statements of a scope, however deep in its conditions, without those of its functions and classes."""
    for statement in (inner for block in blocks_of(node) for inner in block):
        yield statement
        if not isinstance(statement, DEFINITIONS):
            yield from statements_at_import(statement)


def exports_of(module: Module) -> list[Any]:
    """The values that are given or added to `__all__`."""
    values = []
    for node in statements_at_import(module.tree):
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if dotted(target) == "__all__":
                values.append(node.value)
        elif isinstance(node, ast.Expr) and dotted(node.value).startswith("__all__."):
            values += getattr(node.value, "args", [])
    return values


def lists_names(module: Module) -> bool:
    """Whether the module has an `__all__` that is made of literals alone."""
    values = exports_of(module)
    return bool(values) and all(map(is_literal, values))


def is_literal(node: Any) -> bool:
    return all(isinstance(item, ast.Constant) for item in getattr(node, "elts", [node]))


def dotted(node: Any) -> str:
    """`a.b` for `a.b`, `a.b(c)` and `a.b[c]`. The part before the first dot is empty if it is not a name."""
    while isinstance(node, (ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    tail = ""
    while isinstance(node, ast.Attribute):
        node, tail = node.value, f".{node.attr}{tail}"
    return (node.id if isinstance(node, ast.Name) else "") + tail


def last(name: str) -> str:
    return name.rpartition(".")[2]


def full(node: Any, alias: ast.alias) -> str:
    """What an import names, with its leading dots."""
    if isinstance(node, ast.Import):
        return alias.name
    return str("." * node.level + (f"{node.module}." if node.module else "") + alias.name)


def is_typing_block(node: ast.AST) -> bool:
    """An `if TYPE_CHECKING:` of imports alone, which goes when they all do."""
    if not isinstance(node, ast.If) or node.orelse or last(dotted(node.test)) != "TYPE_CHECKING":
        return False
    return all(isinstance(inner, IMPORTS) and inner.names[0].name != "*" for inner in node.body)


def _is_used(name: str, function: Any, binding: ast.AST) -> bool:
    waiting = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name) and (node.id == name or node.id in SEES_LOCALS):
            return True
        if isinstance(node, (ast.Global, ast.Nonlocal)) and name in node.names:
            return True
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and name in node.value:
            return True
        if node is not binding:
            waiting += ast.iter_child_nodes(node)
    return False
