"""Delta debugging: shrinks a list to the items that matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def smallest(items: Sequence[Item], suffices: Callable[[list[Item]], bool]) -> list[Item]:
    """Zeller's ddmin: a part of the items that suffices, and from which no single item can be left out."""
    kept, parts = list(items), 2
    while len(kept) > 1:
        cuts = [len(kept) * number // parts for number in range(parts + 1)]
        pieces = [kept[start:end] for start, end in zip(cuts, cuts[1:])]
        rests = [kept[:start] + kept[end:] for start, end in zip(cuts, cuts[1:])] if parts > 2 else []
        if piece := next(filter(suffices, pieces), None):
            kept, parts = piece, 2
        elif rest := next(filter(suffices, rests), None):
            kept, parts = rest, max(parts - 1, 2)
        elif parts < len(kept):
            parts = min(2 * parts, len(kept))
        else:
            break
    return kept
