"""Raises the recursion limit for deep syntax trees (a chain of 400 `elif`), which the engine walks recursively."""

from __future__ import annotations

import ast
import sys

from .source import Source

USUAL_LIMIT, HIGH_LIMIT = sys.getrecursionlimit(), 12_000
DEEP = 150  # the levels of a tree that the usual limit has room for


def is_deep(source: Source) -> bool:
    level: list[ast.AST] = [source.tree] if source.tree else []
    for _ in range(DEEP):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


def raise_recursion_limit() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), HIGH_LIMIT))


def restore_recursion_limit() -> None:
    """For a process that goes on to run the project's code."""
    sys.setrecursionlimit(USUAL_LIMIT)
