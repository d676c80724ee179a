"""Describes a small fix: the statements that it changes, its abstract shape, and whether an edit is the same fix."""

import ast
import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pforge.engine.code.sites import BLOCKS, first_line
from pforge.engine.code.source import LINE, parse

IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_params", "ctx", "kind"}
LAYOUT = b" \t\n\\()'\","


class Step(NamedTuple):
    """A simple statement, or the header of a compound one."""

    node: Any
    place: str  # the blocks that lead to it
    text: str


@dataclass
class Fix:
    project: str
    path: str
    before: str
    after: str

    @cached_property
    def tree(self) -> ast.Module | None:
        return parse(self.before)

    @cached_property
    def scope(self) -> Any:
        """The function, or else the statement of a module or class, that holds the whole change. None if none does."""
        old, new = LINE.findall(self.before), LINE.findall(self.after)
        start = _shared(old, new)
        end = len(old) - _shared(old[start:][::-1], new[start:][::-1])
        holders = (node for node in members(self.tree).values() if first_line(node) - 1 <= start)
        return next((node for node in holders if end <= node.end_lineno), None)

    @cached_property
    def old(self) -> list[Step]:
        return list(steps_of(self.scope))

    @cached_property
    def new(self) -> list[Step]:
        return self._steps_in(self.after)

    @cached_property
    def changes(self) -> list[tuple[range, range]]:
        """Runs of old steps, each with the new steps in its place. Indentation counts only if nothing else differs."""
        for key in (lambda step: step.text, lambda step: step[1:]):
            matcher = difflib.SequenceMatcher(None, list(map(key, self.old)), list(map(key, self.new)), False)
            if found := [(range(i, j), range(k, m)) for tag, i, j, k, m in matcher.get_opcodes() if tag != "equal"]:
                return found
        return []

    @property
    def size(self) -> int:
        """How many statements change. 0 if the fix is not within one scope, or changes no behaviour."""
        return sum(max(len(old), len(new)) for old, new in self.changes) if self.scope and self.new else 0

    @property
    def added(self) -> int:
        """How many nodes, names and words the fix adds."""
        old, new = (Counter(re.findall(r"\w+", " ".join(step.text for step in side))) for side in (self.old, self.new))
        return (new - old).total()

    def is_made_by(self, start: int, end: int, text: str) -> bool:
        if _checksum(text) - _checksum(self.before[start:end]) not in self._checksums:  # spares nearly all the parsing
            return False
        steps = self._steps_in(self.before[:start] + text + self.before[end:])
        return [step[1:] for step in steps] == [step[1:] for step in self.new]

    @property
    def shape(self) -> str:
        if len(self.changes) > 1:
            return "several places"
        old, new = self.changes[0]
        old_nodes, new_nodes = [self.old[index].node for index in old], [self.new[index].node for index in new]
        if len(old) == len(new) == 1:
            return _difference(old_nodes[0], new_nodes[0])
        if old and new:
            return "statements rewritten"
        return f"{'add' if new else 'delete'} {' '.join(type(node).__name__ for node in old_nodes + new_nodes)}"

    @cached_property
    def _checksums(self) -> set[int]:
        """What the fix adds to the checksum, as it was written and without its comments."""
        plain = _checksum(ast.unparse(self.new[0].node)) - _checksum(ast.unparse(self.scope))
        return {plain, _checksum(self.after) - _checksum(self.before)}

    def _steps_in(self, text: str) -> list[Step]:
        """The steps of the scope in another version of the file."""
        old, new = LINE.findall(self.before), LINE.findall(text)
        part = "".join(new[first_line(self.scope) - 1 : self.scope.end_lineno + len(new) - len(old)])
        indented = self.scope.col_offset > 0
        tree = parse("if 1:\n" * indented + part)
        body = [] if not tree else tree.body[0].body if indented else tree.body
        return list(steps_of(body[0])) if len(body) == 1 else []


def members(owner: Any, prefix: str = "") -> dict[str, Any]:
    """The statements of a module and of its classes. A function is under its dotted name."""
    found = {}
    for node in owner.body if owner else []:
        name = prefix + getattr(node, "name", "")
        if isinstance(node, ast.ClassDef):
            found.update(members(node, f"{name}."))
        else:
            found[name if hasattr(node, "name") and name not in found else f"{name}:{node.lineno}"] = node
    return found


def steps_of(node: Any, place: str = "") -> Iterator[Step]:
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        yield Step(node, place, _dump(node))
        for block in BLOCKS:
            for inner in getattr(node, block, []):
                yield from steps_of(inner, f"{place}/{block}")


def _fields(node: ast.AST) -> dict[str, Any]:
    skipped = IGNORED_FIELDS if isinstance(node, ast.expr) else IGNORED_FIELDS.union(BLOCKS)
    return {name: value for name, value in ast.iter_fields(node) if name not in skipped}


def _dump(value: Any) -> str:
    if isinstance(value, ast.AST):
        return type(value).__name__ + _dump(list(_fields(value).values()))
    return f"[{','.join(map(_dump, value))}]" if isinstance(value, list) else repr(value)


def _difference(old: Any, new: Any) -> str:
    """Names the smallest part of a statement that holds its whole change."""
    kind, new_kind = type(old).__name__, type(new).__name__
    if isinstance(old, ast.expr) and _dump(old) in map(_dump, ast.walk(new)):
        return f"wrap in {new_kind}"
    if isinstance(new, ast.expr) and _dump(new) in map(_dump, ast.walk(old)):
        return f"unwrap {kind}"
    if kind != new_kind:
        return f"{kind} to {new_kind}"
    differing = [name for name, value in _fields(old).items() if _dump(value) != _dump(getattr(new, name))]
    if len(differing) != 1:
        return f"{kind} rewritten" if differing else "indentation"
    ours, theirs = getattr(old, differing[0]), getattr(new, differing[0])
    if isinstance(ours, list):
        if len(ours) != len(theirs):
            return f"{'more' if len(theirs) > len(ours) else 'fewer'} {kind}.{differing[0]}"
        pairs = [pair for pair in zip(ours, theirs, strict=True) if _dump(pair[0]) != _dump(pair[1])]
        ours, theirs = pairs[0] if len(pairs) == 1 else (None, None)
    if isinstance(ours, ast.AST) and isinstance(theirs, ast.AST):
        return _difference(ours, theirs)
    return f"other {type(ours).__name__}" if isinstance(old, ast.Constant) else f"other {kind}.{differing[0]}"


def _shared(first: list[str], second: list[str]) -> int:
    """The length of the common start."""
    unequal = (index for index, (ours, theirs) in enumerate(zip(first, second, strict=False)) if ours != theirs)
    return next(unequal, min(len(first), len(second)))


def _checksum(text: str) -> int:
    return sum(text.encode(errors="replace").translate(None, LAYOUT))
