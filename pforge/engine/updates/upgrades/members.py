"""Follows a method or a property that a library's class no longer has. Its uses are known by the name alone."""

from __future__ import annotations

import ast
import re

from ...code import names
from ...suite.upgrades import MEMBER
from . import earlier, successors
from .plan import Plan


def follow(plan: Plan) -> None:
    """If the project has a name like it of its own, only the failing line changes."""
    message = plan.failure.message
    if not ((said := MEMBER.match(message)) and (owner := plan.class_named(said[1]))):
        return
    old, dotted = said[2], f"{owner}.{said[2]}"
    past = plan.in_previous(lambda: earlier.examine(dotted, message))
    plan.has_met_it |= bool(past)
    found = plan.installed(lambda: successors.candidates(dotted, message, past, plan.release, [])) or []
    if not (new := plan.best({old: [one for one in found if one.dotted.rpartition(".")[0] == owner]}).get(old)):
        return
    sources = [source for source in plan.sources if re.search(rf"\b{old}\b", source.text)]
    has_a_namesake = any(old in names.bound_by(node) for source in sources for node in source.nodes)
    for source in sources:
        for node in (node for node in source.nodes if isinstance(node, ast.Attribute) and node.attr == old):
            lines, end = range(node.lineno, (node.end_lineno or 0) + 1), source.span(node)[1]
            has_failed = any((source.path, line) in plan.failure.frames for line in lines)
            if source.segment(node).endswith(old) and (has_failed or not has_a_namesake):
                plan.renamed.append((source.path, end - len(old), end, new.path.rpartition(".")[2]))
                plan.note(source, node.lineno, dotted, new)
            if not has_failed:
                plan.doubts.append(
                    f"Nothing shows whether `{old}` at {source.path}:{node.lineno} is that of `{owner}`."
                )
