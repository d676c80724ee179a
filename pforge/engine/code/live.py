"""Evaluates expressions over the variables that a failing test had at a site. Works only in the fork that ran it."""

from __future__ import annotations

import builtins
import functools
from types import CodeType
from typing import Any

UNKNOWN: Any = object()


@functools.cache
def _compiled(expression: str) -> CodeType:
    return compile(f"({expression}\n)", "<live>", "eval")


class Live:
    def __init__(self, module: dict[str, Any] | None = None, arrivals: list[dict[str, Any]] | None = None) -> None:
        self.module = module or {}
        self.arrivals = arrivals or []  # the local variables, for each time that the test reached the site
        self._seen: dict[str, list[Any]] = {}

    def __bool__(self) -> bool:
        return bool(self.module)

    def samples(self, expression: str) -> list[Any]:
        """The expression's value at each arrival, leaving out the arrivals at which it raises."""
        if expression not in self._seen:
            self._seen[expression] = []
            for variables in self.arrivals or [{}]:
                try:
                    value = eval(_compiled(expression), self.module or {"__builtins__": builtins}, variables)
                except (Exception, SystemExit):
                    continue
                self._seen[expression].append(value)
        return self._seen[expression]

    def value(self, expression: str) -> Any:
        samples = self.samples(expression)
        return next((sample for sample in samples if sample is not None), samples[0] if samples else UNKNOWN)

    def truths(self, condition: str) -> set[bool]:
        return set(self.samples(f"bool({condition})"))


def fit(old: Any, new: Any) -> float:
    """How well one value could stand where another stood, by their types."""
    if old is UNKNOWN or new is UNKNOWN:
        return 0.4
    if old is None or new is None:
        return 0.7 if old is new else 0.4
    if callable(old) != callable(new):
        return 0.02
    if isinstance(old, type) and isinstance(new, type):
        return 1.0 if issubclass(old, BaseException) == issubclass(new, BaseException) else 0.02
    if type(old) is type(new):
        return 1.0
    families = ((int, float), (list, tuple, set, frozenset, dict), (str, bytes))
    related = any(isinstance(old, family) and isinstance(new, family) for family in families)
    return 0.5 if related or callable(old) or isinstance(old, type(new)) or isinstance(new, type(old)) else 0.12
