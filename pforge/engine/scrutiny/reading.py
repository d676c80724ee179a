"""Asks what can be told from a patch's text alone: would a person write it?"""

from __future__ import annotations

import ast
import difflib
import functools
import keyword
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..code import history
from ..code.names import IDENTIFIER
from ..code.naturalness import tokens_of
from ..code.source import Source
from ..rules.patch_rules import COMMONPLACE
from .findings import Finding
from .patches import Patch

MOST_PLACES = 3  # a slip is seldom made in more
ALIKE = 0.7  # from this similarity, one word counts as a misspelling of another


@functools.cache
def _words(source: Source) -> Counter[str]:
    return Counter(tokens_of(source.text))


@functools.cache
def _lines(source: Source) -> Counter[str]:
    return Counter(line.strip() for line in source.lines)


def _literal(token: str) -> list[Any]:
    """A list that holds the token's value if it is a string or a number worth noting."""
    try:
        return [value] if token[0] in "'0123456789" and (value := ast.literal_eval(token)) not in COMMONPLACE else []
    except (ValueError, SyntaxError):
        return []


def _is_name(token: str) -> bool:
    return bool(IDENTIFIER.fullmatch(token)) and not keyword.iskeyword(token)


def _is_like(word: str, others: list[str]) -> bool:
    return bool(difflib.get_close_matches(word, others, 1, ALIKE))


class Wording:
    """The tokens and lines that a patch removes and adds."""

    def __init__(self, patch: Patch) -> None:
        self._before, self._after = Counter[str](), Counter[str]()
        self._old_lines, self._new_lines = list[tuple[Source, str]](), list[tuple[Source, str]]()
        self._places = 0
        for old, new in patch.files:
            self._before += _words(old)
            self._after += _words(new)
            self._places += len(history.hunks(old, new))
            self._old_lines += [(old, line) for line in _lines(old) - _lines(new)]
            self._new_lines += [(old, line) for line in _lines(new) - _lines(old)]
        self._removed = [token for token in (self._before - self._after).elements() if token != "\n"]
        self._added = [token for token in (self._after - self._before).elements() if token != "\n"]

    def lost_literals(self) -> list[str]:
        """The strings that the patch takes out of their file for good, unless it only corrects their spelling."""
        gone = [token for token in self._removed if not self._after[token] and not _is_like(token, self._added)]
        return [value for token in gone for value in _literal(token) if isinstance(value, str)]

    def findings(self, tests: str) -> Iterator[Finding]:
        """`tests` is the text of the failing tests."""
        removed, added, before, after = self._removed, self._added, self._before, self._after
        yield Finding("tokens removed", math.log1p(len(removed)))
        yield Finding("tokens added", math.log1p(len(added)))
        if self._places > MOST_PLACES:
            yield Finding("scattered", 1, f"It changes {self._places} places, and some of them may have been right.")
        if "except" in added:
            yield Finding("catches the error", 1, "It catches the error, and leaves the error's cause in place.")
        for name in [name for name in removed if _is_name(name) and after[name] == 1][:1]:
            yield Finding("leaves a name unused", 1, f"With it, `{name}` is named only once in its file.")
        if any(before[name] == 1 for name in filter(_is_name, added)):
            yield Finding("uses an unused name", 1)
        if any(not after[token] and _is_like(token, added) for token in removed if len(token) > 3):
            yield Finding("corrects a spelling", 1)
        elif any(not after[token] for token in removed if _is_name(token) or _literal(token)):
            yield Finding("drops the only use", 1)
        foreign = [token for token in added if not before[token] and (_is_name(token) or _literal(token))]
        foreign = [token for token in foreign if not _is_like(token, removed)]
        if copied := [token for token in foreign if _literal(token) and token in tokens_of(tests)]:
            yield Finding("copies from the test", 1, f"It takes {copied[0]} from the test, and may only fit that test.")
        elif foreign:
            yield Finding("brings a foreign word", 1)
        if any(len(line) > 12 and _lines(source)[line] > 1 for source, line in self._old_lines):
            yield Finding("changes a line with a twin", 1)
        if any(len(line) > 12 and _lines(source)[line] for source, line in self._new_lines):
            yield Finding("writes a line with a twin", 1)
