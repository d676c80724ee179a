"""A linear softmax classifier over a request's features, with the weights from `training.py`."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pforge.intent.features import Vector
from pforge.records.intents import KINDS, Kind

LABELS: tuple[Kind | None, ...] = (*KINDS, None)  # None stands for whatever is vague, or not pForge's to do
WEIGHTS = Path(__file__).with_name("weights.tsv")
SCALE = 100  # weights are kept as whole numbers


class Classifier(NamedTuple):
    known: frozenset[str]  # the words of the lexicon and the examples
    rows: Mapping[str, str]  # a feature's weight for each label, parsed only when a request has that feature

    def chances(self, vector: Vector) -> dict[Kind | None, float]:
        """Likeliest first."""
        scores = [0.0] * len(LABELS)
        for name, value in vector.items():
            for label, weight in enumerate(self.rows.get(name, "").split()):
                scores[label] += value * int(weight) / SCALE
        return dict(sorted(zip(LABELS, softmax(scores), strict=True), key=lambda pair: -pair[1]))


def softmax(scores: list[float]) -> list[float]:
    highest = max(scores)
    powers = [math.exp(score - highest) for score in scores]
    total = sum(powers)
    return [power / total for power in powers]


@functools.cache
def shipped() -> Classifier:
    rows = dict(line.split("\t") for line in WEIGHTS.read_text(encoding="utf-8").splitlines())
    del rows["digest"]
    return Classifier(frozenset(rows.pop("known").split()), rows)
