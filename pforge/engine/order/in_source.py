"""Proposes how the source can stop sharing what it was not meant to share."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from ..code.live import Live
from ..code.project import Project
from ..code.sites import FUNCTIONS, Site, first_line, is_inert, name_of, sites_of
from ..code.source import Source, has_long_string
from ..protocol.outcomes import Leak
from ..strategies.edit_context import Clues, EditContext
from ..strategies.imports import qualified
from ..strategies.state import shared_default
from .in_tests import CleanUp, site_on

CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.Call)


def proposals(project: Project, leak: Leak, editable: Sequence[str]) -> Iterator[CleanUp]:
    frames = ((project.source(path), line) for path, line in leak.frames)
    sites = [site for source, line in frames if source and (site := site_on(source, line))]
    for site in (site for site in reversed(sites) if site.source.path in editable):
        yield from _restore_in_finally(site, leak)
    paths = [path for path in editable if f".{leak.module}".endswith(f".{project.module_name(path)}")]
    home = project.source(paths[0]) if paths else None
    if leak.kind == "default" and home:
        for site in (site for site in sites_of(home).values() if site.name == leak.code):
            for change in shared_default(EditContext(site, Live(), Clues())):
                yield CleanUp(home, [change[:3]], change.reason)
    if leak.kind == "contents" and home and sites:
        steps = re.findall(r"\.(\w+)|\[", leak.code.removeprefix(leak.module))
        sources = list(filter(None, map(project.source, editable)))
        if len(steps) == 2 and all(steps):
            yield from _own_attribute(home, steps[0], steps[1], [*sources, sites[-1].source])
        if steps[0] not in sites[-1].reads:  # it is changed under another name, so perhaps unknowingly
            nearby = dict.fromkeys([*(site.source for site in reversed(sites) if site.source in sources), home])
            yield from (one for source in nearby for one in _copies(source, steps[0], is_nested=len(steps) > 1))


def _restore_in_finally(site: Site, leak: Leak) -> Iterator[CleanUp]:
    """A later statement puts the state back, but an exception or an early exit skips it."""

    def acts_on(node: ast.AST) -> str:
        if isinstance(node, ast.Assign):
            return ast.unparse(node.targets[0])
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(call, ast.Call):  # `stack.append` is undone by `stack.pop`
            return re.sub(r"\.(append|add|insert|pop|remove|discard)$", "", ast.unparse(call.func))
        return ""

    source, later = site.source, site.block[site.block.index(site.node) + 1 :]
    undoing = [node for node in later[1:] if acts_on(node) and acts_on(node) == acts_on(site.node)]
    if not (site.function and undoing):
        return
    start, middle = source.line_start(site.node.end_lineno + 1), source.line_start(undoing[-1].lineno)
    end, indent = source.line_start(undoing[-1].end_lineno + 1), source.indent(site.line)
    if not has_long_string(source.text[start:end]):
        unit = "\t" if "\t" in indent else "    "
        guarded, last = (re.sub(r"(?m)^(?=.*\S)", unit, source.text[a:b]) for a, b in ((start, middle), (middle, end)))
        text = f"{indent}try:\n{guarded}{indent}finally:\n{last}"
        yield CleanUp(source, [(start, end, text)], f"put back {leak.name} in a `finally`")


def _own_attribute(source: Source, owner: str, name: str, users: Sequence[Source]) -> Iterator[CleanUp]:
    """A container in a class's body that is only ever reached through instances."""
    if any(re.search(rf"\b({owner}|cls|__class__|type\(self\))\.{name}\b", user.text) for user in users):
        return
    for site in sites_of(source).values():
        node, kind = site.node, site.around[-1] if site.around else None
        is_it = isinstance(kind, ast.ClassDef) and kind.name == owner and site.writes == {name}
        if not (is_it and kind and isinstance(getattr(node, "value", None), CONTAINERS)):
            continue
        if "ClassVar" in source.segment(node) or node.lineno != node.end_lineno:
            continue
        start, end = source.line_start(node.lineno), source.line_start(node.lineno + 1)
        indent, statement = source.indent(node.lineno), source.line(node.lineno).lstrip()
        inner = indent + indent[len(source.indent(kind.lineno)) :]
        methods = [member for member in kind.body if isinstance(member, FUNCTIONS)]
        reason = f"give each `{owner}` its own `{name}`"
        if initializer := next((method for method in methods if method.name == "__init__"), None):
            first = next((member for member in initializer.body if not is_inert(member)), None)
            if first and first.lineno > initializer.lineno and initializer.args.args:
                offset = source.line_start(first_line(first))
                if node is kind.body[0] and not source.line(node.lineno + 1).strip():
                    end = source.line_start(node.lineno + 2)
                line = f"{inner}{initializer.args.args[0].arg}.{statement}"
                yield CleanUp(source, [(start, end, ""), (offset, offset, line)], reason)
        elif not (kind.bases or kind.decorator_list):  # a new `__init__` would hide one that is inherited or generated
            gap = "" if node is kind.body[0] or not source.line(node.lineno - 1).strip() else "\n"
            yield CleanUp(source, [(start, end, f"{gap}{indent}def __init__(self):\n{inner}self.{statement}")], reason)


def _copies(source: Source, name: str, is_nested: bool) -> Iterator[CleanUp]:
    """A function assigns or returns a module's container, and so hands out the original."""
    for site in sites_of(source).values():
        if not (site.function and isinstance(site.node, (ast.Assign, ast.AnnAssign, ast.Return))):
            continue
        for node in (node for node in site.values if name_of(node) == name):
            if site.parents[node] is site.node or isinstance(site.parents[node], (ast.BoolOp, ast.IfExp)):
                deepcopy, imports = qualified(source, "copy", "deepcopy") if is_nested else ("", [])
                text = f"{deepcopy}({source.segment(node)})" if is_nested else f"{source.segment(node)}.copy()"
                yield CleanUp(source, [*imports, (*source.span(node), text)], f"work on a copy of `{name}`")
