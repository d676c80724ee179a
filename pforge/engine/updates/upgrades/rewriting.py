"""Rewrites one file's uses of a library, and its imports to match. A new import goes beside the one that it follows."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from ...code import names
from ...strategies.edit_context import Piece
from .successors import Successor
from .uses import Binding, Statement, Use, Uses

Import = tuple[str, str]  # a module, and what is taken from it. That is empty for a plain `import`


class Rewriter:
    """`exported` has the names that other files may import from this one."""

    def __init__(self, uses: Uses, exported: Collection[str]) -> None:
        self.uses, self.source, self._exported = uses, uses.source, exported
        self._pieces: list[Piece] = []
        self._added: dict[Statement, dict[Import, None]] = defaultdict(dict)
        self._moved: dict[Binding, tuple[Successor, str]] = {}  # each with the text of its new alias
        self._dropped: set[Binding] = set()
        self._freed: set[Use] = set()  # those that no longer need their import
        self._taken = {name for node in self.source.nodes for name in names.bound_by(node)}

    def put(self, start: int, end: int, text: str) -> None:
        """A piece that lies in an earlier one is dropped."""
        if not any(first < end and start < last for first, last, _ in self._pieces):
            self._pieces.append((start, end, text))

    def replace(self, use: Use, node: ast.AST, successor: Successor) -> None:
        """Write the successor in place of a node that begins with the use."""
        text = self.spelt(use, successor)
        self.put(*self.source.span(node), text)
        is_through_it = text.partition(".")[0] == use.binding.local and self._reaches(use.binding, successor)
        self._freed.update([] if is_through_it else [use])

    def free(self, use: Use) -> None:
        self._freed.add(use)

    def move(self, binding: Binding, successor: Successor) -> bool:
        """Have a `from` import take the successor. Returns whether an older version can fall back on the old import.

        The old name stays, by `as`, if anything else may rely on it.
        """
        uses, new = [use for use in self.uses.uses if use.binding == binding], successor.path
        if "." in new or successor.module == "builtins":
            for use in uses:
                self.replace(use, use.nodes[0], successor)
            return False
        is_pinned = binding.alias.asname or new in self._taken or successor.is_too_new or self._is_needed(binding)
        local = binding.local if is_pinned or not uses else new
        self._moved[binding] = successor, new if local == new else f"{new} as {local}"
        self._taken.add(local)
        for use in uses:
            self.put(*self.source.span(use.nodes[0]), local)
        return True

    def import_directly(self, binding: Binding, module: str) -> None:
        """Turn `from library import json` into `import json`."""
        self._dropped.add(binding)
        self._added[binding.statement][module if module == binding.local else f"{module} as {binding.local}", ""] = None

    def spelt(self, use: Use, successor: Successor) -> str:
        """How the successor can be named at a use, with an import if need be."""
        if successor.module == "builtins":
            return successor.path
        for binding in sorted(use.visible, key=lambda one: (one != use.binding, -len(one.dotted))):
            if (binding.is_direct or binding == use.binding) and self._reaches(binding, successor):
                return binding.local + successor.dotted[len(binding.dotted) :]
        head, top = successor.path.partition(".")[0], successor.module.partition(".")[0]
        added = self._added[use.binding.statement]
        is_top_free = top not in self._taken or any(one.local == one.dotted == top for one in use.visible)
        if is_top_free and (isinstance(use.binding.statement, ast.Import) or head in self._taken):
            added[successor.module, ""] = None
            return successor.dotted
        prefix = "_" if head in self._taken else ""
        added[successor.module, f"{head} as _{head}" if prefix else head] = None
        return prefix + successor.path

    def _reaches(self, binding: Binding, successor: Successor) -> bool:
        is_loaded = f"{binding.imported}.".startswith(f"{successor.module}.")
        return is_loaded and f"{successor.dotted}.".startswith(f"{binding.dotted}.")

    def _is_needed(self, binding: Binding) -> bool:
        """By more than the uses that are rewritten here."""
        is_quoted = re.search(rf"""['"]{binding.local}['"]""", self.source.text)  # as in `__all__`
        is_from = isinstance(binding.statement, ast.ImportFrom)
        return binding in self.uses.guarded or (is_from and bool(is_quoted or binding.local in self._exported))

    def pieces(self, missing: Collection[str]) -> list[Piece]:
        """`missing` has the full names that cannot be imported any more."""
        found = list(self._pieces)
        for statement in dict.fromkeys(binding.statement for binding in self.uses.bindings):
            bindings = [binding for binding in self.uses.bindings if binding.statement is statement]
            dropped = [one for one in bindings if one not in self._moved and self._is_spare(one, missing)]
            if dropped or self._added[statement] or self._moved.keys() & set(bindings):
                found.append(self._rewritten(statement, bindings, dropped))
        return [piece for piece in found if self.source.text[piece[0] : piece[1]] != piece[2]]

    def _is_spare(self, binding: Binding, missing: Collection[str]) -> bool:
        uses = [use for use in self.uses.uses if use.binding == binding]
        is_replaced = bool(uses) and binding.is_direct and self._freed.issuperset(uses) and not self._is_needed(binding)
        is_wanted = bool(self._added[binding.statement]) or binding.imported in missing
        return binding in self._dropped or (is_replaced and is_wanted)

    def _rewritten(self, statement: Statement, bindings: list[Binding], dropped: list[Binding]) -> Piece:
        source, level = self.source, getattr(statement, "level", 0)
        home = "~" if level else getattr(statement, "module", None)  # a relative import is sorted last
        start, end = source.span(statement)
        text, added, fallbacks = source.segment(statement), dict(self._added[statement]), []
        leaving = list(dropped)
        moves = [(binding, *self._moved[binding]) for binding in bindings if binding in self._moved]
        homes = {"" if new.is_too_new else new.module for _, new, _ in moves}
        if len(moves) == len(bindings) and len(homes) == 1 and "" not in homes:  # the statement keeps its layout
            home = homes.pop()
            text = re.sub(r"^from\s+[\w.]+", f"from {home}", text)
        for binding, new, alias in moves:
            if new.module == home and not new.is_too_new:
                text = _with_alias(text, binding.alias, alias)
                continue
            leaving.append(binding)
            if new.is_too_new:
                old = f"from {home} import {ast.unparse(binding.alias)}"
                fallbacks.append((f"from {new.module} import {alias}", old))
            else:
                added[new.module, alias] = None
        lines = []
        if len(leaving) < len(bindings):
            for binding in leaving:
                text = _with_alias(text, binding.alias, "")
            for key in [key for key in added if key[1] and key[0] == home and "#" not in text]:
                body = text.rstrip("), \n")
                text = f"{body}, {key[1]}{text[len(body) :]}"
                del added[key]
            lines.append((home or bindings[0].imported, text))
        return self._laid_out(start, end, [*lines, *_statements(added)], fallbacks)

    def _laid_out(self, start: int, end: int, lines: list[tuple[str, str]], fallbacks: list[tuple[str, str]]) -> Piece:
        source, number = self.source, self.source.line_of(start)
        indent, rest = source.indent(number), source.text[end : source.line_start(source.line_of(end) + 1)]
        texts = [text for _, text in sorted(lines, key=lambda line: (line[1].startswith("from"), line[0]))]
        if fallbacks:
            new, old = ([f"    {line}" for line in side] for side in zip(*fallbacks))
            texts += ["try:", *new, "except ImportError:", *old]
        if start != source.line_start(number) + len(indent) or rest.lstrip().startswith(";"):
            return start, end, "; ".join(texts) or "pass"
        if not texts:
            return (start, end, "pass") if indent else (start, end + len(rest), "")
        excuse = rest.rstrip() if "noqa" in rest else ""
        return start, end, f"{excuse}\n{indent}".join(texts)


def _statements(imports: Collection[Import]) -> Iterator[tuple[str, str]]:
    for module in dict.fromkeys(module for module, _ in imports):
        if (module, "") in imports:
            yield module, f"import {module}"
        if taken := [name for home, name in imports if home == module and name]:
            yield module, f"from {module} import {', '.join(taken)}"


def _with_alias(statement: str, alias: ast.alias, new: str) -> str:
    """The statement with another text for one of its names, or without that name."""
    head = re.match(r"(?s)(from\s.*?\s)?import\b", statement)
    assert head
    name = re.escape(alias.name) + (rf"\s+as\s+{alias.asname}" if alias.asname else r"(?!\s+as\b)")
    found = (one for one in re.finditer(rf"#.*|(?<![\w.]){name}(?![\w.])", statement) if one.start() >= head.end())
    start, end = next(one for one in found if one[0][0] != "#").span()
    before, after = statement[:start], statement[end:]
    if new:
        return before + new + after
    if re.search(r"\n[ \t]*$", before) and (line := re.match(r"[ \t]*,?[ \t]*(#.*)?\n", after)):
        return before.rstrip(" \t") + after[line.end() :]
    if comma := re.match(r"\s*,[ \t]*", after):
        return before + after[comma.end() :]
    return re.sub(r",[\s\\]*$", "", before) + after
