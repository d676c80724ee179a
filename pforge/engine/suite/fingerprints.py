"""Hashes a live value, so that two iterations of a loop can be compared. It runs none of the project's code."""

from __future__ import annotations

import collections
import gc
import itertools
import operator
from collections.abc import Iterator
from types import FunctionType, GeneratorType, ModuleType
from typing import Any

MOST_PARTS, AT_EACH_END = 200, 8
SCALARS = (type(None), bool, int, float, complex, str, bytes)
CONTAINERS = (list, tuple, dict, set, frozenset, bytearray, collections.deque)


def fingerprint(value: object) -> int:
    """Equal for a value that has not changed, as far as its nearest parts show."""
    pending, marks, seen = [value], list[object](), set[int]()
    for part in itertools.islice(pending, MOST_PARTS):
        kind = type(part)
        if kind in SCALARS:
            marks.append(part if part == part else "nan")
        elif id(part) not in seen and not issubclass(kind, (type, ModuleType)):
            seen.add(id(part))
            marks.append(kind)
            pending += _parts(part, kind)
    return hash(tuple(marks))


def _parts(value: Any, kind: type) -> Iterator[object]:
    if base := next((container for container in CONTAINERS if issubclass(kind, container)), None):
        items = dict.items(value) if base is dict else value if kind is base else list(gc.get_referents(value))
        yield len(items)
        yield from itertools.islice(items, AT_EACH_END)
        yield from () if isinstance(items, (set, frozenset)) else itertools.islice(reversed(items), AT_EACH_END)
    elif kind is FunctionType:
        yield from (value.__closure__, *map(value.__globals__.get, value.__code__.co_names))
    elif kind is GeneratorType:
        yield value.gi_frame and dict(value.gi_frame.f_locals)
    else:
        if kind.__module__ in ("builtins", "itertools") and hasattr(kind, "__next__"):
            yield repr(value) if kind is itertools.count else operator.length_hint(value)
        yield from gc.get_referents(value)[: 4 * AT_EACH_END]
