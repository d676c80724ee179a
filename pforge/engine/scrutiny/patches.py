"""Splits a patch into the functions and constants that it changes, and puts those into a warm session."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator
from functools import cached_property
from types import CodeType
from typing import NamedTuple

from ..code import history
from ..code.project import Project
from ..code.sites import FUNCTIONS, Site, blocks_of, sites_of
from ..code.source import Source
from ..protocol import requests
from ..strategies.edit_context import Change, joined
from ..trials.swap import FunctionSwap
from ..trials.trial_context import TrialContext

TRUTH = "__pforge_truth__"  # a name in `builtins`: it is called with each watched condition and its value


class Part(NamedTuple):
    """An outermost function, or an assignment that runs at import, without the patch and with it."""

    old: Site
    new: Site


class Patch:
    def __init__(self, project: Project, files: requests.PatchedFiles) -> None:
        unpatched = (project.source(path) if path in project.checkout.files else Source(path, b"") for path in files)
        pairs = zip(unpatched, (project.source(path, digest) for path, digest in files.items()))
        self.files: list[tuple[Source, Source]] = [(old, new) for old, new in pairs if old and new]

    @cached_property
    def parts(self) -> list[Part]:
        """Empty if the patch changes anything else, since only a new import could show what it does then."""
        found = []
        for before, after in self.files:
            old, new = _outermost(before), _outermost(after)
            if len(old) != len(new):
                return []
            found += [Part(*pair) for pair in zip(old, new) if _text(pair[0]) != _text(pair[1])]
        return found if all(map(_can_be_swapped, found)) else []

    @cached_property
    def lines(self) -> dict[str, set[int]]:
        """The changed lines of each unpatched file. For an insertion, the lines around it."""
        return {old.path: {n for hunk in history.hunks(new, old) for n in hunk.around} for old, new in self.files}


def _outermost(source: Source) -> list[Site]:
    return [site for site in sites_of(source).values() if site.functions in ([], [site.node])]


def _text(site: Site) -> list[str]:
    """Of a class or another block at module level, the header alone."""
    is_header = blocks_of(site.node) and not isinstance(site.node, FUNCTIONS)
    return [*map(site.source.segment, site.values if is_header else [site.node]), *_decorators(site)]


def _decorators(site: Site) -> list[str]:
    return list(map(site.source.segment, getattr(site.node, "decorator_list", [])))


def _can_be_swapped(part: Part) -> bool:
    old, new = part
    is_same = type(old.node) is type(new.node) and old.name == new.name and _decorators(old) == _decorators(new)
    return is_same and isinstance(old.node, (*FUNCTIONS, ast.Assign, ast.AnnAssign))


@contextlib.contextmanager
def installed(context: TrialContext, parts: list[Part], watched: bool = False) -> Iterator[set[CodeType]]:
    """Put the new side of each part in. Yields the code that is then live. Raises if a part cannot be swapped."""
    with contextlib.ExitStack() as undo:
        codes = set[CodeType]()
        for old, new in parts:
            start, end = old.source.span(old.node)
            text = _with_conditions_watched(new) if watched and new.function else new.source.segment(new.node)
            patcher = context.patcher(old if _needs_the_header(old, new) else _first_statement(old))
            undo.callback(patcher.remove)
            skip = int(isinstance(patcher, FunctionSwap))  # a swap needs a change that starts inside the function
            patcher.install(Change(start + skip, end, text[skip:], 0.0, ""))
            codes.update(patcher.live_codes() if isinstance(patcher, FunctionSwap) else ())
        yield codes


def _needs_the_header(old: Site, new: Site) -> bool:
    """Defaults are evaluated again only if they have changed."""
    return not old.function or ast.dump(old.node.args) != ast.dump(new.node.args)


def _first_statement(function: Site) -> Site:
    return next((site for site in sites_of(function.source).values() if site.parent is function), function)


def conditions_of(function: Site) -> dict[ast.expr, str]:
    """The simple conditions of a function, which have no `and`, `or` or `not`, each with its text."""
    pending, found = [], {}
    nodes = [node for statement in function.node.body for node in ast.walk(statement)] if function.function else []
    quoted = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    for node in nodes:
        if isinstance(node, (ast.If, ast.While, ast.IfExp)):
            pending.append(node.test)
        elif isinstance(node, ast.comprehension):
            pending += node.ifs
        elif isinstance(node, ast.BoolOp):
            pending += node.values[:-1]
        elif isinstance(node, ast.Compare):
            pending.append(node)
    for node in pending:
        if isinstance(node, ast.BoolOp):
            pending += node.values
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            pending.append(node.operand)
        elif not isinstance(node, ast.Constant) and node not in quoted:
            found[node] = ast.unparse(node)
    return found


def _with_conditions_watched(function: Site) -> str:
    source, (start, end) = function.source, function.source.span(function.node)
    marks: dict[int, str] = {start: "", end: ""}
    for node, text in sorted(conditions_of(function).items(), key=lambda item: -len(source.segment(item[0]))):
        first, last = source.span(node)
        marks[first] = f"{marks.get(first, '')} {TRUTH}({(function.name, text)!r}, ("
        marks[last] = f")){marks.get(last, '')}"
    return joined(source.text, [(offset, offset, mark) for offset, mark in marks.items()])[2]
