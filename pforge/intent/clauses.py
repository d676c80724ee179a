"""Splits a request into clauses, and strips the courtesies before each verb."""

import re
from typing import NamedTuple

BREAK = re.compile(
    r"([.,;:?!\n]|\b(?:and|then|but|so|because|plus)\b|(?=\bwithout\b)|(?=--apply)"
    r"|(?<=lgtm )(?!<job>|on|for)|(?<=looks good )(?!to |enough))"
)
COURTESY = re.compile(
    r"(?:(?:please|hey|hi|hello|yo|ok|okay|alright|yes|yeah|yep|yup|sure|cool|great|oops|whoops|ugh|oh|well|now|just"
    r"|also|actually|pforge|thanks|quickly|go ahead(?= \w)(?! with| please)|go on|go(?= (?!ahead|with|for|back|over))"
    r"|(?P<polite>(?:can|could|will) you|would you (?:mind|please))"
    r"|let us|you (?:can|may)|feel free to|time to"
    r"|(?:i|we)(?: would)? (?:want|need|like)(?: you)? to|do me a favou?r)\b ?)*"
)
THANKS = re.compile(r"(?: ?\b(?:please|thanks|for me|right now|right away|now|asap|already|mate|cheers|immediately))+$")
PROHIBITION = re.compile(
    r"(?:do not|never|without|no need|not|no (?:fix|chang|edit|patch|writ)\w*"
    r"|i do not (?:want you|need)|i will (?:fix|do the|repair))\b"
)


class Clause(NamedTuple):
    text: str
    polite: bool  # it began with "can you" or the like, which makes a question mark no question
    questioned: bool
    chained: bool  # it follows "and" or "then"

    @property
    def forbids(self) -> bool:
        return bool(PROHIBITION.match(self.text))


def clauses_in(words: list[str]) -> list[Clause]:
    """A clause that was all courtesy stays, with no text."""
    parts = [*BREAK.split(" ".join(words)), ""]
    clauses, polite, chained = [], False, False
    for part, mark in zip(parts[::2], parts[1::2], strict=True):
        courtesy = COURTESY.match(part.strip())
        assert courtesy
        polite = polite or bool(courtesy["polite"])
        if part.strip() or mark == "?":
            clauses.append(Clause(THANKS.sub("", part.strip()[courtesy.end() :]), polite, mark == "?", chained))
        chained = mark in ("and", "then", "plus")
        polite = polite and mark not in (".", "?", "!")
    return clauses


def joined(clauses: list[Clause]) -> str:
    return ", ".join(clause.text for clause in clauses if clause.text)
