"""Learns `weights.tsv` from `examples.txt`, whose sentences are model-written and model-labelled.

After a change to the examples, the lexicon or the features, run: python -m pforge.intent.training
"""

import hashlib
import random
from pathlib import Path
from typing import NamedTuple

from pforge.intent.classifier import LABELS, SCALE, WEIGHTS, Classifier, softmax
from pforge.intent.clauses import clauses_in
from pforge.intent.features import Vector, embed
from pforge.intent.targets import targets_in
from pforge.intent.words import COMMON, words_in
from pforge.records.intents import Kind

EXAMPLES = Path(__file__).with_name("examples.txt")
ROUNDS, STEP, DROPOUT = 30, 0.3, 0.35
FAINTEST = 0.05  # a feature with no weight above this is left out


class Example(NamedTuple):
    text: str
    kind: Kind | None

    @property
    def words(self) -> list[str]:
        return words_in(targets_in(self.text, COMMON).text)

    @property
    def vector(self) -> Vector:
        return embed(clauses_in(self.words))


def read_examples() -> list[Example]:
    headings = {f"[{label or 'unclear'}]": label for label in LABELS}
    sections = (section.splitlines() for section in EXAMPLES.read_text(encoding="utf-8").split("\n\n"))
    return [Example(line, headings[heading]) for heading, *lines in sections for line in lines]


def train(examples: list[Example]) -> Classifier:
    """By stochastic gradient descent. Features are dropped at random, so that no answer hangs on one of them."""
    samples = [(example.vector, LABELS.index(example.kind)) for example in examples]
    weights = {name: [0.0] * len(LABELS) for vector, _ in samples for name in vector}
    rng = random.Random(0)
    for epoch in range(ROUNDS):
        rng.shuffle(samples)
        step = STEP * (1 - epoch / ROUNDS)
        for vector, truth in samples:
            kept = [(weights[name], value) for name, value in vector.items() if rng.random() > DROPOUT]
            errors = softmax([sum(row[label] * value for row, value in kept) for label in range(len(LABELS))])
            errors[truth] -= 1
            for row, value in kept:
                row[:] = [weight - step * value * error for weight, error in zip(row, errors, strict=True)]
    rows = {
        name: " ".join(str(round(weight * (1 - DROPOUT) * SCALE)) for weight in row)
        for name, row in sorted(weights.items())
        if max(map(abs, row)) > FAINTEST
    }
    return Classifier(_known(examples), rows)


def digest(examples: list[Example]) -> str:
    """A hash of all the inputs of training, which tells whether the weights are out of date."""
    samples = [(case.kind, [f"{name} {value:.4f}" for name, value in case.vector.items()]) for case in examples]
    return hashlib.sha256(repr((samples, sorted(_known(examples)), ROUNDS, STEP, DROPOUT)).encode()).hexdigest()


def _known(examples: list[Example]) -> frozenset[str]:
    return COMMON | {word for example in examples for word in example.words if word.isalpha()}


def main() -> None:
    examples = read_examples()
    known, rows = train(examples)
    table = {"digest": digest(examples), "known": " ".join(sorted(known)), **rows}
    WEIGHTS.write_text("".join(f"{name}\t{row}\n" for name, row in table.items()), encoding="utf-8")


if __name__ == "__main__":
    main()
