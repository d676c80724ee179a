"""Static analysis of names: which are bound where, which are unused, and which look alike."""

from __future__ import annotations

import ast
import functools
import re

from .sites import DEFINITIONS, Function, sites_of
from .source import Source

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
IDENTIFIER = re.compile(r"[^\W\d]\w*")


def bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names if alias.name != "*"]
    if isinstance(node, (*DEFINITIONS, ast.ExceptHandler)):
        return [node.name] if node.name else []
    return []


def bound_in(scope: ast.AST) -> set[str]:
    return {name for node in ast.walk(scope) for name in bound_by(node)}


@functools.cache
def nodes_in(scope: ast.AST) -> list[ast.AST]:
    return list(ast.walk(scope))


@functools.cache
def locals_of(function: Function) -> list[str]:
    return list(dict.fromkeys(name for node in nodes_in(function)[1:] for name in bound_by(node)))


def parameters_of(function: Function) -> list[str]:
    found = function.args
    every = [*found.posonlyargs, *found.args, found.vararg, *found.kwonlyargs, found.kwarg]
    return [parameter.arg for parameter in every if parameter]


def variadics_of(function: Function) -> dict[str, str]:
    """The names of the function's `*args` and `**kwargs`, each mapped to its spelling with the stars."""
    variadics = ("*", function.args.vararg), ("**", function.args.kwarg)
    return {parameter.arg: stars + parameter.arg for stars, parameter in variadics if parameter}


@functools.cache
def globals_of(source: Source) -> list[str]:
    names: list[str] = []
    for site in sites_of(source).values():
        if not any(isinstance(node, DEFINITIONS) for node in site.around):
            names += [*bound_by(site.node), *(name for node in site.find(ast.Name) for name in bound_by(node))]
    return list(dict.fromkeys(names))


def reads_in(scope: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(scope) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


@functools.cache
def unused_in(function: Function) -> frozenset[str]:
    """Parameters and variables that nothing reads. A bug often leaves such a name behind."""
    names = set(locals_of(function)) - reads_in(function) - {"self", "cls"}
    return frozenset(name for name in names if not name.startswith("_"))


@functools.cache
def distance(first: str, second: str) -> int:
    """The Damerau-Levenshtein distance, capped at 3. Swapping two neighbouring letters counts as one edit."""
    if abs(len(first) - len(second)) > 2 or len(set(first) ^ set(second)) > 4:
        return 3
    older: list[int] = []
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        new = [i]
        for j, b in enumerate(second, 1):
            cost = min(row[j] + 1, new[-1] + 1, row[j - 1] + (a != b))
            if i > 1 and j > 1 and a == second[j - 2] and first[i - 2] == b:
                cost = min(cost, older[j - 2] + 1)
            new.append(cost)
        older, row = row, new
    return min(row[-1], 3)


@functools.cache
def words_of(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in WORD.findall(name))


def likeness(first: str, second: str) -> float:
    """1 for unrelated names, and more the easier it is to write one for the other."""
    score = 1.0
    if min(len(first), len(second)) > 2:
        score += {0: 8, 1: 8, 2: 3}.get(distance(first.lower(), second.lower()), 0)
        score += 2 * (first in second or second in first)
    ours, theirs = words_of(first), words_of(second)
    return score + 5 * len(ours & theirs) / (len(ours | theirs) or 1)
