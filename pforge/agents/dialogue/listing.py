"""Lays out excerpts of files for a model, within a number of characters. Whatever is left out is said to be."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from pforge.llm.texts import quoted

MOST_NAMED = 30
OVERRUN = 1.5  # the first spans matter most, so they may take the room and half as much again
FIRST_SPANS_SHARE = 0.5  # until they have used this share of it


class Span(NamedTuple):
    path: str
    first: int
    last: int
    label: str = ""


def of(texts: Mapping[str, str], spans: Sequence[Span], outline: Sequence[Span], room: int) -> str:
    """`spans` are taken in order while they fit. The others, and the `outline`, are named by their labels."""
    files, shown, used = {path: text.split("\n") for path, text in texts.items()}, defaultdict[str, set[int]](set), 0

    def missing(span: Span) -> set[int]:
        return set(range(span.first, min(span.last, len(files[span.path])) + 1)) - shown[span.path]

    for span in spans:
        size = sum(len(files[span.path][number - 1]) + 1 for number in missing(span))
        if used + size <= (room * OVERRUN if used < room * FIRST_SPANS_SHARE else room):
            shown[span.path] |= missing(span)
            used += size
    parts = [
        f"{path}:\n" + quoted("\n".join(_lines(files[path], numbers)), longest=None)
        for path, numbers in shown.items()
        if numbers
    ]
    if others := [span for span in dict.fromkeys([*spans, *outline]) if span.label and missing(span)]:
        more = f", and {len(others) - MOST_NAMED} more" if others[MOST_NAMED:] else ""
        parts.append(f"Related definitions that are not shown{more}:\n" + quoted(_index(others[:MOST_NAMED])))
    return "\n\n".join(parts)


def _lines(lines: Sequence[str], numbers: set[int]) -> Iterator[str]:
    for is_shown, run in groupby(enumerate(lines, 1), key=lambda line: line[0] in numbers):
        places, texts = zip(*run, strict=True)
        if is_shown or not "".join(texts).strip():
            yield from texts
        else:
            yield f"[lines {places[0]}-{places[-1] - (places[-1] == len(lines) and not texts[-1])} not shown]"


def _index(spans: Sequence[Span]) -> str:
    by_file = groupby(sorted(spans), key=lambda span: span.path)
    return "\n".join(
        f"{path}: " + "; ".join(f"{span.first}-{span.last} {span.label}" for span in some) for path, some in by_file
    )
