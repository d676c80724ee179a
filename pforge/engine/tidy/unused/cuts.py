"""Works out the spans of text to delete for each dead unit of a module.

No two spans overlap, and each unit can be deleted alone unless it `needs` others. Text that can go only with several
units (the rest of an import, a block's body, the space around a group) is given to the last, which needs the rest.
"""

from __future__ import annotations

import ast
import bisect
import re
from collections import defaultdict
from typing import Any, NamedTuple

from .extent import alias_spans, comments_end, comments_start, first_line
from .units import IMPORTS, Module, Unit, blocks_of, is_typing_block

Span = tuple[int, int]


class BlankLines(NamedTuple):
    """A run of blank lines. At the edge of a block it is never deleted, since it belongs to the code around."""

    is_edge: bool
    size: int
    first: int


class Cutter:
    def __init__(self, module: Module, dead: set[Unit]) -> None:
        self._module, self._source, self._dead = module, module.source, dead
        self.cuts: dict[Unit, list[tuple[int, int, str]]] = defaultdict(list)
        self.needs: dict[Unit, set[Unit]] = defaultdict(set)
        self._taken: list[Span] = []  # in order
        self._cut_block(module.tree.body, module.tree)

    def _cut_block(self, block: list[Any], holder: Any) -> Unit | None:
        """Returns the unit whose removal leaves the block empty, if there is one."""
        owners = [self._owner(node, holder) for node in block]
        is_emptied, kept = all(owners), None
        run: list[Unit] = []
        for index, (node, owner) in enumerate(zip(block, owners)):
            if owner is None:
                kept = None
                continue
            first, end = self._lines(node, block[index - 1].end_lineno if index else getattr(holder, "lineno", 0))
            above, below = self._gap_above(first, index == 0), self._gap_below(end, node is block[-1], holder)
            if not (kept and kept[1] == above.first):
                kept, run = (above, 0), []
            is_last = is_emptied and node is block[-1]
            is_filled = is_last and holder is not self._module.tree
            self._take(owner, self._span(first, end + 1), f"{self._source.indent(first)}pass\n" if is_filled else "")
            taken = min(kept[0], below, key=lambda gap: gap[:2])
            if not taken.is_edge and taken.size:
                self._take(owner, self._span(taken.first, taken.first + taken.size))
                if taken not in (above, below) or taken[:2] > min(above, below)[:2]:
                    self.needs[owner].update(run)
            if is_filled:
                self.needs[owner].update(unit for unit in owners if unit and unit is not owner)
            kept = (kept[0] if taken is below else below), below.first
            run.append(owner)
        return owners[-1] if is_emptied and block else None

    def _owner(self, node: Any, holder: Any) -> Unit | None:
        """The unit with which the whole statement goes. Whatever else is dead in it is cut here."""
        if isinstance(node, IMPORTS):
            return self._cut_names(node)
        if (unit := self._module.unit_of.get(node)) in self._dead:
            return unit
        emptied = [self._cut_block(block, node) for block in blocks_of(node)]
        if holder is self._module.tree and is_typing_block(node) and emptied[0]:
            for start, end, _ in self.cuts.pop(emptied[0]):
                self._taken.remove((start, end))
            return emptied[0]
        return None

    def _cut_names(self, node: Any) -> Unit | None:
        units = [self._module.unit_of.get(alias) for alias in node.names]
        going = {index: unit for index, unit in enumerate(units) if unit and unit in self._dead}
        if not going:
            return None
        owner = going.pop(len(units) - 1) if len(going) == len(units) else None
        if owner:
            self.needs[owner].update(going.values())
        spans, text = alias_spans(self._source, node), self._source.text
        lines = [self._source.line_of(start) for start, _ in spans]
        staying = [index for index in range(len(units)) if index not in going]
        by_line = {lines[index]: index for index in staying}
        is_local = all(lines[index] in by_line for index in going)
        is_listed = len(set(lines)) == len(lines) and node.lineno < lines[0] and lines[-1] < node.end_lineno
        is_listed &= all(re.match(r" *,|\s*(#.*\s*)*\)", text[end : self._source.span(node)[1]]) for _, end in spans)
        for index, unit in going.items():
            start, end = spans[index]
            if is_listed:
                span = self._span(lines[index], lines[index] + 1)
            elif "#" in self._source.segment(node) and not is_local:  # so there are brackets, and a comma may trail
                comma = re.match(r"(\s|#.*)*, *", text[end : self._source.span(node)[1]])
                span = start, end + (comma.end() if comma else 0)
            elif index < (by_line[lines[index]] if is_local else staying[-1]):
                span = start, spans[index + 1][0]
            else:
                span = spans[index - 1][1], end
            self._take(unit, span)
        return owner

    def _lines(self, node: Any, floor: int) -> Span:
        if not isinstance(node, IMPORTS):
            return comments_start(self._source, node, floor), comments_end(self._source, node)
        heads_a_group = self._source.line((node.end_lineno or 0) + 1).strip()
        return first_line(node) if heads_a_group else comments_start(self._source, node, floor), node.end_lineno or 0

    def _gap_above(self, line: int, is_first: bool) -> BlankLines:
        first = line
        while first > 1 and not self._source.line(first - 1).strip():
            first -= 1
        return BlankLines(is_first and not self._source.line(first - 1).lstrip().startswith("#"), line - first, first)

    def _gap_below(self, line: int, is_last: bool, holder: ast.AST) -> BlankLines:
        end = line
        while self._source.line(end + 1).isspace():
            end += 1
        is_edge = is_last and (holder is not self._module.tree or end == len(self._source.lines))
        return BlankLines(is_edge, end - line, line + 1)

    def _span(self, first: int, after: int) -> Span:
        return self._source.line_start(first), self._source.line_start(after)

    def _take(self, unit: Unit, span: Span, text: str = "") -> None:
        """Gives the unit the parts of a span that no other unit has."""
        start, end = span
        first, stop = (bisect.bisect_left(self._taken, (offset, 0)) for offset in span)
        inside = [taken for taken in self._taken[max(first - 1, 0) : stop] if start < taken[1]]
        for before, after in [*inside, (end, end)]:
            if start < before:
                self.cuts[unit].append((start, before, text))
                bisect.insort(self._taken, (start, before))
                text = ""
            start = after
