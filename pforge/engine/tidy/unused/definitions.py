"""Marks the modules, classes and functions that are needed, or may be, though no code refers to them."""

from __future__ import annotations

import ast
import builtins
from typing import Any

from ...code.sites import FUNCTIONS
from . import conventions
from .extent import remarks_on, stands_alone
from .layout import Layout, is_script
from .lineage import Lineage, has_metaclass
from .units import DEFINITIONS, Module, Unit, dotted, last, statements_at_import

UNKNOWN_USERS = "it is public, and no program that starts in this project is known to be its only user"


def judge_module(module: Module, layout: Layout, lineage: Lineage) -> None:
    unit, is_public = module.unit, layout.is_public(module)
    stem = module.path.removesuffix("py")
    beside = [path for path in layout.others if path.startswith(f"{module.folder}/" if module.is_package else stem)]
    is_bare_package = module.is_package and len(layout.under(module.folder)) == 1
    acts = has_effects(module, layout, lineage)
    unit.needed |= bool(
        is_open(module, layout)
        or (is_public and module.stem in conventions.LOADED_BY_NAME | conventions.LAUNCHERS)
        or is_script(module)
        or layout.executed.get(module.path)
        or beside  # a stub, a compiled twin, or a package's data
        or (is_bare_package and not module.tree.body)
        or not module.stem.isidentifier()  # it can only be run
        or (acts and is_public)
    )
    if acts:
        unit.doubt = "it does more than define names, so it may be run or loaded by its name"
    elif is_public and not layout.in_application(module):
        unit.doubt = UNKNOWN_USERS
    elif conventions.ON_PURPOSE.search(ast.get_docstring(module.tree) or "") or _warns(module.tree):
        unit.doubt = "it seems to be kept on purpose"
    elif is_public and any(conventions.CALLED_BY_NAME.fullmatch(binding.name) for binding in module.bindings):
        unit.doubt = "it defines a name that tools look for"


def is_open(module: Module, layout: Layout) -> bool:
    """Whether code outside the project may use the module's public names."""
    if not layout.is_public(module):
        return False
    is_loaded = module.stem in conventions.READ_BY_NAME or not conventions.LOADED_FOLDERS.isdisjoint(module.parts[:-1])
    return layout.in_library(module) or is_loaded


def has_effects(module: Module, layout: Layout, lineage: Lineage) -> bool:
    """Whether importing a module does more than bind its own names."""
    for node in statements_at_import(module.tree):
        if isinstance(node, DEFINITIONS):
            is_known = isinstance(node, ast.ClassDef) and (lineage.is_enrolled(node) or lineage.framework_of(node))
            if is_known or _is_hooked(node, module):
                return True
        elif isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete)):
            if any(_reaches_out(inner, module, layout) for inner in ast.walk(node)):
                return True
            if isinstance(node, ast.AugAssign) and dotted(node.target) in module.origins:
                return True
        elif isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant):
            return True
    return False


def _reaches_out(node: ast.AST, module: Module, layout: Layout) -> bool:
    """Whether a node changes an object, or calls a function of another of the project's modules."""
    if not isinstance(node, ast.Call):
        return isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load)
    if dotted(node).partition(".")[0] not in module.origins or last(dotted(node))[:1].isupper():
        return False
    name = module.origin(node)
    return name.startswith(".") or bool(layout.resolve(name.partition(".")[0], module))


def judge_definition(unit: Unit, layout: Layout, lineage: Lineage, holder: ast.ClassDef | None) -> None:
    """`holder` is the class of a method."""
    node, module = unit.node, unit.module
    unit.needed |= bool(
        conventions.CALLED_BY_NAME.fullmatch(unit.name)
        or _is_hooked(node, module)
        or unit.guarded  # it stands in for an import, or tries the syntax
        or not stands_alone(module.source, node)
        or _has_run(unit, layout.executed.get(module.path, set()))
        or (unit.kind == "class" and lineage.is_enrolled(node))
    )
    if holder:
        _judge_method(unit, holder, layout, lineage)
    elif unit.scope == "module" and unit.is_public and layout.is_public(module):
        unit.needed |= is_open(module, layout) or (unit.kind == "class" and module.stem in conventions.LOADED_BY_NAME)
        unit.doubt = unit.doubt or ("" if layout.in_application(module) else UNKNOWN_USERS)
    if unit.needed or unit.doubt:
        return
    remarks, docstring = remarks_on(module.source, node), ast.get_docstring(node) or ""
    if unit.kind == "class" and (base := lineage.framework_of(node)):
        unit.doubt = f"{base} may keep a list of its subclasses"
    elif unit.kind == "class" and _has_hooked_methods(node, module):
        unit.doubt = "a decorator of one of its methods may register it"
    elif conventions.ON_PURPOSE.search(remarks + docstring) or _warns(node):
        unit.doubt = "it seems to be kept on purpose"
    elif conventions.REBUILDS.fullmatch(unit.name):
        unit.doubt = "stored pickles may name it"
    elif ">>>" in docstring or f"{unit.name}(" in docstring:
        unit.doubt = "its docstring shows how to use it"
    elif conventions.SILENCED.search(remarks):
        unit.doubt = "a comment tells linters to leave it"


def _judge_method(unit: Unit, holder: ast.ClassDef, layout: Layout, lineage: Lineage) -> None:
    if unit.needed or (unit.is_public and not layout.in_application(unit.module)):
        unit.needed = True  # even a private class may hand its instances out
        return
    caller = "" if unit.name.startswith("__") else lineage.caller_of(holder)
    calls_up = any(isinstance(node, ast.Name) and node.id == "super" for node in ast.walk(unit.node))
    is_interface = any(last(dotted(base)) == "Protocol" for base in holder.bases)
    unit.needed = calls_up or is_interface or lineage.is_shared(holder, unit.name) or bool(caller and unit.is_public)
    if caller:
        unit.doubt = f"{caller} may call it"
    elif unit.is_public:
        unit.doubt = "code that is handed the object may call it"
    elif lineage.definers[unit.name] > 1:
        unit.doubt = "other classes have a method of this name, so it may be part of a protocol"
    elif holder.name.lower().endswith("mixin") and layout.in_library(unit.module):
        unit.doubt = "a class that this one is mixed with may call it"
    elif has_metaclass(holder):
        unit.doubt = "the metaclass may call it"
    elif _is_hooked(holder, unit.module):
        unit.doubt = "the decorator of its class may call it"


def _is_hooked(node: Any, module: Module) -> bool:
    return not all(_is_plain(module.origin(decorator)) for decorator in node.decorator_list)


def _is_plain(decorator: str) -> bool:
    home, _, name = decorator.rpartition(".")
    is_known = home in conventions.PLAIN_DECORATORS_HOMES or hasattr(builtins, decorator)
    return is_known and name in conventions.PLAIN_DECORATORS


def _has_hooked_methods(node: ast.ClassDef, module: Module) -> bool:
    methods = (method for method in node.body if isinstance(method, FUNCTIONS))
    names = (module.origin(decorator) for method in methods for decorator in method.decorator_list)
    return not all(_is_plain(name) or last(name) in conventions.METHOD_DECORATORS for name in names)


def _has_run(unit: Unit, executed: set[int]) -> bool:
    """The header of a function and the body of a class run at import, which shows no use."""
    source = unit.module.source
    for node in ast.walk(unit.node) if executed else ():
        if isinstance(node, FUNCTIONS):
            first = node.body[0].lineno + (not stands_alone(source, node.body[0]))
            if not executed.isdisjoint(range(first, (node.end_lineno or 0) + 1)):
                return True
    return False


def _warns(node: ast.AST) -> bool:
    """Code that raises a DeprecationWarning expects callers from outside."""
    return any(isinstance(inner, ast.Name) and inner.id.endswith("DeprecationWarning") for inner in ast.walk(node))
