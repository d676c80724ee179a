"""Splits a file into sites, the places where a patch can go: a simple statement, or the header of a compound one."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Union

from .source import Source, parse

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
BLOCKS = ("body", "handlers", "orelse", "finalbody")
NOT_BEHAVIOUR = {"annotation", "returns", "type_params", "type_comment", "cases", "ctx", *BLOCKS}


class Site:
    def __init__(self, source: Source, node: Any, block: list[Any], parent: Site | None) -> None:
        self.source, self.node, self.block, self.parent = source, node, block, parent
        self.around: list[Any] = [*parent.around, parent.node] if parent else []  # outermost first
        self.line: int = node.lineno
        self.column: int = node.col_offset

    @cached_property
    def functions(self) -> list[Function]:
        """The functions that the site belongs to, outermost first. A `def` belongs to its own."""
        return [node for node in [*self.around, self.node] if isinstance(node, FUNCTIONS)]

    @property
    def function(self) -> Function | None:
        return self.functions[-1] if self.functions else None

    @property
    def runs_at_import(self) -> bool:
        return not self.functions

    @property
    def in_loop(self) -> bool:
        nearest = [node for node in self.around if isinstance(node, (*LOOPS, *FUNCTIONS))]
        return bool(nearest) and isinstance(nearest[-1], LOOPS)

    @property
    def name(self) -> str:
        return ".".join(node.name for node in [*self.around, self.node] if isinstance(node, DEFINITIONS))

    @cached_property
    def lines(self) -> range:
        """The lines whose coverage shows that the site ran. For a `def`, those of its first statement."""
        if isinstance(self.node, FUNCTIONS):
            first = next((node for node in self.node.body if not is_inert(node)), self.node)
            return range(first.lineno, _header_end(first) + 1)
        return range(self.line, _header_end(self.node) + 1)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Every node of the statement, or of its header, with its parent."""
        found: dict[ast.AST, ast.AST] = {}

        def visit(parent: ast.AST, quoted: bool) -> None:
            for field, value in ast.iter_fields(parent):
                if field in NOT_BEHAVIOUR and not (field in BLOCKS and isinstance(parent, ast.expr)):
                    continue
                for child in value if isinstance(value, list) else [value]:
                    if not isinstance(child, ast.AST) or field == "decorator_list":
                        continue
                    if not quoted or self._is_placed_right(child):
                        found[child] = parent
                    visit(child, quoted or isinstance(child, ast.JoinedStr))

        visit(self.node, False)
        return found

    def find(self, *kinds: type[ast.AST]) -> list[Any]:
        return [node for node in [self.node, *self.parents] if isinstance(node, kinds)]

    @cached_property
    def values(self) -> list[ast.expr]:
        """The expressions that are read."""
        return [node for node in self.find(ast.expr) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load)]

    @cached_property
    def reads(self) -> set[str]:
        return {name for name in map(name_of, self.values) if name}

    @cached_property
    def writes(self) -> set[str]:
        stored = (node for node in self.find(ast.Name, ast.Attribute) if isinstance(node.ctx, ast.Store))
        return set(map(name_of, stored))

    @property
    def is_idle(self) -> bool:
        """Whether the statement has no effect: it assigns a name to itself, or discards a pure expression."""
        node = self.node
        if isinstance(node, ast.Assign):
            names = {getattr(side, "id", side) for side in [*node.targets, node.value]}
            return len(names) == 1 and self.function is not None
        return isinstance(node, ast.Expr) and not self.find(ast.Call, ast.Await, ast.Yield, ast.YieldFrom)

    @property
    def is_statement(self) -> bool:
        """Whether a new statement can be inserted on the line above."""
        continues = isinstance(self.node, ast.ExceptHandler) or self.source.line(self.line).lstrip().startswith("elif")
        prefix = self.source.text[self.source.line_start(self.line) : self.source.span(self.node)[0]]
        return not prefix.strip() and not continues and not getattr(self.node, "decorator_list", None)

    def _is_placed_right(self, node: ast.AST) -> bool:
        """Before Python 3.12 the positions inside an f-string are not always true."""
        if not isinstance(node, ast.expr) or isinstance(node, (ast.FormattedValue, ast.JoinedStr)):
            return False
        again = parse(self.source.segment(node), "eval")
        return bool(again) and ast.dump(again.body) == ast.dump(node)


def name_of(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def first_line(node: Any) -> int:
    """The line on which a statement starts, counting its decorators."""
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]))


def is_inert(node: ast.AST) -> bool:
    """A docstring or a declaration: it runs nothing, and is never edited."""
    literal = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return literal or isinstance(node, (ast.Global, ast.Nonlocal))


@functools.cache
def sites_of(source: Source) -> dict[tuple[int, int], Site]:
    def visit(block: list[Any], parent: Site | None) -> Iterator[Site]:
        for node in block:
            if not is_inert(node):
                site = Site(source, node, block, parent)
                yield site
                for inner in blocks_of(node):
                    yield from visit(inner, site)

    return {(site.line, site.column): site for site in visit(source.tree.body if source.tree else [], None)}


def site_at(source: Source, line: int, column: int) -> Site:
    """A file that does not parse has no statements, so any line of it stands in for one."""
    if source.tree:
        return sites_of(source)[line, column]
    node = ast.Pass(lineno=line, col_offset=0, end_lineno=line, end_col_offset=0)
    return Site(source, node, [node], None)


def blocks_of(node: ast.AST) -> list[list[Any]]:
    blocks = [getattr(node, field, None) for field in BLOCKS] + [case.body for case in getattr(node, "cases", [])]
    return [block for block in blocks if block]


def early_exits(node: ast.AST) -> int:
    """How many exits in a statement's own blocks have unreachable statements after them."""
    return sum(isinstance(inner, EXITS) for block in blocks_of(node) for inner in block[:-1])


def _header_end(node: Any) -> int:
    blocks = blocks_of(node)
    end: int = max(node.lineno, blocks[0][0].lineno - 1) if blocks else node.end_lineno
    return end
