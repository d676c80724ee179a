"""Handles a value that the code did not expect: adds a conversion, a default or a bound, or widens a type test."""

from __future__ import annotations

import ast
import builtins
import types
from collections.abc import Iterator
from typing import Any

from ..code.live import UNKNOWN
from ..code.sites import name_of
from . import ingredients
from .edit_context import ATOM, CHOICE, COMPARISON, NOT, OR, Change, EditContext, Example, strategy

# For a value of each kind, what it is most often turned into. `{}` stands for the value.
CONVERSIONS: list[tuple[Any, dict[str, float]]] = [
    (str, {"{}.encode()": 0.7, "[{}]": 0.8, "({},)": 0.4, "int({})": 0.7, "float({})": 0.7, "{}.split()": 0.3}),
    ((bytes, bytearray), {"{}.decode()": 2.0, "bytes({})": 0.5}),
    (bool, {"int({})": 1.0, "str({})": 0.5}),
    ((int, float), {"str({})": 1.0, "int({})": 0.8, "float({})": 0.6, "[{}]": 0.4}),
    (dict, {"{}.items()": 0.8, "list({}.items())": 0.6, "dict({})": 0.6, "[{}]": 0.4}),
    (object, {"list({})": 0.6, "str({})": 0.5, "tuple({})": 0.4, "dict({})": 0.2, "[{}]": 0.2, "float({})": 0.2}),
]
EMPTY = ("[]", '""', "0", "{}", "()", "1")


def type_names(context: EditContext, value: Any) -> dict[str, float]:
    """The ways in which this file can name a value's type, or a type above it."""
    spaces: dict[str, Any] = {"": {**vars(builtins), **context.live.module}}
    modules = ((name, module) for name, module in context.live.module.items() if isinstance(module, types.ModuleType))
    spaces.update({f"{name}.": vars(module) for name, module in modules if not name.startswith("__")})
    found = {}
    for prefix, space in spaces.items():
        for name, kind in list(space.items()):
            if isinstance(kind, type) and kind is not object and not name.startswith("__"):
                try:
                    fits = isinstance(value, kind)
                except Exception:  # such as a protocol that cannot be checked
                    continue
                if fits:
                    found[prefix + name] = (1.0 if kind is type(value) else 0.25) * (0.6 if prefix else 1.0)
    return found


@strategy(
    Example("def f(a):\n    return isinstance(a, list)  #!", "isinstance(a, (list, tuple))", "assert f(())"),
    Example("def f(a):\n    return type(a) is dict  #!", "isinstance(a, dict)", "assert f(type('D', (dict,), {})())"),
)
def narrow_type_test(context: EditContext) -> Iterator[Change]:
    for call in context.site.find(ast.Call):
        if name_of(call.func) != "isinstance" or len(call.args) != 2:
            continue
        subject, tested = call.args
        listed = [context.text(kind) for kind in (tested.elts if isinstance(tested, ast.Tuple) else [tested])]
        for value in context.live.samples(context.text(subject)) if context.value(subject) is not UNKNOWN else []:
            for name, weight in type_names(context, value).items():
                if name not in listed:
                    wider = context.replace(tested, f"({', '.join([*listed, name])})", weight, f"also accept `{name}`")
                    yield wider.boosted(8.0 if context.blames(name) else 1.0)
                    yield context.replace(tested, name, 0.3 * weight, f"test for `{name}` instead")
    for node in context.site.find(ast.Compare):
        if isinstance(node.left, ast.Call) and name_of(node.left.func) == "type" and len(node.ops) == 1:
            text = f"isinstance({context.text(node.left.args[0])}, {context.text(node.comparators[0])})"
            negated = isinstance(node.ops[0], (ast.IsNot, ast.NotEq, ast.NotIn))
            text, binds = (f"not {text}", NOT) if negated else (text, COMPARISON)
            yield context.replace(node, text, 1.0, "accept subclasses too", binds)


def _conversions(context: EditContext, name: str, value: Any) -> dict[str, float]:
    found: dict[str, float] = {}
    for kinds, forms in CONVERSIONS:
        for form, weight in forms.items() if isinstance(value, kinds) else []:
            found.setdefault(form.format(name), weight)
    for attribute in dir(value) if type(value).__module__ != "builtins" else []:  # it may wrap what was meant
        if not attribute.startswith("__") and not callable(context.live.value(f"{name}.{attribute}")):
            found[f"{name}.{attribute}"] = 0.4 if attribute.startswith("_") else 0.8
    # The code may have been written for one of the classes that the file uses.
    for class_name in context.live.module:
        if isinstance(context.live.module[class_name], type) and ingredients.word_counts(context.source)[class_name]:
            found.setdefault(f"{class_name}({name})", 0.15)
    return {text: weight for text, weight in found.items() if not text.startswith(f"{type(value).__name__}(")}


@strategy(
    Example(
        "def f(a):\n    return 'x' + a  #!",
        "if isinstance(a, bytes):\n        a = a.decode()",
        "assert f(b'y') == 'xy'",
    ),
    prior=0.5,
    depth=1,
)
def missing_conversion(context: EditContext) -> Iterator[Change]:
    if not (context.positions and context.site.function):
        return
    for name, closeness in ingredients.values(context, 10).items():
        value = context.live.value(name)
        if "." in name or name in ("self", "cls") or value is UNKNOWN or value is None:
            continue
        closeness *= 3 if f"'{type(value).__name__}'" in context.clues.failure.message else 1
        kinds = ingredients.likeliest(type_names(context, value), 2)
        for text, weight in _conversions(context, name, value).items():
            tests = {f"isinstance({name}, {kind})": share for kind, share in kinds.items()}
            target = text.partition("(")[0]
            if target.isidentifier() and isinstance(context.live.value(target), type):
                tests[f"not isinstance({name}, {target})"] = 0.7
            for test, share in tests.items():
                lines = [f"if {test}:", f"\t{name} = {text}"]
                yield context.insert(lines, closeness * weight * share, f"convert `{name}` if `{test}`")


@strategy(
    Example("def f(a):\n    return len(a)  #!", "len(a or [])", "assert f(None) == 0"),
    Example("def f(a):\n    return a.size  #!", 'getattr(a, "size", None)', "assert f(1) is None"),
    Example("def f(d):\n    return d['k'] + 1  #!", "d.get('k', 0) + 1", "assert f({}) == 1"),
    Example("def f(a):\n    return a.upper()  #!", "a.upper() if a is not None else None", "assert f(None) is None"),
    Example("def f(a):\n    return a[0]  #!", "a[0] if a else None", "assert f([]) is None"),
    prior=0.5,
    depth=1,
)
def missing_default(context: EditContext) -> Iterator[Change]:
    failure = context.clues.failure
    whole = getattr(context.node, "value", None) if isinstance(context.node, (ast.Return, ast.Assign)) else None
    for node in context.site.values[:30]:
        text = context.text(node)
        named = isinstance(node, (ast.Name, ast.Attribute)) and not context.is_called(node)
        samples = context.live.samples(text) if named and context.value(node) is not UNKNOWN else []
        if any(sample is None for sample in samples):
            others = {name: 0.3 * weight for name, weight in ingredients.values(context, 8).items() if name != text}
            for default, weight in {**dict.fromkeys(EMPTY, 0.5), **others}.items():
                yield context.replace(node, f"{text} or {default}", weight, f"use `{default}` for None", OR)
            if whole and whole is not node and context.in_traceback:
                guarded = f"{context.operand(whole, OR)} if {text} is not None else None"
                yield context.replace(whole, guarded, 0.6, f"give None if `{text}` is None", CHOICE)
        if not context.in_traceback:
            continue
        if isinstance(node, ast.Attribute) and failure.kind == "AttributeError" and context.blames(node.attr):
            owner = context.text(node.value)
            for default in ("None", owner, "False", f"str({owner})", f"repr({owner})", *EMPTY[:3]):
                if context.clues.passes and not context.is_called(node):  # so some objects do have it
                    guarded = f'getattr({owner}, "{node.attr}", {default})'
                    yield context.replace(node, guarded, 0.5, f"allow for no `.{node.attr}`")
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            owner, key = context.operand(node.value, ATOM), context.text(node.slice)
            for default in [*EMPTY, key] if failure.kind == "KeyError" else []:
                yield context.replace(node, f"{owner}.get({key}, {default})", 0.4, f"use `{default}` for a missing key")
            for default in ["None", *EMPTY[:3]] if failure.kind == "IndexError" else []:
                guarded = f"{text} if {owner} else {default}"
                yield context.replace(node, guarded, 0.4, f"use `{default}` if it is empty", CHOICE)


@strategy(
    Example("def f(a):\n    return a - 5  #!", "max(a - 5, 0)", "assert f(2) == 0"),
    Example("def f(a, n):\n    return a  #!", "a[:n]", "assert f('xyz', 2) == 'xy'"),
    prior=0.15,
    depth=1,
)
def missing_bound(context: EditContext) -> Iterator[Change]:
    known = ingredients.values(context)
    numbers = {name: weight for name, weight in known.items() if type(context.live.value(name)) in (int, float)}
    sized = [name for name in known if isinstance(context.live.value(name), (list, str, tuple))]
    sizes = {f"len({name})": 0.4 * known[name] for name in sized}
    written = {
        repr(value): 0.3 * weight for value, weight in ingredients.constants(context, int).items() if weight == 1
    }
    for node in context.site.values[:20]:
        if isinstance(node, (ast.Constant, ast.Slice, ast.Starred, ast.Lambda)) or context.is_called(node):
            continue
        text, value = context.operand(node, CHOICE), context.value(node)
        share = 0.3 if value is UNKNOWN else 1.0
        if type(value) in (int, float) or value is UNKNOWN:
            for bound, weight in {**sizes, **written, **numbers, "0": 1.5, "1": 0.8}.items():
                for function in ("max", "min") if bound != text else ():
                    bounded = f"{function}({text}, {bound})"
                    yield context.replace(node, bounded, weight * share, f"bound `{text}` by `{bound}`")
        if isinstance(value, (str, bytes, list, tuple)) or value is UNKNOWN:
            for bound, weight in {**written, **dict.fromkeys("12345", 0.25), **numbers}.items():
                for part, odds in ((f"[:{bound}]", 1.0), (f"[{bound}:]", 0.5)):
                    sliced = context.operand(node, ATOM) + part
                    yield context.replace(node, sliced, weight * share * odds, f"take `{part}` of `{text}`")
