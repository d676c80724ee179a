"""Runs a test again and again with one of its input values varied, and records what its checks see.

The test is compiled once, with each input passed through a function that can swap a value for a neighbour.
"""

from __future__ import annotations

import ast
import builtins
import copy
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..code import names
from ..code.project import Project
from ..code.sites import first_line, name_of
from ..config import project_path
from ..process import forks
from ..protocol.outcomes import ADDRESS
from ..rules.literals import NOTHING, is_commonplace, value_of
from ..trials.runner import Runner

INPUT, SEE = "__pforge_input__", "__pforge_check__"  # names in `builtins`
MOST_INPUTS, MOST_EDITS, LONGEST_INPUT, LONGEST_SIGHT, DEEPEST = 12, 6, 400, 1000, 4
RAISES = "raises "  # begins what is seen in the place of a value
Check = tuple[str, int]  # the expression that an assertion looks at, and how often it was reached before
ENDING: Check = ("", 0)
Sights = dict[Check, str]


class Varied(NamedTuple):
    """What one test sees on one version of the source."""

    own: Sights
    near: list[tuple[Any, list[tuple[Any, Sights]]]]  # each input, with its neighbours


def neighbours(value: Any) -> list[Any]:
    """Values that differ from this one in one place, and so mostly keep whatever an honest rule would look for."""
    if isinstance(value, str):
        places = [index for index, letter in enumerate(value) if letter.isascii() and letter.isalnum()]
        spread = places[:: -(-len(places) // MOST_EDITS) or 1] + places[-1:]
        edited = (value[:index] + _next_to(value[index]) + value[index + 1 :] for index in spread)
        found: list[Any] = [*edited, value[1:], value[:-1], value + value[-1], value[0] + value, f"{value} {value}"]
    elif isinstance(value, list):
        found = [value[1:], value[:-1], value[2:], value + value[-1:], value + value[:2], value * 3]
    else:
        steps = (1, 2, 4, 7, 10, 100, 400) if isinstance(value, int) else (0.01, 0.1, 1, 2, 10)
        sums = [value + step for step in steps] + [value - step for step in steps if step < abs(value)]
        found = [round(near, 9) for near in (*sums, value * 2, value * 10)]
    return [near for index, near in enumerate(found) if near != value and near not in found[:index]]


def _next_to(letter: str) -> str:
    return chr(ord(letter) + (-1 if letter in "9zZ" else 1))


def _parts(value: Any, depth: int = 0) -> Iterator[Any]:
    """The numbers, strings and lists in a value that can be varied."""
    if type(value) in (int, float, str, list) and not is_commonplace(value) and _is_small_and_plain(value):
        yield value
    if type(value) in (list, tuple, dict) and depth < DEEPEST:
        for item in list(value.values() if type(value) is dict else value)[:MOST_INPUTS]:
            yield from _parts(item, depth + 1)


def _is_small_and_plain(value: Any) -> bool:
    def is_plain(part: Any, depth: int) -> bool:
        if type(part) in (list, tuple, dict):
            items = part.items() if type(part) is dict else part
            return depth < DEEPEST and all(is_plain(item, depth + 1) for item in items)
        return type(part) in (int, float, str, bool, type(None))

    return is_plain(value, 0) and len(repr(value)) <= LONGEST_INPUT


def _swapped(value: Any, old: Any, new: Any, depth: int = 0) -> Any:
    """Every occurrence is swapped, so that a key which a test stores and then looks up stays one key."""
    if type(value) is type(old) and _is_small_and_plain(value) and value == old:
        return copy.deepcopy(new)
    if not any(type(part) is type(old) and part == old for part in _parts(value, depth)):
        return value
    if type(value) is dict:
        return {key: _swapped(item, old, new, depth + 1) for key, item in value.items()}
    return type(value)(_swapped(item, old, new, depth + 1) for item in value) if type(value) in (list, tuple) else value


class _Rewriter(ast.NodeTransformer):
    """Passes a test's literals, parameters and global data through INPUT, and reduces each assertion to SEE."""

    def __init__(self, data: set[str]) -> None:
        self._data = data

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.JoinedStr) or type(node).__name__.startswith("Match"):
            return node
        if observed := _observed(node):
            see = f"{SEE}({ast.unparse(observed)!r}"
            value = ast.unparse(self.visit(observed))
            return ast.parse(f"try: {see}, ({value}))\nexcept Exception as _error: {see}, _error, True)").body[0]
        is_data = isinstance(node, ast.Name) and node.id in self._data
        if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and (is_data or value_of(node) is not NOTHING):
            return ast.Call(ast.Name(INPUT, ast.Load()), [node], [])
        return self.generic_visit(node)


def _observed(statement: ast.AST) -> ast.expr | None:
    """The side of an assertion that is not the expected value."""
    if isinstance(statement, ast.Assert):
        test = statement.test
        sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
    elif isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        name = name_of(call.func)
        sides = call.args[:2] if name.startswith("assert") and not name.startswith(("assertRaises", "assert_")) else []
    else:
        return None

    def rank(side: ast.expr) -> tuple[bool, bool, bool]:
        made = name_of(side.func) if isinstance(side, ast.Call) else ""
        is_built = made == "approx" or made[:1].isupper() or made in ("date", "datetime", "timedelta")
        return value_of(side) is NOTHING, not is_built, bool(made)

    return max((side for side in sides if not isinstance(side, ast.Starred)), key=rank, default=None)


def varied(project: Project, runner: Runner, key: str, budget: float, only_failing: bool) -> Varied | None:
    """Call it in a fork. None if the test is no plain function, or if it passes and `only_failing` is set."""
    mode, function = runner.modes(key)[0], inspect.unwrap(getattr(runner.items[key], "function", None))  # type: ignore[arg-type]
    passes = forks.in_fork(lambda: runner.run(key, mode, budget) is None, 2 * budget)
    if passes is only_failing or not _rewrite(project, function):
        return None

    def run(swap: tuple[Any, Any] | None = None) -> tuple[Sights, list[Any]]:
        return _watched(lambda: runner.run(key, mode, budget), swap)

    if not (first := forks.in_fork(run, 2 * budget)):
        return None
    own, inputs = first

    def vary(each: Callable[[tuple[Any, Any]], Any]) -> Varied:
        runs = [(value, [(near, each((value, near))) for near in neighbours(value)]) for value in inputs]
        return Varied(own, [(value, [(near, seen[0]) for near, seen in some if seen]) for value, some in runs])

    def in_one_process() -> Varied | None:
        found = vary(run)
        return found if run()[0] == own else None  # else the code keeps some state from run to run

    found = forks.in_fork(in_one_process, 10 * budget)
    return found or vary(lambda swap: forks.in_fork(functools.partial(run, swap), budget))


def _rewrite(project: Project, function: Any) -> bool:
    if not inspect.isfunction(function) or function.__closure__:
        return False
    source, line = project.source(project_path(function.__code__.co_filename) or ""), function.__code__.co_firstlineno
    nodes = (node for node in (source.nodes if source else []) if isinstance(node, ast.FunctionDef))
    if not (definition := copy.deepcopy(next((node for node in nodes if first_line(node) == line), None))):
        return False
    given = [name for name in names.parameters_of(definition) if name != "self"]
    data = {name for name in names.reads_in(definition) if any(_parts(function.__globals__.get(name)))}
    rewriter = _Rewriter(data - set(names.locals_of(definition)))
    body = definition.body[bool(ast.get_docstring(definition)) :]
    opening = ast.parse("\n".join(f"{name} = {INPUT}({name})" for name in given)).body
    definition.body, definition.decorator_list = [*opening, *map(rewriter.visit, body), ast.Pass()], []
    module = compile(ast.unparse(definition), "<varied>", "exec", dont_inherit=True)
    function.__code__ = [code for code in module.co_consts if inspect.iscode(code)][-1]
    return True


def _watched(run: Callable[[], BaseException | None], swap: tuple[Any, Any] | None) -> tuple[Sights, list[Any]]:
    """What the checks see in one run, and the inputs that it has met."""
    sights: Sights = {}
    inputs: dict[str, Any] = {}
    reached: Counter[str] = Counter()

    def take(value: Any) -> Any:
        inputs.update({} if swap else {repr(part): copy.deepcopy(part) for part in _parts(value)})
        return _swapped(value, *swap) if swap else value

    def see(text: str, value: Any, has_raised: bool = False) -> None:
        shown = RAISES + type(value).__name__ if has_raised else ADDRESS.sub("", repr(value))[:LONGEST_SIGHT]
        sights[text, reached[text]] = shown
        reached[text] += 1

    vars(builtins).update({INPUT: take, SEE: see})
    error = run()
    sights[ENDING] = RAISES + type(error).__name__ if error else "None"
    return sights, list(inputs.values())[:MOST_INPUTS]
