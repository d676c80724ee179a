"""Writes many candidates for one site into one function, with a switch to choose among them.

Compiling a long function takes far longer than running a test, and this way it is compiled once for dozens.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ..code.sites import Site, blocks_of
from ..code.source import has_long_string
from ..strategies.edit_context import Change

SWITCH = "__pforge_variant__"  # a name in `builtins`, where every module finds it


class Region(NamedTuple):
    start: int
    end: int
    indent: str | None  # None for an expression; otherwise it is whole lines


def regions_of(site: Site) -> list[Region]:
    """The spans in which a change can be one of several variants."""
    source, node, found = site.source, site.node, []
    header = getattr(node, "test", None) or getattr(node, "iter", None)
    if blocks_of(node) and header:
        found.append(Region(*source.span(header), None))
    if site.is_statement and node is not site.functions[0]:
        start, end = source.line_start(site.line), source.line_start(node.end_lineno + 1)
        indent = source.indent(site.line)
        if isinstance(node, ast.stmt) and not blocks_of(node):
            found.append(Region(start, end, indent))
        else:
            found += [Region(start, start, indent), Region(end, end, indent)]
    return [region for region in found if not has_long_string(source.text[region.start : region.end])]


def holds(region: Region, change: Change, text: str) -> bool:
    if change.start < region.start or change.end > region.end:
        return False
    if region.indent is None:
        return True
    lines = _patched(region, change, text)
    level = lines[: len(lines) - len(lines.lstrip(" \t"))]
    return level == region.indent and lines.endswith("\n") and text[region.start - 1] == "\n"


def switch(region: Region, changes: Sequence[Change], text: str) -> Change:
    """One change that has the effect of the n-th of these whenever the switch stands at n."""
    variants = [_patched(region, change, text) for change in changes]
    if region.indent is None:
        choices = "".join(f"({variant}) if {SWITCH} == {number} else\n" for number, variant in enumerate(variants))
        whole = f"({choices}({text[region.start : region.end]}))"
    else:
        variants.append(text[region.start : region.end] or f"{region.indent}pass\n")  # so every name stays bound
        keywords = ["if", *["elif"] * (len(variants) - 1)]
        openings = (f"{region.indent}{keyword} {SWITCH} == {number}:\n" for number, keyword in enumerate(keywords))
        whole = "".join(opening + _indented(variant, region.indent) for opening, variant in zip(openings, variants))
    return Change(region.start, region.end, whole, 0.0, "")


def _patched(region: Region, change: Change, text: str) -> str:
    return text[region.start : change.start] + change.text + text[change.end : region.end]


def _indented(lines: str, indent: str) -> str:
    return f"\n{lines}".replace(f"\n{indent}", f"\n{indent}{indent[-1]}")[1:]
