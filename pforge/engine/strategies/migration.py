"""Moves every use of what an upgrade has taken away to its successor. A successor is taken from evidence alone."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import importlib
import re
import warnings
from collections.abc import Iterator

from ..code import names
from ..code.sites import name_of
from ..code.source import Source
from ..code.standard_library import CALLS, REMOVED_MODULES, SUCCESSORS
from . import signatures
from .edit_context import Change, EditContext, Example, Piece, joined, strategy
from .imports import import_at_top

ADVICE = re.compile(r"(?i)(?:\buse|moved to|renamed to|replaced (?:by|with)) [`'\"]+([\w.:]+)(?:\(\))?[`'\"]")
STANDARD = {name.partition(".")[0] for name in [*SUCCESSORS, *CALLS]}


@strategy(
    Example(
        "from base64 import b64decode, encodestring  #!\nx = encodestring(b'a')",
        "import b64decode, encodebytes  #!\nx = encodebytes(b'a')",
        "assert x",
    ),
    Example(
        "import time\ndef f(a):\n    return time.clock()  #!\ng = lambda: time.clock",
        "time.perf_counter()  #!\ng = lambda: time.perf_counter",
        "assert f(1)",
    ),
    prior=20.0,
)
def successor(context: EditContext) -> Iterator[Change]:
    failure = context.clues.failure
    if not (failure.gone and context.in_traceback):
        return
    keyword = next(_renamed_keyword(context), None)
    editable = [source for source in context.clues.modules().values() if source.path in context.clues.editable]
    found = {
        source.path: _keywords(source, *keyword)
        if keyword
        else Migration(source, failure.library, failure.gone).pieces()
        for source in [*editable, context.source]
        if source.tree
    }
    if here := found.pop(context.source.path):
        texts = {source.path: source.text for source in editable}
        elsewhere = tuple((path, *joined(texts[path], pieces)) for path, pieces in found.items() if pieces)
        yield context.together(here, 1.0, f"use the successor of `{failure.gone}`")._replace(elsewhere=elsewhere)


def _renamed_keyword(context: EditContext) -> Iterator[tuple[str, str, str]]:
    """The callee, the old keyword and the new: the only one with the same stem, or one that the docstring names."""
    old = context.clues.failure.gone
    for call in (call for call in context.site.find(ast.Call) if old in [keyword.arg for keyword in call.keywords]):
        free = {one.name for one in signatures.parameters(context, call) or []} - {one.arg for one in call.keywords}
        sentences = re.split(r"\.\s|\n\n", getattr(context.value(call.func), "__doc__", None) or "")
        notes = (set(names.IDENTIFIER.findall(text)) for text in sentences if re.search("renamed|instead", text))
        named = {word for words in notes if old in words for word in words & free}
        if len(fitting := named or {name for name in free if _stem(name) == _stem(old)}) == 1:
            yield name_of(call.func), old, str(fitting.pop())


def _stem(name: str) -> str:
    return re.sub(r"(ies|y|es|e|s)$", "", name.lower().replace("_", ""))


def _keywords(source: Source, callee: str, old: str, new: str) -> list[Piece]:
    return [(*span, new) for span in signatures.keyword_spans(source, callee, old)]


def _complaint(dotted: str) -> str | None:
    """What Python says on looking the name up, or None if it says nothing."""
    parts = dotted.split(".")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            found = importlib.import_module(parts[0])
            for depth, part in enumerate(parts[1:], 2):
                with contextlib.suppress(ImportError):
                    importlib.import_module(".".join(parts[:depth]))
                found = getattr(found, part)
        except Exception as error:
            return str(error)
    return None


@functools.cache
def successor_of(dotted: str) -> str:
    """From the table, or from the error's own advice. That may call the package by a nickname, such as `np`."""
    if (complaint := _complaint(dotted)) is None:
        return ""
    if dotted in SUCCESSORS:
        return SUCCESSORS[dotted]
    package, owner = dotted.partition(".")[0], dotted.rpartition(".")[0]
    for advised in ADVICE.findall(complaint)[:1]:
        path = advised.replace(":", ".")
        spellings = [path, f"{package}.{path.partition('.')[2]}"] if "." in path else [f"{owner}.{path}"]
        builtin = path if hasattr(builtins, path) else ""
        return next((name for name in spellings if _complaint(name) is None), builtin)
    return ""


class Migration:
    """The pieces that bring one file up to date with a package, or with the standard library."""

    def __init__(self, source: Source, library: str, gone: str) -> None:
        self._source, self._gone, self._packages = source, gone, {library} if library else STANDARD
        guards = (node for node in source.nodes if _is_guard(node, source))
        self._guarded = {inner for node in guards for inner in ast.walk(node)}
        imports = (node for node in source.nodes if isinstance(node, (ast.Import, ast.ImportFrom)))
        self._imports = [node for node in imports if node not in self._guarded and not getattr(node, "level", 0)]
        self._bound = {name: dotted for node in self._imports for name, dotted in _bindings(node)}
        self._wanted: dict[str, None] = {}  # the imports that the new code needs

    def pieces(self) -> list[Piece]:
        source = self._source
        found = [
            piece for node in self._imports if isinstance(node, ast.ImportFrom) for piece in self._from_import(node)
        ]
        uses = [node for node in source.nodes if isinstance(node, ast.Attribute) and node not in self._guarded]
        found += filter(None, (self._use(node) for node in uses if source.segment(node).endswith(node.attr)))
        for node in (node for node in self._imports if isinstance(node, ast.Import) and len(node.names) == 1):
            module = node.names[0].name.partition(".")[0]
            users = [use for use in source.nodes if isinstance(use, ast.Name) and use.id == module]
            is_replaced = all(any(start <= source.span(use)[0] < end for start, end, _ in found) for use in users)
            if module in REMOVED_MODULES and users and is_replaced and not node.names[0].asname:
                lines = "".join(f"{source.indent(node.lineno)}{line}\n" for line in self._wanted)
                found.append((source.line_start(node.lineno), source.line_start(node.lineno + 1), lines))
                self._wanted = {}
        return found + [self._added(line) for line in self._wanted]

    def _added(self, line: str) -> Piece:
        opening, _, name = line.rpartition(" ")
        for node in self._imports:
            if isinstance(node, ast.ImportFrom) and opening == f"from {node.module} import" and not node.col_offset:
                end = self._source.span(node)[0] + len(self._source.segment(node).rstrip("), \n"))
                if "#" not in self._source.segment(node):
                    return end, end, f", {name}"
        return import_at_top(self._source, line)[:3]

    def _successor(self, dotted: str) -> str:
        is_known = dotted.partition(".")[0] in self._packages and (dotted in SUCCESSORS or self._packages != STANDARD)
        return successor_of(dotted) if is_known else ""

    def _from_import(self, node: ast.ImportFrom) -> Iterator[Piece]:
        homes: dict[str, list[str]] = {}
        moved = {alias: self._successor(f"{node.module}.{alias.name}") for alias in node.names}
        for alias, new in moved.items():
            home, _, name = (new or f"{node.module}.{alias.name}").rpartition(".")
            is_exported = f"'{alias.name}'" in self._source.text or f'"{alias.name}"' in self._source.text
            kept = alias.asname or (alias.name if is_exported or name in names.globals_of(self._source) else name)
            homes.setdefault(home, []).append(name if kept == name else f"{name} as {kept}")
            uses = (use for use in self._source.nodes if isinstance(use, ast.Name) and use.id == alias.name)
            if kept == name != alias.name:
                yield from ((*self._source.span(use), name) for use in uses)
        if any(moved.values()):
            lines = (f"from {home} import {', '.join(taken)}" for home, taken in homes.items())
            yield *self._source.span(node), f"\n{self._source.indent(node.lineno)}".join(lines)

    def _use(self, node: ast.Attribute) -> Piece | None:
        source, (root, _, rest) = self._source, ast.unparse(node).partition(".")
        dotted = f"{self._bound.get(root, '')}.{rest}"
        call = (
            next((one for one in source.nodes if getattr(one, "func", None) is node), None) if dotted in CALLS else None
        )
        if isinstance(call, ast.Call) and not call.keywords and self._gone in (dotted, node.attr, dotted.split(".")[0]):
            template, needed = CALLS[dotted]
            arguments = ", ".join(map(source.segment, call.args))
            return *source.span(call), template.format(
                self._spelt(needed), owner=source.segment(node.value), arguments=arguments
            )
        is_first = re.fullmatch(r"[\w.]+", dotted) and not self._successor(dotted.rpartition(".")[0])
        new = self._successor(dotted) if is_first else ""
        return (*source.span(node), self._spelt(new)) if new else None

    def _spelt(self, dotted: str) -> str:
        """How the file can name something, with an import if need be."""
        module, _, name = dotted.rpartition(".")
        for local, known in self._bound.items():
            if known in (dotted, module):
                return local if known == dotted else f"{local}.{name}"
        if any(isinstance(node, ast.ImportFrom) and node.module == module for node in self._imports):
            self._wanted[f"from {module} import {name}"] = None
            return name
        self._wanted.update({f"import {module}": None} if module else {})
        return dotted


def _bindings(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, f"{node.module}.{alias.name}"
        else:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, alias.name if alias.asname else top


def _is_guard(node: ast.AST, source: Source) -> bool:
    """Code that allows for several versions already."""
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        return bool(re.search("ImportError|ModuleNotFoundError|AttributeError", caught))
    return isinstance(node, (ast.If, ast.IfExp)) and bool(
        re.search(r"(?i)version|hasattr|\bPY[23]", source.segment(node.test))
    )
