"""Records the names that each unit of a module refers to, as the keys in its `uses`."""

from __future__ import annotations

import ast
import re
from typing import Any

from ...code.sites import FUNCTIONS
from .layout import Layout, source_of
from .mentions import WORD, keys_in
from .units import DEFINITIONS, IMPORTS, Key, Module, Unit, dotted, is_typing_block, last

OWN_SCOPES = (*DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
TAKE_TYPES = {"cast", "TypeVar", "NewType", "NamedTuple", "TypedDict", "ForwardRef", "TypeAliasType", "assert_type"}
TYPE_SYNTAX = {"TypeAlias", "TypeVar", "TypeVarTuple", "ParamSpec"}  # nodes that Python 3.9 lacks
GENERIC = re.compile(r"(?!Literal)_*[A-Z]\w*|list|dict|set|frozenset|tuple|type|deque|defaultdict")
TYPE_COMMENT = re.compile(r"#\s*type:(.*)")
EXAMPLE = re.compile(r"(?m)^[ \t]*(?:>>>|\.\.\.) (.*)")
TEXT_ROLE = re.compile(r":\w+:`~?(\w+)")

Step = tuple[Any, Unit, frozenset[str]]  # a node, the unit around it, and the local names that hide the module's


def read_uses(module: Module, layout: Layout) -> None:
    waiting: list[Step] = [(module.tree, module.unit, frozenset())]
    while waiting:
        node, unit, hidden = waiting.pop()
        if isinstance(node, ast.Name):
            if node.id not in hidden:
                unit.uses.add(("name", module.path, node.id))
        elif isinstance(node, ast.Constant):
            _read_constant(node.value, unit)
        elif isinstance(node, IMPORTS):
            for alias in node.names:
                module.unit_of.get(alias, unit).uses.update(_imported(node, alias, module, layout))
        elif unit is module.unit and is_typing_block(node) and node in module.tree.body:
            inside = [module.unit_of[alias] for statement in node.body for alias in statement.names]
            waiting += [(node.test, imported, hidden) for imported in inside]
            waiting += [(statement, unit, hidden) for statement in node.body]
        else:
            unit = module.unit_of.get(node, unit)
            _read(node, unit)
            body = set(node.body) if isinstance(node, FUNCTIONS) else ()
            inner = _hidden_in(node, hidden) if body else hidden
            waiting += [(child, unit, inner if child in body else hidden) for child in ast.iter_child_nodes(node)]
    for comment in TYPE_COMMENT.findall(module.source.text):
        _use_names(comment, module.unit)
    module.unit.uses.update(("module", package.path) for package in layout.around(module))


def _read(node: ast.AST, unit: Unit) -> None:
    module = unit.module
    if isinstance(node, ast.Attribute):
        unit.uses.update((("word", node.attr), ("member", last(module.origin(node.value)), node.attr)))
    elif hasattr(node, "kwd_attrs"):  # `case Point(x=0)`
        unit.uses.update(("word", name) for name in node.kwd_attrs)
    elif type(node).__name__ in TYPE_SYNTAX:
        _use_strings(node, unit)
    elif isinstance(node, ast.Global):
        unit.uses.update(("name", module.path, name) for name in node.names)
    elif isinstance(node, ast.Subscript) and GENERIC.fullmatch(last(module.origin(node.value))):
        _use_strings(node.slice, unit)
    elif isinstance(node, ast.Call):
        if last(module.origin(node.func)) in TAKE_TYPES or dotted(node.func).startswith("__all__."):
            _use_strings(node, unit)
        for owner, name in zip(node.args, node.args[1:]):  # as in `setattr(module, "name", value)`
            if isinstance(name, ast.Constant) and isinstance(name.value, str):
                unit.uses.add(("member", last(module.origin(owner)), name.value))
    elif isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if dotted(target) == "__all__" or last(module.origin(getattr(node, "annotation", node))) == "TypeAlias":
            _use_strings(node, unit)
    if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
        _use_strings(annotation, unit)


def _read_constant(value: object, unit: Unit) -> None:
    if isinstance(value, str):
        unit.uses.update(keys_in(value))
        if ">>>" in value or ":`" in value:
            _use_names(" ".join(EXAMPLE.findall(value) + TEXT_ROLE.findall(value)), unit)


def _use_strings(node: ast.AST, unit: Unit) -> None:
    for inner in ast.walk(node):
        if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
            _use_names(inner.value, unit)


def _use_names(text: str, unit: Unit) -> None:
    unit.uses.update(("name", unit.module.path, word) for word in WORD.findall(text))


def _imported(node: Any, alias: ast.alias, module: Module, layout: Layout) -> set[Key]:
    name = source_of(node) if isinstance(node, ast.ImportFrom) else alias.name
    loaded = layout.loaded_by(node, alias, module)
    keys: set[Key] = {("package", name.partition(".")[0]), *(("module", target.path) for target in loaded)}
    if not loaded and not layout.is_standard(name, module):  # the path may be arranged at run time
        keys.update(("word", part) for part in [*name.split("."), alias.name])
        keys.add(("member", last(name), alias.name))
    if isinstance(node, ast.ImportFrom):
        for source in layout.resolve(name, module):
            keys.add(("name", source.path, alias.name))
            if all(unit.name != alias.name for unit in source.units[1:]):  # it may hand on another module's names
                keys.add(("word", alias.name))
    return keys


def _hidden_in(function: Any, outer: frozenset[str]) -> frozenset[str]:
    bound = {argument.arg for argument in ast.iter_child_nodes(function.args) if isinstance(argument, ast.arg)}
    shared, waiting = set(), list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
        elif isinstance(node, ast.Global):
            shared.update(node.names)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.ClassDef):  # its body looks past the function for a name that it binds itself
            shared.update(inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name))
        elif not isinstance(node, OWN_SCOPES):
            waiting += ast.iter_child_nodes(node)
    return (outer | bound) - shared
