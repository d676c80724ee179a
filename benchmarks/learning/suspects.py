"""Fits the weights of localization on the recorded searches, and tests them on packages that were left out.

usage: python benchmarks/learning/suspects.py [--write]
"""

import math
import sys
from collections.abc import Sequence

import choice
import searches
import table

from pforge.engine.protocol import learned

# Most features are rare signs of a fault, so one that the records seldom show keeps a small positive weight.
BELIEF = choice.Belief(mean=1.0, spread=1.5)
# These point at the line itself, and are too rare in the records to be fitted from them.
POINTING = ("in the endless loop", "ends the endless loop", "raises an error that names it", "crosses its arguments")
POINTING_BELIEF = choice.Belief(mean=3.5, spread=1.5)


def options_of(case: searches.Case) -> list[choice.Option]:
    first = case["rounds"][0]["suspects"] if case["rounds"] else []
    return [choice.Option(evidence, is_faulty, count) for evidence, count, is_faulty in first]


def fit(cases: Sequence[searches.Case]) -> choice.Weights:
    choices = [options for options in map(options_of, cases) if any(one.is_right for one in options)]
    names = {name for options in choices for one in options for name in one.features}.union(learned.table("suspects"))
    beliefs = {name: POINTING_BELIEF if name in POINTING else BELIEF for name in sorted(names)}
    return choice.fit(choices, beliefs, may_be_none=False)


def rank(case: searches.Case, weights: choice.Weights) -> float:
    """Of the first faulty statement. It comes last among its equals."""
    scored = [(learned.weighted_sum(weights, one.features), one) for one in options_of(case)]
    best = max((score for score, one in scored if one.is_right), default=None)
    return (
        math.inf if best is None else 1 + sum(one.count for score, one in scored if score >= best and not one.is_right)
    )


def main() -> None:
    cases = searches.cases()
    ranks = [
        (case, rank(case, weights))
        for others, left in searches.folds(cases)
        for weights in [fit(others)]
        for case in left
    ]
    for family in (*dict.fromkeys(case["family"] for case in cases), "all"):
        some = [found for case, found in ranks if family in (case["family"], "all")]
        print(
            f"{family:<12}{len(some):>4} cases; first, in five, in twenty:",
            *(sum(r <= n for r in some) for n in (1, 5, 20)),
        )
    if "--write" in sys.argv:
        table.write("suspects", fit(cases))


if __name__ == "__main__":
    main()
