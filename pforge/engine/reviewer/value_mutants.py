"""Mutates a value and keeps its type, so that only an assertion about its content can tell."""

from __future__ import annotations

import contextlib
import copy
import datetime
import numbers
from typing import Any

MUTATE = "__pforge_spoil__"  # the name under which mutants find `mutated` among the builtins
DEEPEST = 3


def mutated(value: Any, shrink: bool, depth: int = 0) -> Any:
    """With `shrink`, a collection loses an item and keeps the others as they are."""

    def inner(item: Any) -> Any:
        return mutated(item, shrink, depth + 1) if depth < DEEPEST else item

    with contextlib.suppress(Exception):
        if value is None or isinstance(value, bool):
            return (not value) if value is not None else None if depth else False
        if isinstance(value, (numbers.Number, datetime.timedelta)):
            amount: Any = value
            return -amount - amount if shrink else amount * 2 + type(amount)(1)
        if isinstance(value, datetime.date):
            return value + datetime.timedelta(days=400)
        if isinstance(value, (str, bytes)):
            text: Any = value
            mark = "~" if isinstance(text, str) else b"~"
            return text[len(text) // 2 :] if shrink else text[::-1].swapcase() + mark
        if isinstance(value, dict):
            items = [(key, item if shrink else inner(item)) for key, item in value.items()]
            return type(value)(dict(_resized(items, shrink, ("~", 1))))
        if isinstance(value, (list, tuple, set, frozenset)):
            parts = _resized([item if shrink else inner(item) for item in value], shrink, "~")
            return getattr(value, "_make", type(value))(parts)
        if not callable(value) and vars(value):
            twin = copy.copy(value)
            vars(twin).update({name: inner(item) for name, item in vars(value).items()})
            return twin
    return value


def _resized(items: list[Any], shrink: bool, filler: Any) -> list[Any]:
    return (items[1:] or items * 2 if shrink else items) or [filler]
