"""Picks the parts of a file that a reader needs beside a statement. It follows scopes, and never a bare name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .names import bound_by, locals_of, reads_in
from .sites import DEFINITIONS, FUNCTIONS, Site, first_line, is_inert, sites_of
from .source import Source

LONG_FUNCTION, AROUND, LONG_VALUE, LONG_SIGNATURE = 200, 40, 15, 90
IMPORTS = (ast.Import, ast.ImportFrom)


class Span(NamedTuple):
    path: str
    first: int
    last: int
    label: str = ""  # for a definition, how an outline names it


def span_of(source: Source, node: Any) -> Span:
    """With its decorators, and the comment right above it unless that opens the file."""
    first = top = first_line(node)
    while source.line(top - 1).lstrip().startswith("#"):
        top -= 1
    return Span(source.path, top if top > 1 else first, node.end_lineno, _label(node))


def _label(node: ast.AST) -> str:
    if isinstance(node, FUNCTIONS):
        bare = ast.unparse(node.args)
        return f"{node.name}({bare if len(bare) <= LONG_SIGNATURE else '...'})"
    return f"class {node.name}" if isinstance(node, ast.ClassDef) else ""


def site_around(source: Source, line: int) -> Site | None:
    """The outermost function that holds a line, or else the innermost statement."""
    holding = [site for site in sites_of(source).values() if first_line(site.node) <= line <= site.node.end_lineno]
    return next((site for site in holding if site.function), holding[-1] if holding else None)


def around(source: Source, line: int) -> list[Span]:
    """The whole function at a line, under its class's header. Of a very long one, its start and the lines nearby."""
    window = Span(source.path, max(line - AROUND, 1), line + AROUND)
    if not (site := site_around(source, line)):
        return [] if source.tree else [window]
    whole = span_of(source, site.node)
    if whole.last - whole.first > LONG_FUNCTION or isinstance(site.node, ast.ClassDef):
        window = window._replace(first=max(window.first, whole.first), last=min(window.last, whole.last))
        return [window, _header(source, site.node), *(_header(source, node) for node in site.around)]
    return [whole, *(_header(source, node) for node in site.around)]


def _header(source: Source, node: Any) -> Span:
    body = getattr(node, "body", None)
    return Span(source.path, first_line(node), max(node.lineno, first_line(body[0]) - 1) if body else node.lineno)


def _in_scope(source: Source, scope: ast.AST | None) -> Iterator[Site]:
    """The statements of a class, or with None those of the module."""
    for site in sites_of(source).values():
        if next((node for node in reversed(site.around) if isinstance(node, DEFINITIONS)), None) is scope:
            yield site


def _names_bound(site: Site) -> set[str]:
    return {name for node in [site.node, *site.find(ast.Name)] for name in bound_by(node)}


def bindings(source: Source, names: Iterable[str], scope: ast.AST | None = None) -> list[Site]:
    wanted = set(names)
    return [site for site in _in_scope(source, scope) if wanted & _names_bound(site)]


def class_of(site: Site) -> ast.ClassDef | None:
    return next((node for node in reversed(site.around) if isinstance(node, ast.ClassDef)), None)


def members(site: Site, names: Iterable[str]) -> list[Site]:
    """What these names mean on the site's class, or on its bases in the same file."""
    found: list[Site] = []
    wanted, owners = set(names), list(filter(None, [class_of(site)]))
    for owner in owners:
        found += bindings(site.source, wanted, owner)
        wanted.difference_update(*map(_names_bound, found))
        bases = (base.node for base in bindings(site.source, reads_in(ast.Tuple(owner.bases, ast.Load()))))
        owners += [base for base in bases if isinstance(base, ast.ClassDef) and base not in owners]
    return found


def used_by(site: Site) -> list[Site]:
    """The imports, constants and definitions of its own file that a statement reads, directly or through `self`."""
    own = locals_of(site.node) if isinstance(site.node, FUNCTIONS) else ()
    attributes = (node for node in ast.walk(site.node) if isinstance(node, ast.Attribute))
    on_self = {node.attr for node in attributes if getattr(node.value, "id", "") in ("self", "cls")}
    found = [*bindings(site.source, reads_in(site.node).difference(own)), *members(site, on_self)]
    return [used for used in found if used is not site]


def briefly(site: Site, most: int = LONG_VALUE) -> Span:
    whole = span_of(site.source, site.node)
    return whole if whole.last - whole.first < most else Span(whole.path, whole.first, whole.first + most - 1)


def imports_of(source: Source) -> list[Span]:
    return [briefly(site) for site in _in_scope(source, None) if isinstance(site.node, IMPORTS)]


def outline(source: Source, scope: ast.AST | None) -> list[Span]:
    return [span_of(source, site.node) for site in _in_scope(source, scope) if isinstance(site.node, DEFINITIONS)]


def code_of(source: Source) -> list[Span]:
    """All of a file but its opening comment, its docstring and its list of exports."""
    statements = (node for node in (source.tree.body if source.tree else ()) if not is_inert(node))
    return [span_of(source, node) for node in statements if not source.line(node.lineno).startswith("__all__")]


def unused_helpers(site: Site, texts: Iterable[str]) -> list[Site]:
    """The functions and constants beside a site that nothing in `texts` names. A bug often leaves one behind."""
    source, lonely = site.source, {}
    for other in (other for scope in dict.fromkeys([None, class_of(site)]) for other in _in_scope(source, scope)):
        is_helper = isinstance(other.node, (*FUNCTIONS, ast.Assign)) and not getattr(other.node, "decorator_list", ())
        for name in _names_bound(other) if is_helper else ():
            is_eligible = not name.endswith("__") and (name.startswith("_") or not class_of(other))
            if is_eligible and len(re.findall(rf"\b{name}\b", source.text)) == 1:
                lonely[name] = other
    for text in texts:
        lonely = {name: other for name, other in lonely.items() if text is source.text or name not in text}
    return sorted(lonely.values(), key=lambda other: abs(other.line - site.line))
