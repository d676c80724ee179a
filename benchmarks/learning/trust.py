"""Fits the odds of a survivor on the recorded searches, and shows what they decide on packages that were left out.

usage: python benchmarks/learning/trust.py [--write] [--ablation]

Fit `suspects.py` first: each line's chance is worked out anew from its weights.
"""

import itertools
import math
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import choice
import searches
import table

from pforge.engine.protocol import learned
from pforge.planning import trust

QUESTIONS = {
    "changes only what was wrong": ("changes unchecked results", "changes passing neighbours", "drops a case"),
    "mends more than the test's input": ("crashes nearby", "leaves failing neighbours"),
    "passes for the right reason": (
        "catches the error",
        "goes round",
        "passes by an accident",
        "meets an accident elsewhere",
    ),
    "switches nothing off": ("sided condition", "a branch"),
    "the values fit": ("unusual type",),
    "a person would write it": ("tokens", "scattered", "name", "spelling", "only use", "copies", "foreign", "twin"),
    "the tests pin it down": ("crowd", "rivals"),
}
# A finding that comes with a doubt never counts for a patch. One that the records seldom show still counts against it.
DOUBT = choice.Belief(mean=-1.0, spread=0.7, most=0.0)
RARE_DOUBTS = ("drops a case", "copies from the test", "catches the error", "goes round the crash")
STRATEGY, OTHER, CONSTANT = choice.Belief(spread=0.5), choice.Belief(spread=0.7), choice.Belief(spread=5.0)
UNFINISHED = ("leaves tests failing", "leaves tests at its line failing", "mends no test")  # until others complete it
Row = dict[str, Any]


class Decision(NamedTuple):
    case: searches.Case
    chance: float
    is_right: bool


def prepared(cases: Sequence[searches.Case]) -> Sequence[searches.Case]:
    labels, weights = searches.labels(), learned.table("suspects")
    for case in cases:
        for round_ in case["rounds"]:
            scores = [math.exp(learned.weighted_sum(weights, evidence)) for evidence, *_ in round_["suspects"]]
            total = sum(score * count for score, (_, count, _) in zip(scores, round_["suspects"], strict=True))
            round_["survivors"] = [survivor for survivor in round_["survivors"] if not survivor["refuted"]]
            for survivor in round_["survivors"]:
                survivor["right"] = survivor["exact"] or labels.get(f"{case['case']} {survivor['id']}") == "right"
                survivor["features"]["chance of the line"] = math.log(max(scores[survivor["suspect"]] / total, 1e-6))
    return cases


def fit(cases: Sequence[searches.Case], without: Collection[str] = ()) -> choice.Weights:
    rounds = [round_["survivors"] for case in cases for round_ in case["rounds"] if round_["survivors"]]
    doubts = {name for survivors in rounds for survivor in survivors for name in survivor["doubts"]}
    doubts.update(RARE_DOUBTS)
    names = {name for survivors in rounds for survivor in survivors for name in survivor["features"]} | doubts
    beliefs = {
        name: CONSTANT if name == "always" else DOUBT if name in doubts else STRATEGY if "strategy" in name else OTHER
        for name in sorted(names)
        if "strategy" in name or not any(part in name for part in without)
    }
    choices = [[choice.Option(one["features"], one["right"]) for one in survivors] for survivors in rounds]
    return choice.fit(choices, beliefs, may_be_none=True)


def decide(case: searches.Case, weights: choice.Weights, with_rivals: bool) -> Iterator[Decision]:
    """The best whole survivor of the first round. Where there is none, the repairs that the job has put together."""
    alike = {(patch, rival): inputs for patch, rival, inputs, differs in case["contrasts"] if not differs}

    def odds(survivor: Row) -> float:
        features = {name: value for name, value in survivor["features"].items() if name not in UNFINISHED}
        return math.exp(learned.weighted_sum(weights, features))

    def chance(patch: Row, survivors: Sequence[Row]) -> float:
        others = [one for one in survivors if one is not patch and is_whole(one) >= is_whole(patch) and with_rivals]
        compared = [
            (odds(one), max(alike.get((patch["id"], one["id"]), 0), alike.get((one["id"], patch["id"]), 0)))
            for one in others
        ]
        return trust.chance(odds(patch), compared)

    first = case["rounds"][0]["survivors"] if case["rounds"] else []
    if whole := list(filter(is_whole, first)):
        best = max(whole, key=odds)
        yield Decision(case, chance(best, whole), best["right"])
    elif chain := [
        (one, r["survivors"]) for r in case["rounds"] for one in r["survivors"] if one["id"] in case["offered"]
    ]:
        yield Decision(case, math.prod(chance(*link) for link in chain), all(one["right"] for one, _ in chain))


def is_whole(survivor: Row) -> bool:
    return "leaves tests failing" not in survivor["features"]


def decisions(cases: Sequence[searches.Case], without: Collection[str] = ()) -> list[Decision]:
    fits = ((fit(others, without), left_out) for others, left_out in searches.folds(cases))
    return [one for weights, some in fits for case in some for one in decide(case, weights, "rivals" not in without)]


def tally(found: Sequence[Decision], least: float, most: float = 2) -> str:
    some = [decision for decision in found if least <= decision.chance < most]
    return f"{sum(one.is_right for one in some):>4} right {sum(not one.is_right for one in some):>3} wrong"


def main() -> None:
    cases = prepared(searches.cases())
    found = decisions(cases)
    limits = [2, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5, 0.3, 0.1, 0.05, 0]
    for most, least in itertools.pairwise(limits):
        print(f"from {least:<5}{tally(found, least, most)}   in all {tally(found, least)}")
    for family in dict.fromkeys(case["family"] for case in cases):
        some, count = [one for one in found if one.case["family"] == family], sum(c["family"] == family for c in cases)
        print(
            f"{family:<11}{count:>3} cases, offered {tally(some, trust.HOPELESS)}, trusted {tally(some, trust.TRUSTED)}"
        )
    if "--ablation" in sys.argv:
        everything = [part for parts in QUESTIONS.values() for part in parts]
        for question, parts in {"nothing": (), **QUESTIONS, "all of them": everything}.items():
            print(f"without {question:<34} trusted {tally(decisions(cases, parts), trust.TRUSTED)}")
    if "--write" in sys.argv:
        table.write("trust", fit(cases))


if __name__ == "__main__":
    main()
