"""Classifies a request without a language model."""

import re
from typing import NamedTuple

from pforge.intent.classifier import Classifier
from pforge.intent.clauses import Clause, clauses_in, joined
from pforge.intent.consent import consents
from pforge.intent.features import embed
from pforge.intent.lexicon import VERBS
from pforge.intent.orders import ordered
from pforge.intent.targets import Targets, targets_in
from pforge.intent.words import COMMON, MEANINGS, respelt, stem, words_in
from pforge.records.intents import ALWAYS_WRITE, MAY_APPLY, Kind

SURE, LEAD = 0.3, 1.15  # the least chance of an answer, and its least ratio to the runner-up's
SURE_OF_A_CLAUSE = 0.7  # the least chance at which a clause counts as a request of its own
WORTH_OFFERING, MOST_OPTIONS = 0.12, 3
SENTENCE = 5  # words
# Pairs that are one request: the first does the second on its way, or the second says what the first is for.
INCLUDES: set[tuple[Kind, Kind]] = {("fix", "locate"), ("fix", "explain"), ("doctor", "fix"), ("tidy", "fix")}
INCLUDES |= {("locate", "explain"), ("review", "explain"), ("doctor", "explain"), ("tidy", "locate")}
NOT_APPLIED = "Nothing will be written, since the request does not plainly ask for that."


class Reading(NamedTuple):
    kind: Kind | None
    chance: float
    apply: bool = False
    options: tuple[Kind, ...] = ()
    doubt: str = ""  # why it is unsure, if there is more to say than that
    notes: tuple[str, ...] = ()


def read(text: str, classifier: Classifier) -> tuple[Reading, Targets]:
    targets = targets_in(text, COMMON)
    words = words_in(" ".join(respelt(word, classifier.known) for word in words_in(targets.text)).replace("\n", "."))
    return _decide(clauses_in(words), targets, classifier), targets


def _decide(clauses: list[Clause], targets: Targets, classifier: Classifier) -> Reading:
    chances = classifier.chances(embed(clauses))
    (kind, chance), (rival, second), *_ = chances.items()
    is_sentence = len(joined(clauses).split()) >= SENTENCE
    if kind is None and is_sentence and rival not in ALWAYS_WRITE and second >= SURE:  # a wrong read does little harm
        kind, chance, second = rival, second, list(chances.values())[2]
    options = tuple(label for label, share in chances.items() if label and share >= WORTH_OFFERING)[:MOST_OPTIONS]
    requests = _requests(clauses, classifier)
    if len(requests) > 1:
        return Reading(None, chances[requests[0]], options=requests, doubt="pForge takes one request at a time.")
    unsure = Reading(None, chances[options[0]] if options else 0.0, options=options)
    if kind is None or chance < SURE or chance < LEAD * second:
        return unsure
    if kind in ALWAYS_WRITE:
        if len(targets.jobs) > 1:
            return unsure._replace(doubt="pForge takes one patch at a time.")
        if not consents(kind, clauses, classifier.known):
            return unsure._replace(doubt=f"To {kind} changes your files, so it takes a plain order.")
    if kind in MAY_APPLY and consents(kind, clauses, classifier.known):
        return Reading(kind, chance, apply=True)
    is_withheld = kind in MAY_APPLY and re.search(r"\b(?:apply|write|commit|save)\b", joined(clauses))
    return Reading(kind, chance, notes=(NOT_APPLIED,) if is_withheld else ())


def _requests(clauses: list[Clause], classifier: Classifier) -> tuple[Kind, ...]:
    """The kinds that clauses of their own ask for, each with its verb."""
    whole, asked = joined(clauses), list[Kind]()
    for clause in clauses:
        if any(kind in MAY_APPLY and ordered(kind, clause, whole) for kind in asked):
            continue  # "and apply it" belongs to what came before
        first = "".join(clause.text.split()[:1])
        is_order = VERBS.intersection(MEANINGS.get(stem(first), [])) or first in ("check", "show", "roll")
        if is_order and not re.match(r"\w+ed\b|\w+ (?:is|was|looks?)\b|check (?:it|that|this)$", clause.text):
            kind, chance = next(iter(classifier.chances(embed([clause])).items()))
            if kind and chance >= SURE_OF_A_CLAUSE and kind not in asked:
                asked.append(kind)
    if "fix" in asked and re.search(r"\bfix (?:\w+ )*(?:tests?|<test>|<path>|bug)", whole):  # not just "and fix it"
        return tuple(kind for kind in asked if ("fix", kind) not in INCLUDES)
    return tuple(kind for kind in asked if not any((wider, kind) in INCLUDES for wider in asked))
