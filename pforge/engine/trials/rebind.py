"""Puts a candidate for a module's or a class's constant into a live session, by running its assignment again."""

from __future__ import annotations

import abc
import ast
import sys
from collections.abc import Iterator, Sequence
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ..code.sites import Site, sites_of
from ..config import project_path
from ..strategies.edit_context import Change
from .swap import NeedsCold

SHARED_BY_CHANCE = (int, float, str, bytes, bool, type(None), tuple)


class Member(NamedTuple):
    """An assignment in a class's body that reads a constant of its module."""

    owner: Any
    code: CodeType
    before: dict[str, Any]


def loaded_modules() -> dict[str, ModuleType]:
    """The project's modules that have been imported, by path."""
    modules = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
    files = ((project_path(vars(module).get("__file__") or "<none>"), module) for module in modules)
    return {path: module for path, module in files if path}


class Rebinding:
    """Rebinds one site's constant, the constants that are derived from it, and every imported copy."""

    def __init__(self, site: Site, modules: dict[str, ModuleType]) -> None:
        self._module = modules.get(site.source.path)
        self._owner: Any = self._module
        for node in site.around:
            if isinstance(node, ast.ClassDef):
                self._owner = getattr(self._owner, node.name, None)
        if not (_is_ordinary(self._owner) and _assigned(site) and _assigned(site) <= vars(self._owner).keys()):
            raise NeedsCold
        self._start, self._end = site.source.span(site.node)
        self._text, self._targets, self._names = site.source.segment(site.node), _assigned(site), _assigned(site)
        derived = []
        for later in sites_of(site.source).values():
            if later.block is site.block and later.line > site.line and later.reads & self._names and _assigned(later):
                derived.append(site.source.segment(later.node))
                self._names |= _assigned(later)
        self._derived = compile("\n".join(derived), "<derived>", "exec")
        self._before = {name: vars(self._owner)[name] for name in self._names if name in vars(self._owner)}
        self._holders = [(self._owner, name, name) for name in self._before]
        for module in modules.values() if self._owner is self._module else []:
            for alias, value in list(vars(module).items()):
                for name, old in self._before.items():
                    if value is old and (alias == name or not isinstance(old, SHARED_BY_CHANCE)):
                        self._holders.append((module, alias, name))
        self._members = list(self._members_that_read(site)) if self._owner is self._module else []

    def _members_that_read(self, site: Site) -> Iterator[Member]:
        for later in sites_of(site.source).values():
            is_member = len(later.around) == 1 and isinstance(later.around[0], ast.ClassDef)
            if is_member and later.line > site.line and later.reads & self._names and _assigned(later):
                owner = getattr(self._module, getattr(later.around[0], "name", ""), None)
                if _is_ordinary(owner) and _assigned(later) <= vars(owner).keys():
                    code = compile(site.source.segment(later.node), "<derived>", "exec")
                    yield Member(owner, code, {name: vars(owner)[name] for name in _assigned(later)})

    def expect(self, changes: Sequence[Change]) -> None:
        """One statement is quick to compile by itself."""

    def install(self, change: Change) -> None:
        if change.start < self._start or change.end > self._end:
            raise NeedsCold
        self._run(self._text[: change.start - self._start] + change.text + self._text[change.end - self._start :])

    def bind_useless_value(self) -> None:
        """If a test does not notice this, it read the constant at import, and rebinding cannot reach it."""
        self._run(" = ".join([*sorted(self._targets), "object()"]))

    def remove(self) -> None:
        self._bind(self._before)
        for owner, _, before in self._members:
            _set_all(owner, before)

    def _run(self, statement: str) -> None:
        names = {**vars(self._module), **vars(self._owner)}
        exec(compile(statement, "<constant>", "exec", dont_inherit=True), names)
        exec(self._derived, names)
        self._bind(names)
        for owner, code, before in self._members:
            scope = {**names, **{name: value for name, value in vars(owner).items() if name not in before}}
            exec(code, scope)
            _set_all(owner, {name: scope[name] for name in before})

    def _bind(self, values: dict[str, Any]) -> None:
        for holder, alias, name in self._holders:
            setattr(holder, alias, values[name])


def _set_all(owner: object, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(owner, name, value)


def _is_ordinary(owner: object) -> bool:
    """Not an Enum, a dataclass or the like, which make something else of their attributes."""
    return type(owner) in (ModuleType, type, abc.ABCMeta) and not hasattr(owner, "__dataclass_fields__")


def _assigned(site: Site) -> set[str]:
    """The names that a plain assignment binds; none for any other statement."""
    if not isinstance(site.node, (ast.Assign, ast.AnnAssign)) or site.node.value is None:
        return set()
    targets = site.node.targets if isinstance(site.node, ast.Assign) else [site.node.target]
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    return {part.id for part in parts} if all(isinstance(part, ast.Name) for part in parts) else set()
