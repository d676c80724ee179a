"""Checks that a patch keeps the signatures of a module's public functions compatible."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..code.sites import FUNCTIONS, Function
from ..code.source import Source


def broken(before: Source, after: Source, demanded: str) -> Iterator[tuple[int, str]]:
    """`demanded` is what the failing tests complain of: a signature that it names is the fault, and may change."""
    if not (before.tree and after.tree) or any(map(_is_private, before.path.removesuffix(".py").split("/"))):
        return
    new, words = dict(_public(after.tree.body)), set(re.findall(r"\w+", demanded))
    for name, old in dict(_public(before.tree.body)).items():
        for parameter, what in list(_breaks(old, new[name]))[:1] if name in new else [("", "is gone")]:
            if words.isdisjoint([old.name, parameter]):
                yield new.get(name, old).lineno, f"the public {name}() {what}"


def _public(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Function]]:
    for node in body:
        if isinstance(node, ast.ClassDef) and not _is_private(node.name):
            yield from _public(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, FUNCTIONS) and not _is_private(node.name):
            yield prefix + node.name, node


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _breaks(old: Function, new: Function) -> Iterator[tuple[str, str]]:
    then, now = old.args, new.args
    earlier, later = ([argument.arg for argument in side.posonlyargs + side.args] for side in (then, now))
    by_name = {argument.arg for argument in now.args + now.kwonlyargs}
    for name in (argument.arg for argument in then.args + then.kwonlyargs if argument.arg not in by_name):
        yield name, f"no longer takes `{name}`"
    for position, name in enumerate(earlier):
        if position >= len(later) or (name != later[position] and position >= len(then.posonlyargs)):
            yield name, f"no longer takes `{name}` in the same place"
    for name in sorted(_required(now) - _required(then) - set(later[: len(then.posonlyargs)])):
        yield name, f"now needs `{name}`"
    for stars, was, is_now in (("*", then.vararg, now.vararg), ("**", then.kwarg, now.kwarg)):
        if was and not is_now:
            yield was.arg, f"no longer takes `{stars}{was.arg}`"
    if type(old) is not type(new):
        yield "coroutine", "is called in another way, with or without `await`"


def _required(arguments: ast.arguments) -> set[str]:
    positional = arguments.posonlyargs + arguments.args
    named = (argument for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults) if default is None)
    return {argument.arg for argument in [*positional[: len(positional) - len(arguments.defaults)], *named]}
