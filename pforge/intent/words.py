"""Tokenizes a request: expands contractions, corrects typos and stems words."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from pforge.intent.lexicon import CONCEPTS, PLAIN

WORD = re.compile(r"<[a-z]+>|--[a-z-]+|[^\W_]+|[.,;:?!\n]|[^\x00-\x7f]")
SPELT_OUT = [
    (re.compile(pattern), words)
    for pattern, words in {
        r"\b(?:can'?t|cannot)\b": "can not",
        r"\bwon'?t\b": "will not",
        r"\b(do|does|did|is|are|was|were|has|have|had|should|would|could|must|need|ai)n'?t\b": r"\1 not",
        r"\blet'?s\b": "let us",
        r"\b(what|where|how|that|there)'?s\b|\b(it|who)'s\b": r"\1\2 is",
        r"\bi'?m\b": "i am",
        r"\b(why|how|what|where)'d\b": r"\1 did",
        r"'re\b": " are",
        r"'ve\b": " have",
        r"'ll\b": " will",
        r"'d\b": " would",
        r"'s\b": "",
        r"\b(?:pls|plz|plx|kindly)\b": "please",
        r"\b(?:thx|ty|thank you|tia)\b": "thanks",
        r"\btl;dr\b": "tldr",
        r"\bgo ahead (?:and|&) ": "please ",
        r"\b(?:nicht|nein|kein|niet|nie|nyet|nao|nunca|jamais)\b": "not",
        r"\bu\b": "you",
        r"\bur\b": "your",
        r"\bw/o\b": "without",
        r"\b(?:ctrl|cmd)[+ -]?z\b": "undo",
        r"\bun-(?=\w)": "un",
        r"\bhard-cod": "hardcod",
        r"(?<!\w)\+1\b": "lgtm",
        r"&+| \+ | n ": " and ",
        r"\s-+\s|[\u2013\u2014\u2026()]|->": " , ",
    }.items()
]
ENDING = re.compile(r"(?<=\w\w\w)(?:ing|ed|es|(?<![su])s|e)$")
KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
LEXICON = frozenset(word for words in CONCEPTS.values() for word in words.split())
COMMON = LEXICON | frozenset(PLAIN.split())
LONGEST_WORD = 24


def stem(word: str) -> str:
    root = ENDING.sub("", re.sub(r"(?<=\w\w)ie[sd]$", "y", word))
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


MEANINGS: dict[str, list[str]] = {}
for _concept, _words in CONCEPTS.items():
    for _stem in dict.fromkeys(map(stem, _words.split())):
        MEANINGS.setdefault(_stem, []).append(_concept)


def words_in(text: str) -> list[str]:
    """Marks of punctuation count as words."""
    text = text.lower().replace("\u2019", "'")
    for pattern, words in SPELT_OUT:
        text = pattern.sub(words, text)
    return WORD.findall(text)


def respelt(word: str, known: frozenset[str]) -> str:
    """The known word that is one typo away, or else the word itself."""
    is_inflected = word.endswith(("ing", "ed", "s")) and stem(word) in MEANINGS
    if word in known or is_inflected or not (word.isalpha() and 1 < len(word) <= LONGEST_WORD):
        return word
    near = [variant for variant in _one_edit_away(word) if variant in known and len(variant) > 2]
    return next((variant for variant in near if stem(variant) in MEANINGS), near[0] if near else word)


def _one_edit_away(word: str) -> Iterator[str]:
    """Likeliest first. In a short word only neighbouring keys are swapped in, as others often give a real word."""
    cuts = [(word[:index], word[index:]) for index in range(len(word) + 1)]
    yield from (head + tail[1] + tail[0] + tail[2:] for head, tail in cuts[:-2])
    yield from (head + letter + tail for head, tail in cuts[1:] for letter in ascii_lowercase)
    yield from (head + tail[1:] for head, tail in cuts[1:-1] if len(word) > 4 or head[-1] == tail[0])
    for head, tail in cuts[1:-1]:
        for letter in ascii_lowercase:
            if len(word) > 4 or tail[0] + letter in KEYBOARD or letter + tail[0] in KEYBOARD:
                yield head + letter + tail[1:]
