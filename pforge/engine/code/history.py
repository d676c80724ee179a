"""Diffs a file against the older versions that the host found in git, to see what the user changed lately."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Sequence
from typing import NamedTuple

from .naturalness import tokens_of
from .source import Source

LONG = 1000  # above this many lines or tokens, difflib skips the commonest ones, since matching is quadratic
TYPO = 2  # the distance in tokens of a typo: one token removed, one added
REWRITTEN = 3  # the fewest tokens that a rewrite drops


class Hunk(NamedTuple):
    lines: range  # in the present file; empty where lines were only removed
    old: str

    @property
    def around(self) -> range:
        """The hunk's lines or, for a pure deletion, the lines on either side."""
        return self.lines or range(self.lines.start - 1, self.lines.start + 1)


@functools.cache
def hunks(older: Source, present: Source) -> list[Hunk]:
    matcher = difflib.SequenceMatcher(None, older.lines, present.lines, autojunk=len(present.lines) > LONG)
    return [
        Hunk(range(start + 1, end + 1), "".join(older.lines[old_start:old_end]))
        for tag, old_start, old_end, start, end in matcher.get_opcodes()
        if tag != "equal"
    ]


def takes_back(older: Source, present: Source, patched: Source) -> bool:
    """Whether a patch moves the file towards its older version, by more than a typo that broke the syntax."""
    return _apart(older, present) - _apart(older, patched) > (0 if present.tree else TYPO)


def is_rewrite(hunk: Hunk, present: Source) -> bool:
    """Whether the hunk replaces old code, as opposed to mainly adding to it."""
    old, new = tokens_of(hunk.old), tokens_of("".join(map(present.line, hunk.lines)))
    return len(old) - _shared(old, new) >= max(REWRITTEN, len(old) / 3)


def _apart(older: Source, newer: Source) -> int:
    """The number of tokens by which two versions differ."""
    total = 0
    for hunk in hunks(older, newer):
        old, new = tokens_of(hunk.old), tokens_of("".join(map(newer.line, hunk.lines)))
        total += len(old) + len(new) - 2 * _shared(old, new)
    return total


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > LONG)
    return sum(block.size for block in matcher.get_matching_blocks())
