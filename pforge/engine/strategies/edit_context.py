"""Defines the `@strategy` decorator, the context that a strategy is given, and helpers for writing a change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..code import names
from ..code.live import UNKNOWN, Live
from ..code.sites import DEFINITIONS, EXITS, Site, is_inert
from ..code.source import Source
from ..protocol.outcomes import Failure

# How tightly an expression binds, loosest first.
TUPLE, CHOICE, OR, AND, NOT, COMPARISON, BITS, SUM, PRODUCT, SIGN, POWER, ATOM = range(12)
_OPERATORS: dict[type, int] = {
    ast.Or: OR, ast.And: AND, ast.Not: NOT, ast.Add: SUM, ast.Sub: SUM, ast.Mult: PRODUCT, ast.MatMult: PRODUCT,
    ast.Div: PRODUCT, ast.FloorDiv: PRODUCT, ast.Mod: PRODUCT, ast.USub: SIGN, ast.UAdd: SIGN, ast.Invert: SIGN,
    ast.Pow: POWER,
}  # fmt: skip
_KINDS: dict[type, int] = {
    ast.Tuple: TUPLE, ast.Yield: TUPLE, ast.YieldFrom: TUPLE, ast.NamedExpr: TUPLE, ast.IfExp: CHOICE,
    ast.Lambda: CHOICE, ast.Compare: COMPARISON, ast.Await: POWER,
}  # fmt: skip

_EFFECTS = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)
_NAMING_ERRORS = ("NameError", "UnboundLocalError", "AttributeError", "ImportError", "TypeError", "KeyError")

Piece = tuple[int, int, str]  # a span of the file, and its new text
FilePiece = tuple[str, int, int, str]  # the same, after the path of another file


class Change(NamedTuple):
    start: int
    end: int
    text: str
    weight: float
    reason: str
    # A lead, such as `if True:`, only tests whether a kind of change could help. Its followers are the real patches.
    lead: bool = False
    followers: tuple[Change, ...] = ()  # tried only if this change passes
    boost: float = 1.0  # a factor that is applied after the weights of all changes to the span are normalized
    strategy: str = ""
    gap: tuple[int, int, bool] | None = None  # where in `text` a new condition stands, and the value that does nothing
    elsewhere: tuple[FilePiece, ...] = ()  # the same repair in other files

    def with_gap(self, condition: str, neutral: bool, last: bool = False) -> Change:
        """Mark the new condition, so that one run can judge all conditions with the same values (trials/grouping)."""
        start = self.text.rindex(condition) if last else self.text.index(f"if {condition}:") + 3
        return self._replace(gap=(start, start + len(condition), neutral))

    def boosted(self, boost: float) -> Change:
        return self._replace(boost=boost)

    def as_lead(self, followers: Iterable[Change], share: float = 1.0) -> Change:
        """A lead's tiny weight takes nothing from other changes to its span, and its boost has it tried first."""
        return self._replace(lead=True, followers=tuple(followers), weight=1e-9, boost=1e12 * share)


class Example(NamedTuple):
    """`broken` runs `check` and fails; the strategy must offer `fixed` at the line that ends in `#!`."""

    broken: str
    fixed: str
    check: str
    older: str = ""  # the file as git has it


class Strategy(NamedTuple):
    name: str
    prior: float  # used only if the table of learned figures has none
    depth: int
    needs_syntax: bool
    examples: Sequence[Example]
    propose: Propose


REGISTRY: list[Strategy] = []
Propose = Callable[["EditContext"], Iterable[Change]]


def strategy(
    *examples: Example, prior: float = 1.0, depth: int = 0, needs_syntax: bool = True
) -> Callable[[Propose], Propose]:
    def register(propose: Propose) -> Propose:
        REGISTRY.append(Strategy(propose.__name__.replace("_", "-"), prior, depth, needs_syntax, examples, propose))
        return propose

    return register


@dataclass
class Clues:
    """What a strategy knows besides the site: the failure, the failing test and the project."""

    failure: Failure = field(default_factory=lambda: Failure(""))
    test_words: frozenset[str] = frozenset()  # the identifiers in the failing test
    older: Sequence[Source] = ()  # the site's file as git has it
    modules: Callable[[], dict[str, Source]] = dict  # the project's modules by dotted name
    module: str = ""
    passes: bool = True  # a passing test runs the site too
    editable: Sequence[str] = ()
    angelic: bool = True  # whether to propose leads, and expressions synthesized from live values


class EditContext:
    def __init__(self, site: Site, live: Live, clues: Clues) -> None:
        self.site, self.live, self.clues = site, live, clues
        self.source, self.node = site.source, site.node
        self._slots: dict[ast.AST, tuple[int, int, int]] = {}  # a node's span, and how tightly it must bind

    def text(self, node: ast.AST) -> str:
        return self.source.segment(node)

    def value(self, node: ast.AST) -> Any:
        """The live value of an expression that calls nothing."""
        if any(isinstance(part, _EFFECTS) for part in ast.walk(node)):
            return UNKNOWN
        return self.live.value(self.text(node))

    def operand(self, node: ast.AST, needs: int) -> str:
        """The text of an expression, in brackets if it binds less tightly than `needs`."""
        text = self.text(node)
        whole = isinstance(node, ast.Tuple) and text.startswith("(") and text.endswith(")")
        return text if whole or binding(node) >= needs else f"({text})"

    def replace(self, node: ast.AST, text: str, weight: float, reason: str, binds: int = ATOM) -> Change:
        if node not in self._slots:
            start, end = self.source.span(node)
            before, after = self.source.text[max(start - 80, 0) : start], self.source.text[end : end + 80]
            bracketed = before.rstrip().endswith("(") and after.lstrip().startswith(")")
            self._slots[node] = start, end, TUPLE if bracketed else self._needed_by_parent(node)
        start, end, needed = self._slots[node]
        return Change(start, end, f"({text})" if binds < needed else text, weight, reason)

    def substitute(self, node: ast.AST, text: str, weight: float, binds: int = ATOM) -> Change:
        """`replace`, with the usual reason."""
        return self.replace(node, text, weight, f"use `{text}` instead of `{self.text(node)}`", binds)

    def unwrap(self, node: ast.AST, part: ast.AST, weight: float, reason: str) -> Change:
        """Replace an expression with one of its own parts."""
        return self.replace(node, self.text(part), weight, reason, binding(part))

    def insert(self, lines: Sequence[str], weight: float, reason: str, after: bool = False) -> Change:
        """New lines before the statement, or after it. A leading tab stands for a level of indentation."""
        text = self._indented(lines)
        offset = self.source.line_start(self.node.end_lineno + 1 if after else self.site.line)
        if offset and self.source.text[offset - 1] != "\n":
            text = "\n" + text[:-1]
        return Change(offset, offset, text, weight, reason)

    def together(self, pieces: Sequence[Piece], weight: float, reason: str) -> Change:
        return Change(*joined(self.source.text, pieces), weight, reason)

    def wrap(self, opening: str, closing: Sequence[str], weight: float, reason: str, last: Any = None) -> Change:
        """Put the statement, and those after it up to `last`, into a new block. Tabs are as for `insert`."""
        source, indent, unit = self.source, self.source.indent(self.site.line), self.indent_unit
        start, end = source.line_start(self.site.line), source.line_start((last or self.node).end_lineno + 1)
        lines = source.lines[self.site.line - 1 : (last or self.node).end_lineno]
        body = "".join(
            indent + unit + line[len(indent) :] if line.startswith(indent) and line.strip() else line for line in lines
        )
        after = self._indented(closing)
        return Change(start, end, f"{indent}{opening}\n{body.rstrip()}\n{after}", weight, reason)

    @cached_property
    def positions(self) -> list[bool]:
        """The values of `after` that `insert` can take here. Each gap between statements belongs to one site."""
        if not self.site.is_statement or isinstance(self.node, DEFINITIONS):
            return []
        leaves = isinstance(self.node, EXITS)
        return [False, True] if self.node is self.site.block[-1] and not leaves else [False]

    @cached_property
    def indent_unit(self) -> str:
        parent = self.site.parent
        indent = self.source.indent(self.site.line)
        return (indent[len(self.source.indent(parent.line)) :] if parent else "") or "    "

    @cached_property
    def variables(self) -> list[str]:
        """The local names, innermost first, less those that the failing test never had here."""
        found = [name for function in reversed(self.site.functions) for name in names.locals_of(function)]
        found += [name for node in self.site.parents for name in names.bound_by(node)]
        held = {name for arrival in self.live.arrivals for name in arrival}
        inner = set(names.locals_of(self.site.function)) if self.site.function else set()
        here = {name for node in self.site.parents for name in names.bound_by(node)} - self.site.writes
        looped = {name for node in self.site.find(ast.comprehension) for name in names.bound_in(node.target)}
        return [name for name in dict.fromkeys(found) if not held or name in held | here | looped or name not in inner]

    @cached_property
    def unused(self) -> frozenset[str]:
        return frozenset().union(*map(names.unused_in, self.site.functions))

    @cached_property
    def neighbourhood(self) -> list[ast.AST]:
        """Every node of the function around the site; at module level, of the statement."""
        return names.nodes_in(self.site.functions[0] if self.site.functions else self.node)

    @cached_property
    def tests(self) -> list[ast.expr]:
        """The condition of an `if` or a `while`."""
        return [self.node.test] if isinstance(self.node, (ast.If, ast.While)) else []

    @cached_property
    def conditions(self) -> list[ast.expr]:
        """The expressions of the site that decide something."""
        found = [node.test for node in self.site.find(ast.If, ast.While, ast.IfExp, ast.Assert)]
        found += [test for node in self.site.find(ast.comprehension) for test in node.ifs]
        for node in self.site.values:
            negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
            is_operand = isinstance(self.site.parents[node], (ast.BoolOp, ast.UnaryOp))
            if (negation or isinstance(node, (ast.Compare, ast.BoolOp))) and not is_operand:
                found.append(node)
        return list(dict.fromkeys(found))

    @property
    def opens_its_function(self) -> bool:
        """Whether this is the first statement of a function. It stands for the `def`, which is seldom a suspect."""
        body = self.site.function.body if self.site.function else []
        return self.node is next((node for node in body if not is_inert(node)), None)

    @property
    def said(self) -> str:
        """The failure's message, and the values that it compared."""
        return " ".join([self.clues.failure.message, *self.clues.failure.compared])

    @property
    def in_traceback(self) -> bool:
        return any(path == self.source.path and line in self.site.lines for path, line in self.clues.failure.frames)

    def is_called(self, node: ast.AST) -> bool:
        parent = self.site.parents.get(node)
        return isinstance(parent, ast.Call) and parent.func is node

    def is_owner(self, node: ast.AST) -> bool:
        """Whether an attribute is taken from the expression."""
        return isinstance(self.site.parents.get(node), ast.Attribute)

    def blames(self, name: str) -> bool:
        """Whether the failure says that this name does not exist."""
        failure = self.clues.failure
        return failure.kind in _NAMING_ERRORS and f"'{name}'" in failure.message

    def _indented(self, lines: Sequence[str]) -> str:
        indent, unit = self.source.indent(self.site.line), self.indent_unit
        return "".join(indent + (unit + line[1:] if line.startswith("\t") else line) + "\n" for line in lines)

    def _needed_by_parent(self, node: ast.AST) -> int:
        parent = self.site.parents.get(node)
        if isinstance(parent, ast.BinOp):
            return binding(parent) + ((node is parent.right) != isinstance(parent.op, ast.Pow))
        if isinstance(parent, (ast.BoolOp, ast.UnaryOp)):
            return binding(parent)
        if isinstance(parent, (ast.Compare, ast.Starred)):
            return BITS
        if isinstance(parent, (ast.IfExp, ast.comprehension)):
            return OR
        owner = isinstance(parent, (ast.Attribute, ast.Subscript, ast.Await)) and node is parent.value
        return ATOM if owner or self.is_called(node) else TUPLE if isinstance(parent, ast.stmt) else CHOICE


def joined(text: str, pieces: Sequence[Piece]) -> Piece:
    """Several replacements as one, which spans them all. Insertions at one place keep their order."""
    ordered = sorted(dict.fromkeys(pieces), key=lambda piece: piece[:2])
    gaps = [text[end:start] for (_, end, _), (start, _, _) in zip(ordered, ordered[1:])]
    return ordered[0][0], ordered[-1][1], "".join(new + gap for (_, _, new), gap in zip(ordered, [*gaps, ""]))


def binding(node: ast.AST) -> int:
    if isinstance(node, (ast.BinOp, ast.BoolOp, ast.UnaryOp)):
        return _OPERATORS.get(type(node.op), BITS)
    return _KINDS.get(type(node), ATOM)
