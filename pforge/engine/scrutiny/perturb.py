"""Rewrites a test with one input changed, so that its assertions record the values they see and check nothing."""

from __future__ import annotations

import ast
import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..code.names import IDENTIFIER
from ..code.sites import blocks_of

SEE = "__pforge_see__"  # a name in `builtins`, where every module finds it
MOST_INPUTS, LONGEST_STRING = 14, 60
NODE_SECONDS = 1e-5


class Perturbation(NamedTuple):
    position: int  # among the inputs
    old: str
    new: str


def neighbours(value: Any) -> list[Any]:
    """Values like this one: next to it, at the usual edges, and of another size."""
    if isinstance(value, bool):
        return [not value]
    found: list[Any]
    if isinstance(value, (int, float)):
        found = [value + 1, value - 1, type(value)(0), -value, value * 10 + 7, type(value)(value / 2)]
    elif isinstance(value, (str, bytes)):
        half = len(value) // 2
        found = [value[:0], value[:half], value[half:], value * 2, value.swapcase(), value[::-1]]
    elif isinstance(value, (list, tuple)):
        found = [value[:0], value[:1], value[1:], value * 2, value[::-1]]
    else:
        found = [{}, dict(list(value.items())[1:])] if isinstance(value, dict) else [0] if value is None else []
    return [near for index, near in enumerate(found) if near != value and near not in found[:index]]


def _literal(node: ast.AST) -> list[Any]:
    """A list that holds the node's value if the node is a literal, and is empty otherwise."""
    try:
        return [ast.literal_eval(node)] if isinstance(node, ast.expr) else []
    except (ValueError, TypeError, RecursionError):
        return []


def _observed(statement: ast.stmt) -> ast.expr | None:
    """What a check looks at."""
    sides: list[ast.expr] = []
    if isinstance(statement, ast.Assert):
        test = statement.test
        equality = isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], (ast.Eq, ast.Is))
        sides = [test.left, *test.comparators] if equality and isinstance(test, ast.Compare) else [test]
    elif isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        name = getattr(call.func, "attr", "")
        sides = call.args[:2] if name.startswith("assert") and not name.startswith(("assertRaises", "assert_")) else []
    return max(sides, key=lambda side: (not _literal(side), "(" in ast.unparse(side)), default=None)


class Probe:
    """A test function, with its parameters written into it and its checks reduced to what they look at."""

    def __init__(self, function: ast.FunctionDef, parameters: dict[str, Any], line: int) -> None:
        self._function: Any = copy.deepcopy(function)
        self._function.decorator_list, self._line = [], line
        given = ((name, repr(value)) for name, value in parameters.items() if _is_plain(value))
        self._given = [(name, text) for name, text in given if is_literal(text)]
        self.is_whole = len(self._given) == len(parameters)
        self._function.body[:0] = [ast.parse(f"{name} = {text}").body[0] for name, text in self._given]
        self._checks: list[Any] = []
        blocks = [self._function.body]
        for block in blocks:
            for index, statement in enumerate(block):
                blocks += blocks_of(statement)
                if observed := _observed(statement):
                    block[index] = ast.copy_location(ast.Expr(observed), statement)
                    self._checks.append(block[index])
        self._inputs = sorted(self._inputs_in(self._function.body), key=self._distance)[:MOST_INPUTS]
        self.has_inputs = bool(self._inputs)
        self.seconds = NODE_SECONDS * sum(1 for _ in ast.walk(self._function))  # to make one variant, estimated

    def perturbations(self) -> list[Perturbation]:
        """The nearest neighbour of every input first."""
        found = [
            (rank, Perturbation(position, ast.unparse(node), repr(new)))
            for position, node in enumerate(self._inputs)
            for rank, new in enumerate(neighbours(ast.literal_eval(node)))
        ]
        return [perturbation for _, perturbation in sorted(found)]

    def replacements(self, strings: Sequence[str]) -> list[Perturbation]:
        """Each of the strings, in the place of each input that is a string."""
        places = (place for place in enumerate(self._inputs) if isinstance(ast.literal_eval(place[1]), str))
        return [Perturbation(position, ast.unparse(node), repr(new)) for position, node in places for new in strings]

    def watching(self, change: Perturbation) -> str:
        function, checks = self._perturbed(change)
        for number, check in enumerate(checks):
            check.value = ast.Call(ast.Name(SEE, ast.Load()), [ast.Constant(number), check.value], [])
        return ast.unparse(function)

    def asserting(self, change: Perturbation, number: int, expected: str) -> str:
        """A test for people to keep. It goes as far as one check, and makes only that."""
        function, checks = self._perturbed(change)
        check = checks[number]
        last = next(index for index, node in enumerate(function.body) if check in ast.walk(node))
        function.body = [node for node in function.body[: last + 1] if node is check or node not in checks]
        check.value = ast.Name(f"assert {ast.unparse(_operand(check.value))} == {expected}", ast.Load())
        words = Counter(IDENTIFIER.findall("\n".join(map(ast.unparse, function.body))))
        unread = [name for name, _ in self._given if words[name] == 1]
        function.body = [node for node in function.body if ast.unparse(node).partition(" = ")[0] not in unread]
        function.args.args = [parameter for parameter in function.args.args if parameter.arg not in dict(self._given)]
        function.name += "_nearby"
        return ast.unparse(function)

    def subject(self, change: Perturbation, number: int) -> str:
        return ast.unparse(self._perturbed(change)[1][number].value)

    def _perturbed(self, change: Perturbation) -> tuple[Any, list[Any]]:
        replaced = {id(self._inputs[change.position]): ast.parse(change.new, mode="eval").body}
        function, checks = copy.deepcopy((self._function, self._checks), replaced)
        return function, checks

    def _inputs_in(self, nodes: list[Any]) -> Iterator[ast.expr]:
        for node in nodes:
            found = _literal(node)
            if found and neighbours(found[0]) and len(ast.unparse(node)) <= LONGEST_STRING:
                yield node
            is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not (is_prose or isinstance(node, (ast.JoinedStr, ast.UnaryOp if found else ()))):
                yield from self._inputs_in(list(ast.iter_child_nodes(node)))

    def _distance(self, node: ast.expr) -> int:
        """How many lines an input is from the failed check. Parameters, which are on line 1, count as nearest."""
        return 0 if node.lineno == 1 else self._line - node.lineno if node.lineno <= self._line else node.lineno


def _is_plain(value: Any) -> bool:
    """Whether `repr` runs none of the project's code. A value that holds itself raises RecursionError."""
    if type(value) in (list, tuple, set, dict):
        return all(map(_is_plain, value.items() if type(value) is dict else value))
    return type(value) in (type(None), bool, int, float, str, bytes)


def is_literal(text: str) -> bool:
    try:
        return bool(_literal(ast.parse(text, mode="eval").body))
    except (SyntaxError, ValueError):
        return False


def _operand(node: ast.expr) -> ast.expr:
    loose = isinstance(node, (ast.Compare, ast.BoolOp, ast.IfExp, ast.UnaryOp, ast.Lambda))
    return ast.Name(f"({ast.unparse(node)})", ast.Load()) if loose else node
