"""Puts a candidate into live functions by compiling one function's text and replacing `__code__`."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import gc
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from types import CodeType, FunctionType
from typing import Any

from ..code.sites import Site, first_line
from ..config import project_path
from ..strategies.edit_context import Change
from . import variants

GROUP = 64
Address = tuple[tuple[str, int], ...]  # a code object's name and ordinal, after those of the ones around it


class NeedsCold(Exception):
    """Only a new import of the patched file can show what this change does."""


class LiveFunctions:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str, int], dict[int, FunctionType]] = defaultdict(dict)

    def refresh(self) -> None:
        """Add the functions made since the last time. The frozen ones are not visited again."""
        for thing in gc.get_objects():
            if type(thing) is FunctionType and (path := project_path(thing.__code__.co_filename)):
                self._found[path, thing.__code__.co_name, thing.__code__.co_firstlineno][id(thing)] = thing

    def like(self, path: str, code: CodeType, line: int) -> list[FunctionType]:
        found = self._found.get((path, code.co_name, line), {}).values()
        return [function for function in found if _shape(function.__code__) == _shape(code)]


class FunctionSwap:
    """Swaps the function around one site. Closures that already exist get their part of the new code too."""

    def __init__(self, site: Site, live: LiveFunctions, filename: str) -> None:
        source, self._outer = site.source, site.functions[0]
        self._site, self._filename = site, filename
        self._groups: dict[object, tuple[variants.Region, list[Change]]] = {}
        self._compiled: dict[object, tuple[dict[Address, CodeType], int]] = {}
        self._start = source.line_start(self._outer.lineno)
        self._text = source.text[self._start : source.line_start((self._outer.end_lineno or 0) + 1)]
        around = site.around[: site.around.index(self._outer)] if self._outer in site.around else site.around
        classes = [node.name for node in around if isinstance(node, ast.ClassDef)]
        self._owner = classes[-1] if classes else ""
        self._header = f"class {self._owner}:\n" if classes else "if 1:\n" if around else ""
        futures = (node for node in source.tree.body if isinstance(node, ast.ImportFrom)) if source.tree else ()
        lazy = any(node.module == "__future__" and "annotations" in ast.unparse(node) for node in futures)
        self._flags = __future__.annotations.compiler_flag if lazy else 0
        self._body = source.span(self._outer.body[0])[0] - self._start
        self._defaults = site.node is self._outer
        self.codes = self._compile(self._text, "\n" * (self._outer.lineno - 1 - bool(self._header)))
        self._targets: list[tuple[Address, FunctionType, tuple[Any, ...]]] = []
        for address, code in self.codes.items():
            if _is_anonymous(address) and code.co_name != "<lambda>":  # a traceback may hold one; it never runs again
                continue
            lines = {code.co_firstlineno, first_line(self._outer)} if len(address) == 1 else {code.co_firstlineno}
            for function in chain.from_iterable(live.like(source.path, code, line) for line in lines):
                original = function.__code__, function.__defaults__, function.__kwdefaults__
                self._targets.append((address, function, original))

    def expect(self, changes: Sequence[Change]) -> None:
        """Say which changes are coming, so that they can be compiled together."""
        self._compiled.clear()
        text, waiting = self._site.source.text, defaultdict(list)
        # Variants would shift the ordinals by which a live lambda is found.
        if any(_is_anonymous(address) for address, _, _ in self._targets) and self._site.find(ast.Lambda):
            return
        regions = variants.regions_of(self._site)
        for change in changes:
            if region := next((region for region in regions if variants.holds(region, change, text)), None):
                waiting[region].append(change)
        for region, found in waiting.items():
            for first in range(0, len(found), GROUP):
                group = found[first : first + GROUP]
                self._groups.update((change[:3], (region, group)) for change in group)

    def install(self, change: Change) -> None:
        """Raises NeedsCold, or whatever compiling the change or evaluating its defaults raises."""
        if change[:3] in self._groups:
            self._compile_together(*self._groups[change[:3]])
        if compiled := self._compiled.pop(change[:3], None):
            setattr(builtins, variants.SWITCH, compiled[1])
            self._put(compiled[0], "")
        elif self._defaults and change.end <= self._start + self._body and "\n" not in change.text:  # the header alone
            text = self._patched(change)
            self._put({}, text[: self._body + len(text) - len(self._text)] + "pass")
        else:
            text = self._patched(change)
            self._put(self._compile(text), text)

    def install_group(self, change: Change) -> list[object]:
        """Install the whole group that the change was compiled with, and list its changes in the switch's order."""
        if change[:3] in self._groups:
            self._compile_together(*self._groups[change[:3]])
        if not (compiled := self._compiled.get(change[:3])):
            return []
        self._put(compiled[0], "")
        return [key for key, (codes, _) in self._compiled.items() if codes is compiled[0]]

    def _compile_together(self, region: variants.Region, group: list[Change]) -> None:
        """A group that will not compile, or in which one variant changes the scope for all, is tried in halves."""
        for change in group:
            self._groups.pop(change[:3], None)
        if len(group) < 2:
            return
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            codes = self._compile(self._patched(variants.switch(region, group, self._site.source.text)))
            named = {address: code for address, code in codes.items() if not _is_anonymous(address)}
            scopes = {address: _scope(code) for address, code in self.codes.items()}
            if all(_scope(code) == scopes.get(address) for address, code in named.items()):
                self._compiled.update((change[:3], (named, number)) for number, change in enumerate(group))
                return
        self._compile_together(region, group[: len(group) // 2])
        self._compile_together(region, group[len(group) // 2 :])

    def _patched(self, change: Change) -> str:
        start, end = change.start - self._start, change.end - self._start
        if start <= 0 or end > len(self._text):
            raise NeedsCold
        return self._text[:start] + change.text + self._text[end:]

    def install_unchanged(self) -> None:
        self._put(self.codes, self._text)

    def live_codes(self) -> list[CodeType]:
        """The code that the functions have now, and that of the functions inside them."""
        return [code for _, function, _ in self._targets for _, code in _addressed(function.__code__, ())]

    def remove(self) -> None:
        for _, function, before in self._targets:
            function.__code__, function.__defaults__, function.__kwdefaults__ = before

    def _put(self, codes: dict[Address, CodeType], text: str) -> None:
        for address, function, _ in self._targets:
            code = codes.get(address, function.__code__)
            if code.co_freevars != function.__code__.co_freevars:
                raise NeedsCold
            function.__code__ = code
            if self._defaults and len(address) == 1:
                model = self._define(text, function.__globals__)
                function.__defaults__, function.__kwdefaults__ = model.__defaults__, model.__kwdefaults__

    def _define(self, text: str, module: dict[str, Any]) -> Any:
        names: dict[str, Any] = {}
        code = compile(self._header + text, self._filename, "exec", __future__.annotations.compiler_flag, True)
        exec(code, module, names)
        members = vars(names[self._owner]) if self._owner else names
        found = next(member for name, member in members.items() if name.endswith(self._outer.name))
        return getattr(found, "__func__", found)

    def _compile(self, text: str, padding: str = "") -> dict[Address, CodeType]:
        module = compile(padding + self._header + text, self._filename, "exec", self._flags, True)
        pending = [module]
        for code in pending:
            for inner in _inner(code):
                if inner.co_name == self._outer.name and (code is not module or not self._owner):
                    return dict(_addressed(inner, ((inner.co_name, 0),)))
                pending.append(inner)
        raise NeedsCold


def _is_anonymous(address: Address) -> bool:
    """A lambda or a comprehension."""
    return address[-1][0].startswith("<")


def _shape(code: CodeType) -> object:
    return code.co_names, code.co_varnames, code.co_freevars


def _scope(code: CodeType) -> object:
    """Which names are local, which come from outside, and whether it is a generator."""
    return {*code.co_varnames, *code.co_cellvars}, code.co_freevars, code.co_flags & ~inspect.CO_NOFREE


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def _addressed(code: CodeType, address: Address) -> Iterator[tuple[Address, CodeType]]:
    yield address, code
    seen: dict[str, int] = defaultdict(int)
    for inner in _inner(code):
        yield from _addressed(inner, (*address, (inner.co_name, seen[inner.co_name])))
        seen[inner.co_name] += 1
