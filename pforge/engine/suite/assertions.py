"""A cheap rewriting of assertions for trials. Every run whose verdict the user sees has pytest's own.

pytest keeps every part of an assertion, to explain it. A search needs only the two sides of an equality.
The other parts live just as long as with pytest, since a test may rest on that: `assert id(A()) != id(A())`.
"""

from __future__ import annotations

import ast
import functools
import re
from types import FrameType
from typing import Any

from ..code.sites import blocks_of

SIDES = ("@pforge_left", "@pforge_right")  # no source can spell these names
HELPER = re.compile(r"(?i)assert|check|equal")  # in the name of a function
COMPUTED = (ast.Call, ast.Attribute, ast.BinOp, ast.UnaryOp)
COMPOUND = (*COMPUTED, ast.BoolOp, ast.Compare, ast.Starred, ast.keyword)


@functools.cache
def syntax_of(file: str, kinds: tuple[type[ast.AST], ...]) -> list[Any]:
    """The nodes of the given kinds in a source file."""
    try:
        with open(file, "rb") as opened:
            return [node for node in ast.walk(ast.parse(opened.read())) if isinstance(node, kinds)]
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []


def rewritten_at(frame: FrameType, line: int) -> ast.Assert | None:
    """The assertion on that line, if pytest has rewritten the module's assertions."""
    found = syntax_of(frame.f_code.co_filename, (ast.Assert,)) if "@pytest_ar" in frame.f_globals else []
    return next((node for node in found if node.lineno <= line <= node.end_lineno), None)


def compared_by_helper(frame: FrameType, line: int) -> list[str]:
    """The two variables in a helper's `assert got == wanted`. pytest does not rewrite the modules of helpers."""
    found = syntax_of(frame.f_code.co_filename, (ast.Assert,)) if HELPER.search(frame.f_code.co_name) else []
    tests = (node.test for node in found if node.lineno == line and is_equality(node.test))
    sides = [side for test in tests for side in (test.left, *test.comparators)]
    return [side.id for side in sides] if len(sides) == 2 and all(isinstance(one, ast.Name) for one in sides) else []


def is_equality(test: ast.expr) -> bool:
    return isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], (ast.Eq, ast.Is))


def rewrite_asserts(module: ast.Module, *_: object) -> None:
    pending: list[Any] = [module.body]
    for block in pending:
        for statement in block:
            pending += blocks_of(statement)
        block[:] = [new for old in block for new in (_rewritten(old) if isinstance(old, ast.Assert) else [old])]


def _rewritten(statement: ast.Assert) -> list[ast.stmt]:
    """An `if` and a `raise`, so that `python -O` cannot switch the check off."""
    at: dict[str, Any] = {name: getattr(statement, name) for name in statement._attributes}
    if statement.end_lineno != statement.lineno:  # a failure anywhere in it is reported on its first line
        for node in (node for node in ast.walk(statement.test) if node._attributes):
            ast.copy_location(node, statement)
    names = list[str]()
    test, message = _with_parts_kept(statement.test, names), [statement.msg] if statement.msg else []
    error = ast.Call(ast.Name("AssertionError", ast.Load(), **at), message, [], **at)
    steps: list[ast.stmt] = [ast.If(ast.UnaryOp(ast.Not(), test, **at), [ast.Raise(error, None, **at)], [], **at)]
    if is_equality(test):
        sides = zip(SIDES, (test.left, test.comparators[0]))
        steps[:0] = [ast.Assign([ast.Name(name, ast.Store(), **at)], side, **at) for name, side in sides]
        test.left, test.comparators[0] = (ast.Name(name, ast.Load(), **at) for name in SIDES)
        steps.append(ast.Delete([ast.Name(name, ast.Del(), **at) for name in SIDES], **at))
    if names:
        steps.append(ast.Assign([ast.Name(name, ast.Store(), **at) for name in names], ast.Constant(None, **at), **at))
    return steps


def _with_parts_kept(node: Any, names: list[str]) -> Any:
    """Bind each computed operand of `node` to a new name, which keeps its value alive."""

    def kept(part: Any) -> Any:
        _with_parts_kept(part, names)
        if not isinstance(part, COMPUTED) or isinstance(node, ast.Compare) or part is getattr(node, "func", None):
            return part
        names.append(f"@pforge_part{len(names)}")
        at: dict[str, Any] = {name: getattr(part, name) for name in part._attributes}
        return ast.NamedExpr(ast.Name(names[-1], ast.Store(), **at), part, **at)

    for field, value in ast.iter_fields(node) if isinstance(node, COMPOUND) else ():
        setattr(node, field, list(map(kept, value)) if isinstance(value, list) else kept(value))
    return node
