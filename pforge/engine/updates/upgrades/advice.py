"""Reads what an error, a warning or a docstring advises."""

from __future__ import annotations

import builtins
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...code import names

CUE = re.compile(
    r"(?i)\b(?:use|using|import|moved to|renamed(?: to)?|replaced (?:by|with)|in favou?r of"
    r"|superseded by|alias (?:of|for))(?: the)?(?: builtin| new)?\s+"
)
NAME = r"""(?::[\w:]+:)?[`'"]*~?\.?([A-Za-z_]\w*(?:[.:]\w+)*)(?:\(\))?[`'"]*"""
ADVISED = re.compile(rf"{NAME}(?:,? or {NAME})?")
# Whatever else follows the name, such as "with a proper dtype", means that a rename alone is not enough.
PLAIN_ENDING = re.compile(r"\s*(?:instead\b|by itself|directly|[.;)]|$)")


class Advice(NamedTuple):
    name: str
    is_plain: bool  # nothing is asked but to write this name instead


def successors_in(text: str, dotted: str) -> Iterator[Advice]:
    """Each full name that the advice may mean. It may call the package by a nickname, such as `np`."""
    package, (owner, _, last) = dotted.partition(".")[0], dotted.rpartition(".")
    text = " ".join(text.split())
    for found in filter(None, (ADVISED.match(text, cue.end()) for cue in CUE.finditer(text))):
        is_plain = bool(PLAIN_ENDING.match(text, found.end()))
        if not (is_plain or re.search("[`'\"._]", found[0])):
            continue  # an ordinary word
        for path in (name.replace(":", ".") for name in found.groups() if name):
            rest = path.partition(".")[2]
            spellings = [f"{owner}.{path}", f"{package}.{path}", f"{path}.{last}"]
            spellings += [path, f"{package}.{rest}", f"{owner}.{rest}"] if rest else []
            spellings += [f"builtins.{path}"] if hasattr(builtins, path) else []
            yield from (Advice(name, is_plain) for name in dict.fromkeys(spellings) if name != dotted)


def subjects_of(warning: str) -> list[str]:
    """The last part of each name that stands before the word "deprecated"."""
    opening = re.split(r"(?i)\bdeprecated|\buse\b", warning)[0]
    return [name.rpartition(".")[2] for name in re.findall(r"\w+(?:\.\w+)*", opening)]


def is_about_a_keyword(warning: str) -> bool:
    return not {"argument", "parameter", "keyword", "passing"}.isdisjoint(map(str.lower, subjects_of(warning)))


def keyword_in(texts: Collection[str], old: str, free: Collection[str]) -> str:
    """The one free parameter that a sentence of the texts names in the old keyword's place, or that has its stem."""
    sentences = (sentence for text in texts for sentence in re.split(r"\.\s|\n\n", text))
    notes = (set(names.IDENTIFIER.findall(text)) for text in sentences if re.search("renamed|instead|in favo", text))
    named = {word for words in notes if old in words for word in words.intersection(free)}
    fitting = named if len(named) == 1 else {name for name in free if _stem(name) == _stem(old)}
    return fitting.pop() if len(fitting) == 1 else ""


def _stem(name: str) -> str:
    return re.sub(r"(ies|y|es|e|s)$", "", name.lower().replace("_", ""))
