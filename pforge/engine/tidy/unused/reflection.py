"""Marks what the code may reach by reflection: by a name that it builds, lists or is given at run time."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from .layout import Layout
from .mentions import CHAIN, WORD
from .units import Module, Unit, dotted, exports_of, is_literal, last

LOOKUPS = {"getattr", "hasattr", "attrgetter", "methodcaller", "dir", "vars", "globals", "getmembers", "eval"}
LISTINGS = {"dir", "vars", "getmembers"}
LOADERS = {"import_module", "__import__", "import_string", "run_module", "run_path", "spec_from_file_location"}
WALKERS = {"iter_modules", "walk_packages", "find_modules"}
FOLDER_LISTINGS = {"listdir", "scandir", "iterdir", "glob", "rglob", "walk"}
RESOLVE_TYPES = {"model_rebuild", "update_forward_refs"}  # in the namespace of their caller
BY_NAME = {"getattr", "hasattr", "setattr", "delattr", "object"}
FIELD = re.compile(r"%(\(\w+\))?[sdr]|\{[^{}]*\}")


class Reflection:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.handled: set[Module] = set()  # held as an object, so that any attribute anywhere may be one of its own
        self._affixes: set[str] = set()

    def read(self, module: Module) -> None:
        nodes: list[Any] = module.source.nodes
        calls = [(last(module.origin(node.func)), node) for node in nodes if isinstance(node, ast.Call)]
        called = {name for name, _ in calls}
        strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        for text in strings:
            if len(text) < 200 and all(map(str.isidentifier, text.lstrip(".").split("."))):
                self.expose(self._layout.resolve(text, module) if "." in text or called & LOADERS else [])
        self._read_built_names(module, bool(called & LOOKUPS) or "__dict__" in module.source.text)
        self._read_module_objects(module, calls)
        is_reflective = _reads_own_names(module, calls)
        if is_reflective or "globals" in called or not all(map(is_literal, exports_of(module))):
            words = {word for text in strings for word in WORD.findall(text)}
            module.unit.uses.update(("name", module.path, word) for word in words)
        if is_reflective:
            self._list(module, module)
        for unit in module.bindings if called & RESOLVE_TYPES else ():
            unit.needed |= unit.kind == "import" and unit.name[0].isupper()
        if called & WALKERS or (called & LOADERS and called & FOLDER_LISTINGS):
            self._walk(module, strings)
        for node in (node for name, node in calls if name in LOADERS and node.args):
            for template in _names_loaded(node, module):
                self._load(module, template)

    def read_text(self, text: str, is_prose: bool) -> None:
        """A module that settings or docs name as a whole is a plugin, or is documented with all its members."""
        names = set(CHAIN.findall(text)) | set(() if is_prose else re.findall(r"""[=:] *["']?(\w+)["']?\s*\n""", text))
        known = (name for name in names if last(name) in self._layout.by_stem)
        self.expose(module for name in known for module in self._layout.resolve(name))

    def finish(self) -> None:
        _keep_matching(self._affixes, (unit for module in self._layout.modules for unit in module.units))

    def expose(self, modules: Iterable[Module]) -> None:
        for module in modules:
            self.handled.add(module)
            for unit in module.bindings:
                unit.needed |= unit.is_public and not self._is_plain_import(unit)

    def _is_plain_import(self, unit: Unit) -> bool:
        return unit.kind == "import" and self._layout.is_standard(unit.module.origins[unit.name], unit.module)

    def _list(self, module: Module, reader: Module) -> None:
        self.expose([module])
        for unit in module.bindings:
            unit.doubt = f"{reader.path} looks up this module's names at run time"

    def _read_built_names(self, module: Module, looks_up: bool) -> None:
        """A distinctive affix, like `do_*`, counts everywhere. A bare one, like `_*`, counts only near a look-up."""
        near = set()
        for template in templates_in(module):
            pattern = re.split("[.:/]", template.removesuffix(".py"))[-1]
            if "*" in pattern and re.fullmatch(r"[\w*]+", pattern) and pattern.strip("*"):
                if "_" in pattern and pattern.strip("*_"):
                    self._affixes.add(pattern)
                elif looks_up:
                    near.add(pattern)
        if near:
            modules = {module, *self._layout.imports[module]}
            importers = (importer for importer in self._layout.modules if module in self._layout.imports[importer])
            units = [unit for nearby in modules for unit in nearby.units[1:]]
            _keep_matching(near, units + [unit for user in importers for unit in user.units if unit.scope == "class"])

    def _read_module_objects(self, module: Module, calls: list[tuple[str, ast.Call]]) -> None:
        nodes = module.source.nodes
        plain = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr != "__dict__"}
        listed = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "__dict__"}
        for name, call in calls:
            if name in BY_NAME and len(call.args) > 1 and isinstance(call.args[1], ast.Constant):
                plain.add(call.args[0])
            listed.update(call.args[:1] if name in LISTINGS else ())
        for node in nodes:
            if isinstance(node, (ast.Name, ast.Attribute)) and node not in plain:
                is_imported = dotted(node).partition(".")[0] in module.origins
                for held in self._layout.resolve(module.origin(node), module) if is_imported else ():
                    self.expose([held])
                    if node in listed and not self._layout.is_test(module):
                        self._list(held, module)

    def _walk(self, module: Module, strings: set[str]) -> None:
        words = {word for text in strings if " " not in text for word in WORD.findall(text)}
        words.update(last(path.removesuffix(".__path__")) for path in map(module.origin, _paths(module)))
        named = {package.folder for package in self._layout.modules if package.folder.rpartition("/")[2] in words}
        for target in (target for folder in {module.folder, *named} for target in self._layout.under(folder)):
            self._may_load(target, module)

    def _load(self, module: Module, template: str) -> None:
        template = template.removesuffix(".py")
        _, dot, pattern = template.rpartition(".")
        if "*" not in template:
            return
        if not dot:  # the name is given whole, and nobody outside gives a private one
            found = [target for target in self._layout.modules if self._layout.is_public(target)]
            for target in found:
                target.unit.doubt = f"{module.path} imports modules by name"
            return
        fixed = [part for part in template.split(".")[:-1] if part.isidentifier()]
        for target in self._layout.under("" if fixed else module.folder):
            if set(fixed) <= set(target.parts[:-1]) and fnmatchcase(target.stem, pattern):
                self._may_load(target, module)

    def _may_load(self, module: Module, loader: Module) -> None:
        self.expose([module])
        module.unit.needed |= not module.stem.startswith("_")
        module.unit.doubt = f"{loader.path} finds modules at run time"


def _keep_matching(patterns: set[str], units: Iterable[Unit]) -> None:
    matches = re.compile("|".join(re.sub(r"\*+", ".*", pattern) for pattern in patterns)).fullmatch
    for unit in units:
        unit.needed |= unit.kind != "import" and unit.scope != "function" and bool(matches(unit.name))


def _names_loaded(call: ast.Call, module: Module) -> set[str]:
    """A name that is built elsewhere may be any that the module builds."""
    if (template := template_of(call.args[0])).strip("*"):
        return {template}
    built = {text for text in templates_in(module) if "." in text and re.fullmatch(r"[\w.*]*\*\w*(\.\w+)?", text)}
    is_relative = last(module.origin(call.func)) == "import_module" and len(call.args) + len(call.keywords) > 1
    return {"*", ".*", *built} if is_relative else {"*", *built}


def _paths(module: Module) -> Iterator[ast.AST]:
    return (node for node in module.source.nodes if isinstance(node, ast.Attribute) and node.attr == "__path__")


def _reads_own_names(module: Module, calls: list[tuple[str, ast.Call]]) -> bool:
    written = set()
    for node in module.source.nodes:
        is_item = isinstance(node, ast.Subscript) and (not isinstance(node.ctx, ast.Load) or _is_fixed(node.slice))
        if is_item or (isinstance(node, ast.Attribute) and node.attr in ("update", "setdefault")):
            written.add(vars(node)["value"])
        elif isinstance(node, ast.Subscript) and (dotted(node), dotted(node.slice)) == ("sys.modules", "__name__"):
            return True
    spans = [(unit.line, unit.node.end_lineno) for unit in module.units if unit.kind == "function"]
    for name, call in calls:
        if not isinstance(call.func, ast.Name) or call in written:
            continue
        if name == "globals" or (name in ("eval", "exec") and len(call.args) == 1):
            return True
        is_global = not any(start <= call.lineno <= end for start, end in spans)
        if name in ("locals", "vars", "dir") and not call.args and is_global:
            return True
    return False


def _is_fixed(node: ast.AST) -> bool:
    """Whether part of the name is spelled out. Such a name is already kept by its string, or by its affix."""
    return bool(template_of(node).strip("*"))


def template_of(node: Any) -> str:
    """A built string, with `*` for each part that is not known. Empty if no part is."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return FIELD.sub("*", node.value)
    if isinstance(node, ast.JoinedStr):
        return "".join(template_of(part) or "*" for part in node.values)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        left, right = template_of(node.left), template_of(node.right)
        return (left or "*") + (right or "*") if left or right else ""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        return template_of(node.left)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        text = template_of(node.func.value)
        if node.func.attr == "join" and text and node.args and isinstance(node.args[0], (ast.List, ast.Tuple)):
            return text.join(template_of(part) or "*" for part in node.args[0].elts)
        return text if node.func.attr == "format" else ""
    return ""


def templates_in(module: Module) -> Iterator[str]:
    parts = {part for node in module.source.nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in module.source.nodes:
        if node not in parts and (text := template_of(node)):
            is_prefix = isinstance(node, ast.Constant) and text.endswith("_") and not text.endswith("__")
            yield f"{text}*" if is_prefix and text.strip("_") else text
        if isinstance(node, ast.Call) and (name := last(dotted(node.func))) in ("startswith", "endswith"):
            given = (item for argument in node.args[:1] for item in getattr(argument, "elts", [argument]))
            affixes = (text for text in map(template_of, given) if text.strip("_"))
            yield from (f"{text}*" if name == "startswith" else f"*{text}" for text in affixes)
