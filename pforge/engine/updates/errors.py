"""Updates the exception that a test expects. Only one that the source raises on purpose is ever expected."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator

from ..code import names
from ..code.sites import name_of
from ..strategies.imports import import_at_top
from . import literals, origins
from .checks import Check, Proposal, expecting, is_steady, site_on

EXPECTERS = re.compile(r"raises|assertRaises(Regexp?)?")
SPECIAL = re.compile(r"([.^$*+?{}\[\]\\|()])")


def exceptions(check: Check) -> Iterator[Proposal]:
    calls = (call for site in check.around() for call in site.find(ast.Call))
    call = next((call for call in calls if EXPECTERS.fullmatch(name_of(call.func)) and call.args), None)
    if call and _is_deliberate(check):
        yield from _naming(check, call.args[0], check.source.segment(call.args[0]), "{}")
    elif call and check.failure.rejected:
        yield from _pattern(check, call, check.failure.rejected)
    elif call and re.search("DID NOT RAISE|not raised", check.failure.message):
        yield from _result(check, call)
    elif not call and _is_deliberate(check):
        yield from _refusal(check)


def _is_deliberate(check: Check) -> bool:
    path, line = check.failure.frames[-1]
    site = next((site_on(source, line) for source in check.files.sources if source.path == path), None)
    return bool(site and isinstance(site.node, ast.Raise) and check.failure.kind in site.reads)


def _naming(check: Check, node: ast.AST, old: str, template: str) -> Iterator[Proposal]:
    """Put the template, filled with the raised class, in the node's place. The class is imported if need be."""
    kind, source = check.failure.kind, check.source
    reason = expecting(kind, old) if old else f"expect a `{kind}`"
    if hasattr(builtins, kind) or kind in names.globals_of(source) or "import *" in source.text:
        yield check.replace(node, template.replace("{}", kind, 1), reason)
    if isinstance(node, ast.Attribute):
        yield check.replace(node, f"{source.segment(node.value)}.{kind}", reason)
    for home in check.files.sources:
        if any(isinstance(one, ast.ClassDef) and one.name == kind for one in home.nodes):
            added = import_at_top(source, f"from {check.files.project.module_name(home.path)} import {kind}")
            proposal = check.replace(node, template.replace("{}", kind, 1), reason)
            yield proposal._replace(pieces=(*proposal.pieces, (source.path, *added[:3])))


def _pattern(check: Check, call: ast.Call, message: str) -> Iterator[Proposal]:
    given = [keyword.value for keyword in call.keywords if keyword.arg == "match"] or call.args[1:2]
    is_escaped = bool(given) and isinstance(given[0], ast.Call) and name_of(given[0].func) == "escape"
    for place, known in origins.of(check, given[0].args[0] if is_escaped else given[0]) if given else ():  # type: ignore[attr-defined]
        for old in (value for value in literals.value_of(known) if isinstance(value, str)):
            start, end = "^" * old.startswith("^"), "$" * old.endswith("$")
            plain = re.sub(r"\\(\W)", r"\1", old.removeprefix(start).removesuffix(end))
            part = message if start or end else literals.counterpart(plain, message)
            part = part if 2 * len(part) >= len(plain) else message
            new = part if is_escaped else start + SPECIAL.sub(r"\\\1", part) + end
            if part and is_steady(part, old):
                yield check.replace(place, literals.restyled(check.source, known, new), expecting(repr(new), repr(old)))


def _result(check: Check, call: ast.Call) -> Iterator[Proposal]:
    """What was refused now has a result."""
    node, text = check.site.node, check.source.segment
    if isinstance(node, ast.With) and len(node.items) == len(node.body) == 1 and isinstance(node.body[0], ast.Expr):
        subject = text(node.body[0].value)
    elif isinstance(node, ast.Expr) and name_of(call.func) in ("raises", "assertRaises") and call.args[1:]:
        subject = f"{text(call.args[1])}({', '.join(map(text, [*call.args[2:], *call.keywords]))})"
    else:
        return
    for value in literals.read(shown := check.ask(subject)) if not _has_parameters(check) else ():
        if is_steady(shown):
            operator = "is" if isinstance(value, (bool, type(None))) else "=="
            new = f"assert {subject} {operator} {literals.fresh(value, subject)}"
            yield check.replace(node, new, expecting(shown, text(call.args[0])), shown)


def _refusal(check: Check) -> Iterator[Proposal]:
    """What had a result is now refused. The call must be in the check itself, or the test would lose its subject."""
    operands, source, message = origins.operands_of(check.site.node), check.source, check.failure.message
    subjects = [operand for operand in operands if not literals.value_of(operand)]
    if len(subjects) != 1 or _has_parameters(check) or not is_steady(message):
        return
    pattern = literals.fresh(SPECIAL.sub(r"\\\1", message), source.segment(check.site.node))
    body = f"\n{source.indent(check.site.line)}    {source.segment(subjects[0])}"
    is_unittest = not isinstance(check.site.node, ast.Assert) and "self." in source.line(check.site.line)
    header = (
        f"with self.assertRaisesRegex({{}}, {pattern}):"
        if is_unittest
        else f"with pytest.raises({{}}, match={pattern}):"
    )
    missing = [] if is_unittest or "pytest" in names.globals_of(source) else [import_at_top(source, "import pytest")]
    for proposal in _naming(check, check.site.node, "", header + body):
        yield proposal._replace(pieces=(*proposal.pieces, *((source.path, *added[:3]) for added in missing)))


def _has_parameters(check: Check) -> bool:
    """Then the statement serves other cases too."""
    return check.test.id.endswith("]") or any(isinstance(site.node, (ast.For, ast.While)) for site in check.around())
