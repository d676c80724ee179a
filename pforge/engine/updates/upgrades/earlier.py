"""What the earlier version of a library tells of a name: its warnings, its other names, and its code.

All of this runs in a fork that has that version (see `lookup.ask`).
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...code.sites import DEFINITIONS, FUNCTIONS, is_inert, name_of
from ...code.source import parse
from . import advice
from .lookup import DEPRECATIONS, look_up, signature_of

PLAIN = (int, float, complex, str, bytes, tuple, frozenset, type(None))  # two such may be one object by accident
CONSTRUCTORS = ("__new__", "__init__", "__init_subclass__")


class Earlier(NamedTuple):
    """What a name was."""

    advised: list[advice.Advice]
    same: list[str]  # other names for the same thing, or for all that it did
    code: str  # equal for two definitions that do the same, and empty if the source is not known
    module: str = ""  # its own name, if it was a module


def examine(dotted: str, complaint: str) -> Earlier | None:
    """None if this version lacks the name too. `complaint` is what the installed version says of it."""
    found = look_up(dotted)
    if not found.exists or found.value is None or inspect.ismodule(found.value):
        return Earlier([], [], "", getattr(found.value, "__name__", "")) if found.exists else None
    texts = [complaint, found.said, *deprecations(found.value), _warning_of_a_wrapper(found.value)]
    advised = list(dict.fromkeys(one for text in texts for one in advice.successors_in(text, dotted)))
    owner = dotted.rpartition(".")[0]
    targets = [found.value, *_stands_for(found.value, look_up(owner).value)]
    same = [one.name for one in advised if any(_is_same(look_up(one.name).value, target) for target in targets)]
    same += [name for target in targets for name in names_of(target, owner) if name != dotted]
    return Earlier(advised, list(dict.fromkeys(same)), code_of(found.value))


def _is_same(first: Any, second: Any) -> bool:
    return first is second or (isinstance(first, PLAIN) and isinstance(second, PLAIN) and bool(first == second))


def names_of(value: Any, near: str) -> list[str]:
    """The public names of a function or class, in the packages that hold `near` or its definition. Its own first."""
    found: list[str] = []
    for path in () if isinstance(value, PLAIN) else (near, getattr(value, "__module__", None) or ""):
        parts = path.split(".")
        homes = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
        for home in filter(None, homes[::-1] if path == near else homes):
            members = getattr(look_up(home).value, "__dict__", {})
            found += [f"{home}.{name}" for name, member in list(members.items()) if member is value]
    public = [name for name in dict.fromkeys(found) if not re.search(r"(^|\.)_", name)]
    return sorted(public, key=lambda name: name.rpartition(".")[2] != getattr(value, "__name__", ""))


def _definition(value: Any) -> Any:
    """The syntax tree of a function, a property or a class. None if its source is not known."""
    with contextlib.suppress(Exception):
        tree = parse(textwrap.dedent(inspect.getsource(getattr(value, "fget", value))))
        return tree.body[0] if isinstance(tree.body[0], DEFINITIONS) else None
    return None


def code_of(value: Any) -> str:
    """A definition without its name, its docstrings and its annotations."""
    if not (definition := _definition(value)):
        return ""
    definition.name = ""
    for node in ast.walk(definition):
        if isinstance(node, DEFINITIONS):
            node.body = [statement for statement in node.body if not is_inert(statement)]
        vars(node).update({field: None for field in ("annotation", "returns") if field in vars(node)})
    return ast.dump(definition)


def deprecations(value: Any) -> list[str]:
    """The texts in a definition that speak of a deprecation. Of a class, only its constructors are read."""
    texts = [getattr(value, "__doc__", None), getattr(value, "__deprecated__", None)]
    texts = [
        text[said.start() :] for text in texts if isinstance(text, str) and (said := re.search("(?i)deprec", text))
    ]
    parts = [definition] if (definition := _definition(value)) else []
    if isinstance(definition, ast.ClassDef):
        parts = [*definition.decorator_list, *(one for one in definition.body if _is_constructor(one))]
    for call in (node for part in parts for node in ast.walk(part) if _is_warning(node)):
        texts += [node.value for node in ast.walk(call) if isinstance(node, ast.Constant)]
    return [text for text in texts if isinstance(text, str)]


def _is_constructor(node: ast.AST) -> bool:
    return isinstance(node, FUNCTIONS) and node.name in CONSTRUCTORS


def _is_warning(node: Any) -> bool:
    return isinstance(node, ast.Call) and bool(re.search("(?i)warn|deprec", name_of(node.func)))


def _warning_of_a_wrapper(value: Any) -> str:
    """A decorator composes its warning only when the function is called. As an error, it also ends that call."""
    if inspect.isfunction(value) and any("warn" in name for name in value.__code__.co_names):
        with warnings.catch_warnings(), contextlib.suppress(Exception):
            warnings.simplefilter("error")
            try:
                value()
            except DEPRECATIONS as warning:
                return str(warning)
    return ""


def _stands_for(value: Any, owner: Any) -> Iterator[Any]:
    """What a definition hands all its work to, if it does nothing else but warn."""
    definition = _definition(value)
    if isinstance(definition, ast.ClassDef) and len(value.__bases__) == 1 and value.__base__ is not object:
        members = (node for node in definition.body if not is_inert(node))
        if deprecations(value) and all(_is_constructor(node) and _only_calls_super(node) for node in members):
            yield value.__base__
    elif isinstance(definition, ast.FunctionDef) and len(work := _work_of(definition)) == 1:
        result, function = getattr(work[0], "value", None), inspect.unwrap(getattr(value, "fget", value))
        if isinstance(value, property) and isinstance(result, ast.Attribute) and name_of(result.value) == "self":
            yield from filter(None, [getattr(owner, result.attr, None)])
        elif isinstance(work[0], ast.Return) and isinstance(result, ast.Call) and _hands_on(definition, result):
            scope = {**function.__globals__, "self": owner}
            with contextlib.suppress(Exception):
                for statement in (node for node in definition.body if isinstance(node, (ast.Import, ast.ImportFrom))):
                    exec(ast.unparse(statement), scope)
                if re.fullmatch(r"[\w.]+", path := ast.unparse(result.func)):
                    target = eval(path, scope)
                    yield from [target] if _has_the_same_defaults(function, target) else []


def _work_of(function: Any) -> list[ast.stmt]:
    idle = (ast.Import, ast.ImportFrom)
    statements = (node for node in function.body if not (is_inert(node) or isinstance(node, idle)))
    return [node for node in statements if not (isinstance(node, ast.Expr) and _is_warning(node.value))]


def _only_calls_super(function: Any) -> bool:
    calls = [getattr(node, "value", None) for node in _work_of(function)]
    return all(
        isinstance(call, ast.Call) and ast.unparse(call.func).startswith("super(") and _hands_on(function, call)
        for call in calls
    )


def _hands_on(function: ast.FunctionDef, call: ast.Call) -> bool:
    """Whether the call passes the function's own parameters, all of them and in their order."""
    given = function.args
    own = [one.arg for one in [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg] if one]
    passed = [ast.unparse(node).lstrip("*") for node in call.args]
    passed += [name_of(one.value) if one.arg in (None, name_of(one.value)) else "" for one in call.keywords]
    return [name for name in own if name not in ("self", "cls")] == [n for n in passed if n not in ("self", "cls")]


def _has_the_same_defaults(function: Any, target: Any) -> bool:
    ours, theirs = (getattr(signature_of(one), "parameters", {}) for one in (function, target))
    optional = (one for one in ours.values() if one.default is not one.empty)
    return all(one.name in theirs and _is_same(one.default, theirs[one.name].default) for one in optional)


def class_from(dotted: str, arguments: list[str]) -> list[str]:
    """The names of the class that a call returns. Each argument is a literal, or a full name."""
    values = [look_up(text).value if re.fullmatch(r"[^\W\d]\w*\.[\w.]+", text) else eval(text) for text in arguments]
    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("ignore")
        result = look_up(dotted).value(*values)
        return names_of(result, dotted.rpartition(".")[0]) if isinstance(result, type) else []
    return []
