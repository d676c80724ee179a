"""Collects the expressions that strategies build with, from the names in scope, their values and the file's code."""

from __future__ import annotations

import ast
import builtins
import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Sized
from typing import Any, NamedTuple

from ..code import names
from ..code.live import UNKNOWN, fit
from ..code.sites import FUNCTIONS, name_of
from ..code.source import Source
from .edit_context import ATOM, COMPARISON, NOT, EditContext, binding

Weighted = dict[str, float]
PURE = {"len", "abs", "int", "float", "str", "round", "min", "max", "sum", "sorted", "bool", "repr"}


class Snippet(NamedTuple):
    """A piece of the file, on one line, with the variables that it needs."""

    text: str
    free: frozenset[str]
    line: int
    binds: int


def likeliest(weights: Weighted, most: int) -> Weighted:
    return dict(sorted(weights.items(), key=lambda pair: -pair[1])[:most])


def snippet(source: Source, node: Any) -> Snippet:
    text = source.segment(node)
    used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    looped = (part.target for part in ast.walk(node) if isinstance(part, ast.comprehension))
    used -= {name for target in looped for name in names.bound_in(target)}
    free = frozenset(name for name in used if not hasattr(builtins, name)) - set(names.globals_of(source))
    return Snippet(ast.unparse(node) if "\n" in text else text, free, node.lineno, binding(node))


def nearness(context: EditContext, line: int) -> float:
    """Code in the same function is the likeliest to be needed again, then code close by."""
    functions = context.site.functions
    if functions and functions[0].lineno <= line <= (functions[0].end_lineno or 0):
        return 1.0
    return 0.5 if abs(line - context.site.line) < 80 else 0.25


def adapted(context: EditContext, piece: Snippet, extra: frozenset[str] = frozenset()) -> Iterator[tuple[str, float]]:
    """The snippet as it is if its variables exist here; if just one does not, with each local in its place."""
    missing = piece.free.difference(context.variables, extra)
    weight = nearness(context, piece.line)
    if not missing:
        yield piece.text, weight
    elif len(missing) == 1 and (old := min(missing)) not in ("self", "cls"):
        pattern = re.compile(rf"(?<![\w.'\"]){re.escape(old)}\b")
        for name in context.variables[:10]:
            if name not in piece.free and name not in ("self", "cls"):
                yield pattern.sub(name, piece.text), 0.04 * weight * names.likeness(old, name)


def values(context: EditContext, most: int = 30) -> Weighted:
    """The variables and attribute chains that the function works with, weighted by how close they are to the site."""
    found: Weighted = {}
    for node in context.neighbourhood:
        if isinstance(node, (ast.Name, ast.arg, ast.Attribute)):
            text = node.arg if isinstance(node, ast.arg) else context.text(node)
            if re.fullmatch(r"\w+(\.\w+){0,2}", text) and text.partition(".")[0] in context.variables:
                close = 0.4 + 0.6 / (1 + abs(node.lineno - context.site.line) / 2)
                found[text] = max(found.get(text, 0), close * (0.7 if "." in text else 1))
    owner = context.live.value("self")
    for name in list(getattr(owner, "__dict__", ()))[:30]:
        found.setdefault(f"self.{name}", 0.2)
    for name in context.unused.intersection(found):
        found[name] *= 4
    if context.live.arrivals:
        found = {text: weight for text, weight in found.items() if _is_data(context, text)}
    return likeliest(found, most)


def is_pure(node: ast.AST, methods: Sequence[str] = ()) -> bool:
    """Whether the expression calls only builtins and these methods, so that evaluating it again changes nothing."""
    called = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
    return all(name_of(callee) in (PURE if isinstance(callee, ast.Name) else methods) for callee in called)


def is_generator(function: Any) -> bool:
    """Whether a function yields; or a loop, in the function around it."""
    pending = list(function.body)
    for node in pending:
        pending += [] if isinstance(node, (*FUNCTIONS, ast.Lambda)) else list(ast.iter_child_nodes(node))
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in pending)


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def could_replace(old: Any, new: Any) -> bool:
    return fit(old, new) >= 0.4 and isinstance(old, bool) == isinstance(new, bool)


def _is_data(context: EditContext, text: str) -> bool:
    value = context.live.value(text)
    return "." not in text or (value is not UNKNOWN and not callable(value))


@functools.cache
def _tests_in(source: Source) -> list[Snippet]:
    pending = [node.test for node in source.nodes if isinstance(node, (ast.If, ast.While, ast.IfExp))]
    pending += [node for node in source.nodes if isinstance(node, ast.Compare)]
    found = {}
    for node in pending:
        if isinstance(node, ast.BoolOp):
            pending.extend(node.values)
        elif isinstance(node, ast.UnaryOp):
            pending.append(node.operand)
        found[node] = snippet(source, node)
    return [piece for piece in found.values() if piece.free and len(piece.text) < 90]


def conditions(context: EditContext) -> dict[str, tuple[float, int]]:
    """Conditions that can be asked here, each with its weight and how tightly it binds."""
    found: dict[str, tuple[float, int]] = {}

    def offer(text: str, weight: float, binds: int) -> None:
        found[text] = min(weight + found.get(text, (0.0, 0))[0], max(weight, 2.0)), binds

    for piece in _tests_in(context.source):
        for text, weight in adapted(context, piece):
            offer(text, weight, piece.binds)
            if piece.binds == ATOM:
                offer(f"not {text}", 0.6 * weight, NOT)
    known = values(context)
    for name, weight in known.items():
        for text, share, binds in _questions(name, context.live.value(name)):
            offer(text, weight * share, binds)
    nearest = [(name, weight, context.live.value(name)) for name, weight in list(known.items())[:10]]
    for first, first_weight, first_value in nearest:
        for second, second_weight, second_value in nearest:
            if first != second:
                for text in _relations(first, first_value, second, second_value):
                    offer(text, 0.2 * first_weight * second_weight, NOT if text.startswith("not ") else COMPARISON)
        for text, share in _of_its_kind(context, first, first_value):
            offer(text, first_weight * share, ATOM)
    return found


def _of_its_kind(context: EditContext, name: str, value: Any) -> Iterator[tuple[str, float]]:
    """`isinstance` tests for the project's classes, and prefix or suffix tests if the function has some already."""
    for kind in type(value).__mro__[:2] if name not in ("self", "cls") else ():
        if context.live.module.get(kind.__name__) is kind:
            yield f"isinstance({name}, {kind.__name__})", 0.5
    asked = {node.attr for node in context.neighbourhood if isinstance(node, ast.Attribute)}
    for method in sorted(asked & {"startswith", "endswith"}) if isinstance(value, str) else ():
        for size in range(1, min(len(value), 4)):
            yield f"{name}.{method}({value[:size] if method == 'startswith' else value[-size:]!r})", 0.15


def conditions_that_can_be(context: EditContext, wanted: bool) -> dict[str, tuple[float, int]]:
    """Conditions, with those that the failing test never makes `wanted` pushed to the back."""
    if not context.live.arrivals:
        return conditions(context)
    found = {}
    for text, (weight, binds) in conditions(context).items():
        truths = context.live.truths(text)
        found[text] = weight * (1.0 if wanted in truths else 0.05 if truths else 0.02), binds
    return found


def likeliest_conditions(context: EditContext, wanted: bool, most: int) -> Weighted:
    return likeliest({text: weight for text, (weight, _) in conditions_that_can_be(context, wanted).items()}, most)


def _questions(name: str, value: Any) -> Iterator[tuple[str, float, int]]:
    yield name, 0.7, ATOM
    yield f"not {name}", 0.7, NOT
    if name in ("self", "cls"):
        return
    yield f"{name} is None", 0.6, COMPARISON
    yield f"{name} is not None", 0.6, COMPARISON
    if is_number(value):
        for question in ("== 0", "!= 0", "> 0", "< 0", "<= 0", ">= 0", "== 1", "!= 1", "> 1", "< 1"):
            yield f"{name} {question}", 0.25, COMPARISON
    if isinstance(value, Sized):
        for question in ("== 1", "> 1", "!= 1", "== 2", "< 2"):
            yield f"len({name}) {question}", 0.12, COMPARISON
    kinds = {"str", "int"} if value is UNKNOWN else {"str", "int", "float", "list", "tuple", "dict", "bytes"}
    for kind in sorted(kinds):
        share = 0.2 if type(value).__name__ == kind else 0.04
        yield f"isinstance({name}, {kind})", share, ATOM
        yield f"not isinstance({name}, {kind})", 0.05, NOT


def _relations(first: str, first_value: Any, second: str, second_value: Any) -> Iterator[str]:
    numbers = is_number(first_value) and is_number(second_value)
    if first < second and (numbers or type(first_value) is type(second_value)):
        symbols = ["==", "!=", *(["<", "<=", ">", ">="] if numbers else ["is", "is not"])]
        yield from (f"{first} {symbol} {second}" for symbol in symbols)
    if isinstance(second_value, (dict, set, frozenset, list, tuple)):
        yield f"{first} in {second}"
        yield f"{first} not in {second}"
    if isinstance(first_value, int) and isinstance(second_value, Sized):
        yield f"{first} < len({second})"
        yield f"{first} >= len({second})"
        yield f"not 0 <= {first} < len({second})"


@functools.cache
def constants_in(source: Source) -> list[ast.Constant]:
    prose = {node.value for node in source.nodes if isinstance(node, ast.Expr)}
    return [node for node in source.nodes if isinstance(node, ast.Constant) and node not in prose]


def constants(context: EditContext, kind: type | tuple[type, ...]) -> dict[Any, float]:
    found: dict[Any, float] = {}
    for node in constants_in(context.source):
        if isinstance(node.value, kind) and not isinstance(node.value, bool):
            found[node.value] = max(found.get(node.value, 0), nearness(context, node.lineno))
    return found


@functools.cache
def word_counts(source: Source) -> Counter[str]:
    """How often the file reads each name and attribute."""
    named = (node for node in source.nodes if isinstance(node, (ast.Name, ast.Attribute)))
    return Counter(node.id if isinstance(node, ast.Name) else f".{node.attr}" for node in named)


@functools.cache
def calls_in(source: Source) -> list[ast.Call]:
    return [node for node in source.nodes if isinstance(node, ast.Call)]
