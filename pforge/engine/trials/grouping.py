"""Judges many expressions in one run, by grouping those that have the same values.

The test runs with the value of one expression, the leader. The others, its shadows, are only evaluated beside it. A
shadow that agrees with the leader at every arrival would have made the very same run, so it shares the verdict.
"""

from __future__ import annotations

import ast
import builtins
import functools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from ..code import names
from ..code.sites import Site
from ..strategies.edit_context import Change

PICK = "__pforge_pick__"  # a name in `builtins`, where every module finds it
SMALLEST_FAMILY, MOST_EVALUATIONS, LONG_AGREEMENT = 4, 12_000, 50
HARMLESS = re.compile(
    "and|or|not|in|is|if|else|len|isinstance|issubclass|abs|bool|int|float|str|repr|type|hasattr|getattr|callable|round"
    "|min|max|sum|sorted|list|tuple|set|frozenset|dict|any|all|range|ord|chr|divmod|bytes|reversed|enumerate|iter"
    "|(starts|ends)with|[lr]?strip|lower|upper|title|r?split|splitlines|r?find|count|index|replace|join|(en|de)code"
    "|is(digit|alpha|alnum|space|upper|lower)|get|keys|values|items|copy"
)
CALLED = re.compile(r"(\w+|[)\]])\s*\(")
# These need a scope of their own, or one that `eval` does not give.
SCOPED = re.compile(r"\b(for|lambda|yield|await)\b|:=|\b__\w*[^_\W]\b")
SCALARS = frozenset({int, bool, str, bytes, type(None)})
HOLDERS = (ast.stmt, ast.Call, ast.keyword, ast.Tuple, ast.List, ast.Dict, ast.BoolOp, ast.IfExp, ast.Yield)


class Hole(NamedTuple):
    """A change with a gap for an expression."""

    frame: Change
    neutral: str  # with this in the gap, the code does what it did
    truth: bool  # nothing but the expression's truth matters


Members = list[tuple[int, CodeType]]


@functools.cache
def compiled(expression: str) -> CodeType | None:
    """The expression's code, or None if evaluating it beside the leader could have side effects."""
    if SCOPED.search(expression) or not all(map(HARMLESS.fullmatch, CALLED.findall(expression))):
        return None
    try:
        return compile(f"({expression}\n)", "<candidate>", "eval", dont_inherit=True) if expression.strip() else None
    except (SyntaxError, ValueError, RecursionError):
        return None


def families(changes: Sequence[tuple[int, Site, Change]]) -> list[tuple[Site, Hole, Members]]:
    """Sort the changes by the hole that they fill, and drop the families that are too small to be worth it."""
    found: dict[tuple[Site, Hole], Members] = defaultdict(list)
    for index, site, change in changes:
        if site.function and site.node is not site.function and (split := _split(site, change)):
            code = compiled(split[1])
            if code and _out_of_reach(site).isdisjoint(code.co_names):
                found[site, split[0]].append((index, code))
    return [(site, hole, members) for (site, hole), members in found.items() if len(members) >= SMALLEST_FAMILY]


def _split(site: Site, change: Change) -> tuple[Hole, str] | None:
    start, end, text = change[:3]
    if change.gap:
        first, last, neutral = change.gap
        frame = Change(start, end, f"{text[:first]}{PICK}(){text[last:]}", 0.0, "")
        return Hole(frame, str(neutral), True), text[first:last]
    for hole in _slots(site):
        first, last = hole.frame[:2]
        if first <= start and end <= last and end > first and start < last:
            return hole, site.source.text[first:start] + text + site.source.text[end:last]
    return None


@functools.cache
def _slots(site: Site) -> list[Hole]:
    """The largest harmless expressions of a site."""

    def within(parent: ast.AST, truth: bool) -> Iterator[Hole]:
        for node in (node for node in site.values if site.parents[node] is parent):
            text, tested = site.source.segment(node), truth or node is getattr(parent, "test", None)
            if node is not getattr(parent, "func", None) and compiled(text):
                # The old text stays, so that the function closes over the same variables.
                frame = Change(*site.source.span(node), f"({PICK}() if {PICK} else ({text}))", 0.0, "")
                yield Hole(frame, text, tested)
            elif isinstance(node, HOLDERS):
                yield from within(node, tested and isinstance(node, ast.BoolOp))
        for keyword in getattr(parent, "keywords", []):
            yield from within(keyword, False)

    return list(within(site.node, False))


@functools.cache
def _out_of_reach(site: Site) -> frozenset[str]:
    """The variables of outer functions that the site's own frame does not hold."""
    outer = {name for function in site.functions[:-1] for name in names.locals_of(function)}
    return frozenset(outer - names.reads_in(site.functions[-1]) - set(names.locals_of(site.functions[-1])))


class Race:
    """One run of a test, with a leader in the gap and its shadows beside it."""

    def __init__(self, leader: CodeType, shadows: Members, truth: bool) -> None:
        self._leader, self._truth, self._arrivals, self._evaluations = leader, truth, 0, 0
        self._shadows, self._left_behind = shadows, Members()
        self._parted: dict[object, Members] = defaultdict(list)
        self._kept: list[object] = []  # so that no id is used twice
        setattr(builtins, PICK, self._pick)

    def outcome(self, stalled: bool) -> tuple[Members, list[Members]]:
        """The shadows that share the leader's verdict, and the others in groups that agreed when they left it."""
        rest = self._left_behind
        if stalled and self._arrivals >= LONG_AGREEMENT:
            return self._shadows + rest, list(self._parted.values())
        parts = [rest[start::4] for start in range(min(len(rest), 4))]
        return self._shadows, [*self._parted.values(), *parts]

    def _pick(self) -> Any:
        frame = sys._getframe(1)
        module, variables = frame.f_globals, frame.f_locals
        if not self._shadows:
            return eval(self._leader, module, variables)
        # The watchdog may interrupt the comparison, so no shadow counts as agreeing until it is over.
        shadows, self._shadows = self._shadows, []
        if not self._arrivals and (touchy := {name for name, value in variables.items() if _is_touchy(value)}):
            shadows = [member for member in shadows if touchy.isdisjoint(member[1].co_names)]
        self._arrivals, self._evaluations = self._arrivals + 1, self._evaluations + len(shadows)
        seen: dict[object, Members] = defaultdict(list)
        for member in shadows:
            try:
                seen[self._mark(eval(member[1], module, variables))].append(member)
            except Exception as error:
                seen[type(error)].append(member)
        mark: object = None
        try:
            value = eval(self._leader, module, variables)
            value = bool(value) if self._truth else value
            mark = self._mark(value)
        except Exception as error:
            mark = type(error)
            raise
        finally:
            agreeing = seen.pop(mark, [])
            self._parted.update(((self._arrivals, key), members) for key, members in seen.items())
            spent = self._evaluations > MOST_EVALUATIONS
            self._shadows, self._left_behind = ([], agreeing) if spent else (agreeing, [])
        return value

    def _mark(self, value: Any) -> object:
        if self._truth:
            return bool(value)
        if type(value) in SCALARS:
            return type(value), value
        self._kept.append(value)
        return (float, repr(value)) if type(value) is float else (None, id(value))


def _is_touchy(value: object) -> bool:
    """Whether reading the value can change it, as with an iterator or a defaultdict."""
    return hasattr(type(value), "__next__") or hasattr(type(value), "__missing__")
