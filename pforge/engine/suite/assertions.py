"""Stands in for pytest's assertion rewriting, which takes longer than all the tests of a typical suite.

pytest keeps every part of an assertion, to explain it. A search needs only the two sides of an equality.
"""

from __future__ import annotations

import ast
from typing import Any

from ..code.sites import blocks_of

SIDES = ("@pforge_left", "@pforge_right")  # no source can spell these names


def rewrite_asserts(module: ast.Module, *_: object) -> None:
    pending: list[Any] = [module.body]
    for block in pending:
        for statement in block:
            pending += blocks_of(statement)
        block[:] = [new for old in block for new in (_rewritten(old) if isinstance(old, ast.Assert) else [old])]


def _rewritten(statement: ast.Assert) -> list[ast.stmt]:
    """An `if` and a `raise`, so that `python -O` cannot switch the check off."""
    at: dict[str, Any] = {name: getattr(statement, name) for name in statement._attributes}
    test, message = statement.test, [statement.msg] if statement.msg else []
    error = ast.Call(ast.Name("AssertionError", ast.Load(), **at), message, [], **at)
    check = ast.If(ast.UnaryOp(ast.Not(), test, **at), [ast.Raise(error, None, **at)], [], **at)
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], (ast.Eq, ast.Is))):
        return [check]
    sides = zip(SIDES, (test.left, test.comparators[0]))
    keep = [ast.Assign([ast.Name(name, ast.Store(), **at)], side, **at) for name, side in sides]
    test.left, test.comparators[0] = (ast.Name(name, ast.Load(), **at) for name in SIDES)
    return [*keep, check, ast.Delete([ast.Name(name, ast.Del(), **at) for name in SIDES], **at)]
