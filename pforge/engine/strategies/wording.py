"""Works out how a literal must change, from the difference between the text that a test got and the one it expected."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Iterator

from ..code.source import parse
from ..protocol.outcomes import Failure

LONGEST_TEXT, LONGEST_SLIP = 600, 12
TOKEN = re.compile(r"\w+|\W")
FIELD = re.compile(r"(\{[^{}]*\}|%(?:\(\w+\))?[-+ #0]*\d*(?:\.\d+)?[sdrf])")


def _sides(failure: Failure) -> list[tuple[str, str]]:
    """The actual text and the expected one, in both orders, since a test may compare them in either."""
    sides = failure.compared or re.findall(r"(?:Regex|Input|regex|message): (.*)", failure.message)
    if len(sides) != 2:
        return []
    first, second = (_unquoted(side)[:LONGEST_TEXT] for side in sides)
    return [(first, second), (second, first)]


def _unquoted(text: str) -> str:
    node = getattr(parse(text, "eval"), "body", None)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else text.replace("\\n", "\n")


def slips(failure: Failure) -> list[tuple[str, str]]:
    """Short pieces of the actual text, each with what the test has in its place."""
    found = []
    for actual, expected in _sides(failure):
        for tag, i, j, k, m in difflib.SequenceMatcher(None, actual, expected, False).get_opcodes():
            if tag != "equal" and max(j - i, m - k) <= LONGEST_SLIP:
                for before, after in ((0, 0), (1, 0), (0, 1), (2, 2)):
                    before = min(before, i, k)
                    found.append((actual[i - before : j + after], expected[k - before : m + after]))
        old_words, new_words = (re.findall(r"\w+", side) for side in (actual, expected))
        found += [pair for pair in zip(old_words, new_words) if pair[0] != pair[1]][:3]
    return [pair for pair in dict.fromkeys(found) if pair[0]][:60]


def differing_numbers(failure: Failure) -> list[tuple[str, str]]:
    """Numbers of the actual text, each with the number that the test has in its place."""
    found = (pair for sides in _sides(failure) for pair in zip(*(re.findall(r"\d+(?:\.\d+)?", side) for side in sides)))
    return [pair for pair in dict.fromkeys(found) if pair[0] != pair[1] and not re.match(r"0\d", pair[1])][:10]


def _edits(actual: str, expected: str) -> list[tuple[int, int, str]]:
    """Spans of the actual text, each with its expected text. They hold whole words."""
    old, new = TOKEN.findall(actual), TOKEN.findall(expected)
    return [
        (len("".join(old[:i])), len("".join(old[:j])), "".join(new[k:m]))
        for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new, False).get_opcodes()
        if tag != "equal"
    ]


def rewordings(failure: Failure, template: str) -> Iterator[str]:
    """Finds the template in the actual text, and makes all the expected edits to it that leave its fields alone."""
    parts = FIELD.split(template)  # the fixed words are at the even places
    if not any(parts[::2]) or len(parts) > 9:
        return
    pattern = "(?s)" + ".+?".join(f"({re.escape(part)})" for part in parts[::2]) + ("" if parts[-1] else "$")
    for actual, expected in _sides(failure):
        for match in list(re.finditer(pattern, actual))[:2]:
            new, edits = list(parts), _edits(actual, expected)
            for index in range(0, len(parts), 2):
                start, end = match.span(index // 2 + 1)
                for first, last, text in reversed(edits):
                    if start <= first and last <= end:
                        new[index] = new[index][: first - start] + text + new[index][last - start :]
            if new != parts:
                yield "".join(new)
