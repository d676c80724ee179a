"""Updates how a test reaches the code: names that were changed or moved, and calls whose signature has changed."""

from __future__ import annotations

import ast
import difflib
import re
from collections import Counter
from collections.abc import Iterator

from ..code import history, names
from ..code.naturalness import tokens_of
from ..code.sites import FUNCTIONS, Function, name_of
from ..code.source import Source
from ..code.standard_library import RENAMED
from ..process import forks
from ..strategies.edit_context import FilePiece
from .checks import Check, Proposal
from .upgrades.migration import planned
from .upgrades.plan import Versions

GONE = re.compile(
    r"(?:no attribute|not have the attribute|cannot import name|unexpected keyword argument|^name) '(\w+)'"
    r"|No module named '([\w.]+)'"
)
TOO_MANY = re.compile(r"(\w+)\(\) takes .*positional arguments? but \d+ .*given")
MOST_SUCCESSORS, ALIKE, LOOKUP_SECONDS = 3, 0.8, 20.0


def renames(check: Check) -> Iterator[Proposal]:
    """Only where the test itself asks for what is gone."""
    said, failure = GONE.search(check.failure.message), check.failure
    if failure.gone and failure.frames[-1][0] == check.source.path:
        pieces = planned(check.files.tests, failure, Versions(forks.now() + LOOKUP_SECONDS)).pieces()
        yield Proposal(tuple(pieces), f"use the successor of `{failure.gone}`")
    if not said or check.failure.frames[-1][0] != check.source.path:
        return
    if said[2] or "cannot import" in said[0]:
        yield from _moves(check, said[1], said[2])
    for new in _successors(check, said[1]) if said[1] else ():
        reason, lines = f"use `{new}` instead of `{said[1]}`", check.site.lines
        everywhere = [piece for source in check.files.tests for piece in _renamed(source, said[1], new)]
        here = [piece for piece in _renamed(check.source, said[1], new) if check.source.line_of(piece[1]) in lines]
        yield from (Proposal(tuple(pieces), reason) for pieces in (everywhere, here) if pieces)
    for call in check.site.find(ast.Call) if "keyword" in said[0] else ():
        for gone in (keyword for keyword in call.keywords if keyword.arg == said[1]):
            rest = ", ".join(check.source.segment(part) for part in [*call.args, *call.keywords] if part is not gone)
            yield check.replace(
                call, f"{check.source.segment(call.func)}({rest})", f"leave out `{said[1]}`, which is gone"
            )


def _successors(check: Check, old: str) -> list[str]:
    """What the recent changes have put in the name's place. Failing that, what Python suggests or is spelt alike."""
    counts: Counter[str] = Counter()
    for before, after in check.files.changes:
        for hunk in history.hunks(before, after):
            was, now = tokens_of(hunk.old), tokens_of("".join(map(after.line, hunk.lines)))
            for tag, start, end, first, last in difflib.SequenceMatcher(None, was, now, False).get_opcodes():
                pairs = zip(was[start:end], now[first:last]) if tag == "replace" else ()
                counts.update(new for gone, new in pairs if gone == old and new.isidentifier())
    defined = {name for source in check.files.sources for node in source.nodes for name in names.bound_by(node)}
    known = (defined | set(names.globals_of(check.source))) - {old}
    found = [name for name, _ in counts.most_common()] or difflib.get_close_matches(old, sorted(known), cutoff=ALIKE)
    return [RENAMED[old]] if check.failure.gone and old in RENAMED else found[:MOST_SUCCESSORS]


def _renamed(source: Source, old: str, new: str) -> Iterator[FilePiece]:
    """Attributes, keywords, imported names, and the strings that name a mock's target."""
    is_imported = any(isinstance(node, ast.alias) and node.name == old and not node.asname for node in source.nodes)
    is_bound = any(
        old in names.bound_by(node) for node in source.nodes if not isinstance(node, (ast.Attribute, ast.alias))
    )
    for node in source.nodes:
        found: list[ast.AST] = []
        if isinstance(node, ast.Call) and name_of(node.func) in ("patch", "object", "setattr", "delattr", "spy"):
            found = [part for part in node.args[:2] if isinstance(part, ast.Constant)]
        elif isinstance(node, ast.keyword) and node.arg == old:
            yield source.path, source.span(node)[0], source.span(node)[0] + len(old), new
        elif isinstance(node, ast.Attribute) and node.attr == old and source.segment(node).endswith(old):
            yield source.path, source.span(node)[1] - len(old), source.span(node)[1], new
        elif isinstance(node, ast.ImportFrom) or (isinstance(node, ast.Name) and (is_imported or not is_bound)):
            found = [node]
        for part in found:
            start, text = source.span(part)[0], source.segment(part)
            skipped = text.find(" import") + 1
            for match in re.compile(rf"\b{old}\b").finditer(text, skipped):
                yield source.path, start + match.start(), start + match.end(), new


def _moves(check: Check, name: str | None, module: str | None) -> Iterator[Proposal]:
    node, project = check.site.node, check.files.project
    wanted = {name} if name else {alias.name for alias in node.names} if isinstance(node, ast.ImportFrom) else set()
    for source in check.files.sources:
        home, body = project.module_name(source.path), source.tree.body if source.tree else []
        parts = (part for statement in body for part in [statement, *getattr(statement, "targets", [])])
        defined = {bound for part in parts if not isinstance(part, ast.ImportFrom) for bound in names.bound_by(part)}
        is_home = wanted <= defined if wanted else home.rpartition(".")[2] == (module or "").rpartition(".")[2]
        if is_home and module:
            pattern = re.compile(rf"(?<![\w.]){re.escape(module)}\b")
            found = (
                (test.path, *match.span(), home) for test in check.files.tests for match in pattern.finditer(test.text)
            )
            yield Proposal(tuple(found), f"use `{home}` instead of `{module}`")
        elif is_home and isinstance(node, ast.ImportFrom):
            moved, staying = (
                [ast.unparse(one) for one in node.names if (one.name == name) == side] for side in (True, False)
            )
            lines = [f"from {'.' * node.level}{node.module or ''} import {', '.join(staying)}"] if staying else []
            text = f"\n{check.source.indent(node.lineno)}".join([*lines, f"from {home} import {moved[0]}"])
            yield check.replace(node, text, f"import `{name}` from `{home}`")


def signatures(check: Check) -> Iterator[Proposal]:
    """Parameters that have changed places, or must now be named."""
    source, said = check.source, TOO_MANY.search(check.failure.message)
    calls = [node for node in ast.walk(check.site.function or check.site.node) if isinstance(node, ast.Call)]
    for before, after in check.files.changes:
        old, new = _functions(before), _functions(after)
        for name in sorted(old.keys() & new.keys() & {name_of(call.func) for call in calls}):
            was, now = _positional(old[name]), _positional(new[name])
            named = [parameter.arg for parameter in new[name].args.kwonlyargs]
            if (
                was == now[: len(was)]
                or not set(was) <= {*now, *named}
                or (named and not said and was[: len(now)] == now)
            ):
                continue
            pieces = []
            for call in (call for call in calls if name_of(call.func) == name and call.args):
                given = dict(zip(was, map(source.segment, call.args)))
                placed = next((index for index, parameter in enumerate(now) if parameter not in given), len(now))
                texts = [given.pop(parameter) for parameter in now[:placed]] + [f"{k}={v}" for k, v in given.items()]
                if len(texts) == len(call.args) and not any(isinstance(part, ast.Starred) for part in call.args):
                    pieces += [(source.path, *source.span(part), text) for part, text in zip(call.args, texts)]
            if pieces:
                yield Proposal(tuple(pieces), f"call `{name}` as its new signature asks", once=True)


def _functions(source: Source) -> dict[str, Function]:
    """By the name that a caller uses."""
    found: dict[str, Function] = {node.name: node for node in source.nodes if isinstance(node, FUNCTIONS)}
    for owner in (node for node in source.nodes if isinstance(node, ast.ClassDef)):
        found.update((owner.name, one) for one in owner.body if isinstance(one, FUNCTIONS) and one.name == "__init__")
    return found


def _positional(function: Function) -> list[str]:
    return [one.arg for one in [*function.args.posonlyargs, *function.args.args] if one.arg not in ("self", "cls")]
