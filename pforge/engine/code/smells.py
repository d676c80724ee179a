"""Finds code smells: lines that look like a bug without running any test, as they depart from their file's habits."""

from __future__ import annotations

import ast
import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from .names import nodes_in, unused_in, variadics_of
from .sites import FUNCTIONS, Function, Site, name_of
from .source import Source


def smells_of(site: Site) -> Iterator[tuple[str, str, float]]:
    """The site's smells, each with a name, a description and a strength."""
    if site.is_idle:
        yield "has no effect", "it has no effect", 1
    for first, second in crossed_arguments(site):
        yield "crosses its arguments", f"it passes `{first.id}` where `{second.id}` is asked for", 1
    for parameter, _, usual in islice(unusual_defaults(site), 1):  # several unusual defaults are a style, so count one
        yield "has an unusual default", f"other functions give `{parameter}` the default `{usual}`", 1
    for name in doubled_names(site)[:1]:
        yield "has a name twice", f"it has `{name.id}` twice", 1
    for rest in _unused_variadics(site):
        calls = {node.lineno for node in nodes_in(site.functions[-1]) if isinstance(node, ast.Call)}
        yield "could pass on the rest", f"its function passes `{rest}` nowhere", min(2 / len(calls), 1)


@functools.cache
def _definitions(source: Source) -> dict[str, list[Function]]:
    found = defaultdict(list)
    for node in source.nodes:
        if isinstance(node, FUNCTIONS):
            found[node.name].append(node)
    return dict(found)


def crossed_arguments(site: Site) -> Iterator[tuple[ast.Name, ast.Name]]:
    """Two variables that are each passed as the parameter of the other's name."""
    for call in site.find(ast.Call):
        for callee in _definitions(site.source).get(name_of(call.func), [])[:1]:
            parameters = [parameter.arg for parameter in callee.args.args if parameter.arg not in ("self", "cls")]
            passed = {name: argument for name, argument in zip(parameters, call.args) if isinstance(argument, ast.Name)}
            for name, argument in passed.items():
                if argument.id > name and argument.id in passed and passed[argument.id].id == name:
                    yield argument, passed[argument.id]


def doubled_names(site: Site) -> list[ast.Name]:
    """A variable that is passed twice in one call, or compared with itself."""
    found = []
    for node in site.find(ast.Call, ast.Compare):
        parts = node.args if isinstance(node, ast.Call) else [node.left, *node.comparators]
        names = [part for part in parts if isinstance(part, ast.Name)]
        found += [name for name in names if sum(name.id == twin.id for twin in names) > 1]
    return found


def _unused_variadics(site: Site) -> list[str]:
    """The `*args` and `**kwargs` that a call here could have been given, and that nothing reads."""
    if not (site.function and site.find(ast.Call)):
        return []
    return [starred for name, starred in variadics_of(site.function).items() if name in unused_in(site.function)]


def defaults_of(function: Function) -> Iterator[tuple[str, Any]]:
    given = function.args
    positional = zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1])
    pairs = [*positional, *zip(given.kwonlyargs, given.kw_defaults)]
    return ((parameter.arg, value) for parameter, value in pairs if value)


@functools.cache
def _usual_defaults(source: Source) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for function in chain.from_iterable(_definitions(source).values()):
        for name, value in defaults_of(function):
            found[name][source.segment(value)] += 1
    return found


def unusual_defaults(site: Site) -> Iterator[tuple[str, ast.expr, str]]:
    for name, value in defaults_of(site.node) if isinstance(site.node, FUNCTIONS) else ():
        others = _usual_defaults(site.source)[name] - Counter([site.source.segment(value)])
        if len(others) == 1 and site.source.segment(value) not in others:
            yield name, value, next(iter(others))
