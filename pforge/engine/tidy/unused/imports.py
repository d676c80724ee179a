"""Marks the imports that are needed, or may be, though their module never uses the name."""

from __future__ import annotations

import ast
from collections import defaultdict
from fnmatch import fnmatchcase

from . import conventions
from .definitions import has_effects
from .extent import alias_spans, remarks_on, stands_alone
from .layout import Layout, is_script, reachable, source_of
from .lineage import Lineage
from .units import DEFINITIONS, Module, Unit, full, is_typing_block, lists_names, statements_at_import


class Imports:
    def __init__(self, layout: Layout, lineage: Lineage, excused: list[str]) -> None:
        """`excused` has globs of the files whose unused imports the project's linter is told to allow."""
        self._layout, self._excused = layout, excused
        self._acting = {module for module in layout.modules if has_effects(module, layout, lineage)}
        self._eager = {module: _eager_imports(module, layout) for module in layout.modules}
        self._loaded: set[Module] = set()  # whatever becomes of the unused imports of the module being judged
        self._named = {module: {key for unit in module.units for key in unit.uses} for module in layout.modules}
        self._attributes = {key[2] for keys in self._named.values() for key in keys if key[0] == "member"}
        self._in_use: dict[str, set[Module]] = defaultdict(set)  # who takes a name from a module, and uses it
        for module in layout.modules:
            for unit in module.bindings:
                if unit.kind == "import" and self._is_named(unit):
                    self._in_use[_source(unit)].add(module)

    def follow_stars(self) -> None:
        """`from x import *` takes every public name, unless `__all__` says which."""
        stars = [
            (module, source)
            for module in self._layout.modules
            for node in module.source.nodes
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
            for source in self._layout.resolve(source_of(node), module)
        ]
        wanted = {key[-1] for module, _ in stars for key in self._named[module] if key[0] == "name"} | self._attributes
        for source in {source for _, source in stars if not lists_names(source)}:
            for unit in source.bindings:
                is_plain = unit.kind == "import" and self._layout.is_standard(_source(unit), source)
                unit.needed |= unit.is_public and (not is_plain or unit.name in wanted)

    def judge(self, module: Module) -> None:
        """Marks a module's imports. Its definitions must have been judged first."""
        units = [unit for unit in module.units if unit.kind == "import"]
        is_silenced = bool(conventions.SILENCED_FILE.search(module.source.text))
        firm = {key for unit in module.units if _is_firm(unit) for key in unit.uses}
        staying = [unit for unit in units if ("name", module.path, unit.name) in firm and not self._is_for_types(unit)]
        sources = [loaded for unit in staying for loaded in self._layout.loaded_by(unit.node, unit.alias, module)]
        self._loaded = self._closure([*sources, *self._layout.around(module)], without=module)
        for unit in units:
            unit.needed |= is_silenced
            if not unit.needed:
                self._judge(unit)

    def _judge(self, unit: Unit) -> None:
        module, name = unit.module, full(unit.node, unit.alias)
        remarks, is_standard = remarks_on(module.source, unit.node), self._layout.is_standard(name, module)
        is_idle = not self._is_named(unit)
        unit.needed |= bool(
            unit.guarded  # it tests whether the module is there
            or unit.alias.asname == unit.alias.name
            or conventions.SILENCED.search(remarks)
            or not (stands_alone(module.source, unit.node) and alias_spans(module.source, unit.node))
            or unit.name.endswith("__")
            or name.startswith("__future__.")
            or (is_idle and self._is_for_effect(name, is_standard))
            or (unit.scope == "module" and self._is_exported(unit, is_standard))
        )
        if unit.needed or unit.doubt:
            return
        if conventions.ON_PURPOSE.search(remarks):
            unit.doubt = "a comment suggests that it is there on purpose"
        elif unit.scope == "function" and (name in conventions.MAY_BE_MISSING or not is_standard):
            unit.doubt = "it may test whether the module is there, or load it at the right time"
        elif is_idle and self._serves_others(unit):
            unit.doubt = "other code counts on it to load the submodule"
        elif not is_standard and not self._is_for_types(unit):
            unit.doubt = self._effect_of(unit, is_idle)

    def _is_named(self, unit: Unit) -> bool:
        return unit.scope == "module" and ("name", unit.module.path, unit.name) in self._named[unit.module]

    def _serves_others(self, unit: Unit) -> bool:
        """`import a.b` makes `a.b` work in a module that imports only `a`."""
        name = unit.alias.name
        if "." not in name or name == "os.path":
            return False
        users = (module for module, keys in self._named.items() if ("member", *name.split(".")[-2:]) in keys)
        return any(f"import {name}" not in module.source.text for module in users)

    def _is_for_effect(self, name: str, is_standard: bool) -> bool:
        telling = name.partition(".")[0] if is_standard else name
        return bool(conventions.IMPORTED_FOR_EFFECT.fullmatch(telling))

    def _is_for_types(self, unit: Unit) -> bool:
        return any(is_typing_block(node) and unit.node in vars(node)["body"] for node in unit.module.tree.body)

    def _is_exported(self, unit: Unit, is_standard: bool) -> bool:
        module = unit.module
        places = (module.path, module.path.rpartition("/")[2])
        if any(fnmatchcase(place, pattern) for place in places for pattern in self._excused) and not is_standard:
            return True
        is_from = isinstance(unit.node, ast.ImportFrom)
        if is_standard and not is_from:
            return False
        defines = any(binding.kind != "import" for binding in module.bindings)
        is_facade = bool(conventions.FACADE.fullmatch(module.stem)) or not (defines or is_script(module))
        if is_standard:
            is_offered = is_facade and (not lists_names(module) or "compat" in module.stem)
            return is_offered and self._layout.is_public(module) and _source(unit) != "typing"
        is_read = module.stem in conventions.READ_BY_NAME | conventions.LAUNCHERS or "settings" in module.parts
        is_wiring = is_read and (unit.name.isupper() or conventions.CALLED_BY_NAME.fullmatch(unit.name))
        return bool(module.is_package or is_wiring or (is_facade and self._layout.is_public(module)))

    def _effect_of(self, unit: Unit, is_idle: bool) -> str:
        module, source = unit.module, _source(unit)
        loaded = self._layout.loaded_by(unit.node, unit.alias, module)
        if not loaded:
            is_known = source in self._in_use or source in conventions.WITHOUT_EFFECT
            is_class = isinstance(unit.node, ast.ImportFrom) and unit.name[0].isupper()
            return "importing it may have an effect" if is_idle and not (is_known or is_class) else ""
        whole = self._layout.resolve(full(unit.node, unit.alias), module)
        if is_idle and any(target.stem in self._attributes for target in whole):
            return "other code may count on it to load the module"
        for target in (binding for source in loaded for binding in source.bindings if binding.name == unit.alias.name):
            if is_idle and target.kind == "function" and target.node.decorator_list:
                return "a framework may look for it in this module"
        if is_idle and any(isinstance(node, DEFINITIONS) and node.lineno < unit.line for node in module.tree.body):
            return "an import after the definitions is often there to offer the name"
        acting = sorted(target.path for target in self._closure(whole or loaded, module) & self._acting - self._loaded)
        if acting and not (is_idle and not whole and self._has_sibling(unit)):
            return f"importing it runs {acting[0]}, which does more than define names"
        return ""

    def _has_sibling(self, unit: Unit) -> bool:
        """Whether the module's code uses another name from the same place."""
        imports = (bound for bound in unit.module.bindings if bound.kind == "import" and not self._is_for_types(bound))
        return any(_source(sibling) == _source(unit) and self._is_named(sibling) for sibling in imports)

    def _closure(self, modules: list[Module], without: Module) -> set[Module]:
        """All the modules that importing these loads, apart from those that only `without` leads to."""
        return set(reachable(modules, lambda module: () if module is without else self._eager[module])) - {without}


def _eager_imports(module: Module, layout: Layout) -> set[Module]:
    statements = list(statements_at_import(module.tree))
    never_run = {inner for node in statements if is_typing_block(node) for inner in node.body}
    return layout.loaded_by_any((node for node in statements if node not in never_run), module)


def _is_firm(unit: Unit) -> bool:
    return unit.parent is None or (unit.needed and _is_firm(unit.parent))


def _source(unit: Unit) -> str:
    return source_of(unit.node) if isinstance(unit.node, ast.ImportFrom) else str(unit.alias.name)
