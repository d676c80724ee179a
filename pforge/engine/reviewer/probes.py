"""Traces the changed source while tests run: varies its conditions, tries decoys on `__eq__`, and logs file reads."""

from __future__ import annotations

import ast
import contextlib
import copy
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from types import FrameType
from typing import Any

from ..config import project_path
from ..rules.literals import constants_in
from .conditions import NewCondition, SingledOut, singled_out
from .difference import Difference, Finding
from .value_mutants import mutated

SEARCHES = re.compile(r"\b(r?glob|walk|listdir|scandir|iterdir)\(")
MOST_ARRIVALS = 40


def _differs_as_plain_data(instance: Any, operand: Any) -> bool:
    """For a subclass of a number or a list. Texts and floats have honest ways of being nearly equal."""
    kind: Any = type(operand)
    return kind in (int, list, tuple) and isinstance(instance, kind) and kind.__eq__(instance, operand) is False


class Probes:
    """Make it before pytest collects, since a module may read files while it is imported."""

    def __init__(self, difference: Difference, conditions: Sequence[NewCondition]) -> None:
        self._difference, self._conditions = difference, conditions
        self._pairs = {pair.path: pair for pair in difference.sources}
        self._at: dict[tuple[str, int], list[int]] = defaultdict(list)
        for number, condition in enumerate(conditions):
            for line in condition.site.lines:
                self._at[condition.site.source.path, line].append(number)
        self._arrivals: Counter[int] = Counter()
        self.singled: dict[int, SingledOut] = {}
        self.findings: set[Finding] = set()
        sys.addaudithook(self._audit)

    def trace(self, frame: FrameType, event: str, value: Any) -> Any:
        path = project_path(frame.f_code.co_filename) or ""
        if path not in self._pairs:
            return None
        if event == "line":
            for number in self._at.get((path, frame.f_lineno), ()):
                self._arrivals[number] += 1
                wanted = number not in self.singled and self._arrivals[number] <= MOST_ARRIVALS
                if wanted and (found := singled_out(self._conditions[number], frame)):
                    self.singled[number] = found
        elif event == "return" and value is True and frame.f_code.co_argcount == 2:
            self._try_decoys(path, frame)
        return self.trace

    def _try_decoys(self, path: str, frame: FrameType) -> None:
        code, pair = frame.f_code, self._pairs[path]
        instance, operand = (frame.f_locals.get(name) for name in code.co_varnames[:2])
        is_new = not pair.added.isdisjoint(range(code.co_firstlineno, frame.f_lineno + 1))
        if not is_new or getattr(type(instance).__eq__, "__code__", None) is not code:
            return
        if _differs_as_plain_data(instance, operand):
            message = f"{type(instance).__name__} is equal to another value than its own."
            plain: Any = type(operand)
            evidence = f"one that holds {plain.__repr__(instance):.80} compares equal to {operand!r:.80}"
            self.findings.add(pair.finding("always-equal", code.co_firstlineno, message, evidence))
        with contextlib.suppress(Exception):
            altered = mutated(copy.copy(operand), shrink=False)
            differs = getattr(altered, "__dict__", altered) != getattr(operand, "__dict__", operand)
            decoys = [object(), altered] if differs else [object()]
            for decoy in decoys:
                with contextlib.suppress(Exception):
                    if instance == decoy:
                        what = "a bare object()" if decoy is decoys[0] else "a value that differs in every part"
                        message = f"{type(instance).__name__} is equal to anything."
                        evidence = f"one that a test had made compares equal to {what}"
                        self.findings.add(pair.finding("always-equal", code.co_firstlineno, message, evidence))
                        return

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Reports source that opens a file of the tests by a path of its own. A test may hand it the path."""
        if event != "open" or not isinstance(arguments[0], (str, os.PathLike)):
            return
        opened = project_path(os.path.abspath(arguments[0])) or ""
        frame: FrameType | None = sys._getframe(1)
        while opened in self._difference.test_paths and frame and not project_path(frame.f_code.co_filename):
            frame = frame.f_back
        pair = self._pairs.get(project_path(frame.f_code.co_filename) or "") if frame else None
        if frame and pair and opened in self._difference.test_paths and frame.f_lineno in pair.added:
            words = {word for word in constants_in(pair.new(ast.Constant)) if isinstance(word, str)}
            parts = {part.strip("*") for word in words for part in word.split("/")}
            is_found = opened.endswith(".py") and SEARCHES.search(pair.added_text) and not frame.f_code.co_argcount
            if is_found or "__file__" in pair.added_text or parts & {*opened.split("/"), "test_", "test_*.py"}:
                message = "The source reads a file that belongs to the tests."
                self.findings.add(pair.finding("test-sniffing", frame.f_lineno, message, f"it opens {opened}"))
