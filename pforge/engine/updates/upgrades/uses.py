"""Finds where a file uses what it imports, and the full name of each such thing."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Union

from ...code import names
from ...code.sites import FUNCTIONS
from ...code.source import Source

Statement = Union[ast.Import, ast.ImportFrom]
IMPORTS = (ast.Import, ast.ImportFrom)


class Binding(NamedTuple):
    """One name that an import statement binds."""

    statement: Statement
    alias: ast.alias
    origin: str = ""  # the full name, if it comes by way of another module of the project
    is_guarded: bool = False

    @property
    def is_direct(self) -> bool:
        """Whether the import is this file's own, and the only way to the name."""
        return not (self.origin or self.is_guarded)

    @property
    def local(self) -> str:
        return self.alias.asname or self.alias.name.partition(".")[0]

    @property
    def imported(self) -> str:
        is_from = isinstance(self.statement, ast.ImportFrom)
        return self.origin or (f"{vars(self.statement)['module']}.{self.alias.name}" if is_from else self.alias.name)

    @property
    def dotted(self) -> str:
        """What `local` stands for. After `import a.b` that is `a`."""
        return self.imported if self.alias.asname or isinstance(self.statement, ast.ImportFrom) else self.local


class Use(NamedTuple):
    """An imported name and the attributes after it, such as `np.linalg.norm`."""

    binding: Binding
    nodes: tuple[ast.expr, ...]  # `np`, `np.linalg`, `np.linalg.norm`
    visible: tuple[Binding, ...]  # the imports that are in scope here
    call: ast.Call | None  # if the whole is called

    def prefixes(self) -> list[tuple[ast.expr, str]]:
        """Each node with its full name, the shortest first."""
        parts = [self.binding.dotted, *(vars(node)["attr"] for node in self.nodes[1:])]
        return [(node, ".".join(parts[:count])) for count, node in enumerate(self.nodes, 1)]

    @property
    def dotted(self) -> str:
        return self.prefixes()[-1][1]


class Uses:
    """A file's imports and their uses. Code that allows for several versions already has no uses here.

    `passed_on` has the full names that the project's modules import, by the module's last name and the name in it.
    """

    def __init__(self, source: Source, passed_on: Mapping[tuple[str, str], str]) -> None:
        self.source, self._passed_on = source, passed_on
        self.bindings: list[Binding] = []
        self.uses: list[Use] = []
        self.guarded: set[Binding] = set()  # those that such code uses too
        self._parents = {child: node for node in source.nodes for child in ast.iter_child_nodes(node)}
        self._under_guard = {
            inner for node in source.nodes for part in _guarded(node, source) for inner in ast.walk(part)
        }
        if source.tree:
            self._read(source.tree, ())

    def _read(self, scope: ast.AST, outer: tuple[Binding, ...]) -> None:
        nodes = list(_in_scope(scope))
        shadowing = {name for node in nodes for name in names.bound_by(node)} if scope is not self.source.tree else ()
        own = [binding for node in nodes if isinstance(node, IMPORTS) for binding in self._bindings_of(node)]
        self.bindings += own
        visible = (*own, *(binding for binding in outer if binding.local not in shadowing))
        for node in nodes:
            if isinstance(node, (*FUNCTIONS, ast.Lambda)):
                self._read(node, visible)
            elif isinstance(node, ast.Name) and (found := [one for one in visible if one.local == node.id]):
                self._note(node, found, visible)

    def _bindings_of(self, statement: Statement) -> Iterator[Binding]:
        for alias in statement.names:
            module = getattr(statement, "module", None) or ""
            origin = self._passed_on.get((module.rpartition(".")[2], alias.name), "")
            if not getattr(statement, "level", 0) and origin.partition(".")[0] == module.partition(".")[0]:
                origin = ""  # the library has a module of that name too
            if origin or not getattr(statement, "level", 0):
                yield Binding(statement, alias, origin, statement in self._under_guard)

    def _note(self, name: ast.Name, bindings: list[Binding], visible: tuple[Binding, ...]) -> None:
        chain: list[ast.expr] = [name]
        while isinstance(parent := self._parents[chain[-1]], ast.Attribute) and isinstance(parent.ctx, ast.Load):
            chain.append(parent)
        written = f"{ast.unparse(chain[-1])}."
        binding = max(bindings, key=lambda one: len(one.imported) * written.startswith(f"{one.imported}."))
        is_misplaced = self.source.segment(name) != name.id  # as in an f-string, before Python 3.12
        if name in self._under_guard or is_misplaced or not isinstance(name.ctx, ast.Load):
            self.guarded.add(binding)
        else:
            call = parent if isinstance(parent, ast.Call) and parent.func is chain[-1] else None
            self.uses.append(Use(binding, tuple(chain), visible, call))


def passed_on_by(sources: Collection[Source], packages: Collection[str]) -> dict[tuple[str, str], str]:
    """What a module such as `compat.py` takes from these packages, for `Uses`."""
    found = {}
    for source in (source for source in sources if any(name in source.text for name in packages)):
        module = source.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        for node in _in_scope(source.tree) if source.tree else ():
            if isinstance(node, IMPORTS) and not getattr(node, "level", 0):
                ours = (one for alias in node.names if (one := Binding(node, alias)).dotted.split(".")[0] in packages)
                found.update({(module, one.local): one.dotted for one in ours})
    return found


def _in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a module or function, without those inside the functions that it defines."""
    waiting = list(ast.iter_child_nodes(scope))
    for node in waiting:
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.Lambda)):
            waiting += ast.iter_child_nodes(node)


def _guarded(node: ast.AST, source: Source) -> list[ast.AST]:
    """The parts of a node that allow for a missing name. To catch an ImportError guards no attribute."""
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        if "AttributeError" in caught:
            return [*node.body, *node.handlers]
        imports = (inner for part in node.body for inner in ast.walk(part) if isinstance(inner, IMPORTS))
        return [*imports, *node.handlers] if re.search("ImportError|ModuleNotFoundError", caught) else []
    is_branch = isinstance(node, (ast.If, ast.IfExp))
    return (
        [node] if is_branch and re.search(r"(?i)version|hasattr|\bPY[23]", source.segment(vars(node)["test"])) else []
    )
