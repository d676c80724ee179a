"""Finds the names that a text may refer to: a string in the code, a page of the docs, a settings file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .units import Key, last

WORD = re.compile(r"[^\W\d]\w*")
CHAIN = re.compile(r"\b[^\W\d]\w*(?:[.:][^\W\d]\w*)+")
FROM_IMPORT = re.compile(r"\bfrom +([\w.]+) +import +(\([^)]*\)|.*)")
IMPORT = re.compile(r"\b(?:from +(\w+)[\w.]* +import\b|import +(\w+))")


def keys_in(text: str) -> Iterator[Key]:
    yield from (("word", word) for word in set(WORD.findall(text)))
    for chain in set(CHAIN.findall(text)):
        parts = re.split("[.:]", chain)
        yield from (("member", owner, name) for owner, name in zip(parts, parts[1:]))
    if "import" in text:
        for owner, names in FROM_IMPORT.findall(text):
            yield from (("member", last(owner), name) for name in WORD.findall(names))
        yield from (("package", source or name) for source, name in IMPORT.findall(text))
