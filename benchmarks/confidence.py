"""Fits the confidence of a patch to a corpus run, and tests the fit by leaving one package out at a time.

usage: PFORGE_CACHE_DIR=JOBS CORPUS/corpus.py run --time-limit 30 --output RUN
       python benchmarks/confidence.py RUN JOBS

A patch is right if it is exact, or if `labels.json` says so.
"""

import contextlib
import json
import math
import sys
from pathlib import Path
from typing import NamedTuple

from pforge.orchestrator.journal import Journal
from pforge.orchestrator.state import PuzzleState
from pforge.results import confidence
from pforge.storage.local import LocalStore

STEPS, RATE, SHRINKAGE = 4000, 0.02, 0.5
Weights = dict[str, float]


class Patch(NamedTuple):
    case: str
    repairs: list[Weights]
    right: bool


def chance(weights: Weights, patch: Patch) -> float:
    return math.prod(confidence.chance_of(weights, repair) for repair in patch.repairs)


def fit(patches: list[Patch]) -> Weights:
    """Logistic regression with a Gaussian prior, on the patches of one edit."""
    single = [patch for patch in patches if len(patch.repairs) == 1]
    weights = dict.fromkeys(confidence.COEFFICIENTS, 0.0)
    for _ in range(STEPS):
        errors = [(patch.right - chance(weights, patch), patch.repairs[0]) for patch in single]
        for name, weight in weights.items():
            pull = SHRINKAGE * weight * (name != "always")
            weights[name] += RATE * (sum(error * features[name] for error, features in errors) - pull)
    return weights


def jobs_in(folder: Path) -> list[PuzzleState]:
    states = []
    for path in folder.iterdir():
        with contextlib.closing(LocalStore(path)) as store:
            states += [Journal(store).state(job) for job in store.jobs()]
    return sorted(states, key=lambda state: state.opened_at)


def main(run: Path, jobs: Path) -> None:
    labels = json.loads(Path(__file__).with_name("labels.json").read_text())["cases"]
    records = [json.loads(line) for line in run.read_text().splitlines()]
    patches = []
    for record, state in zip(records, jobs_in(jobs), strict=True):
        if record["verdict"] in ("exact", "plausible"):
            repairs = confidence.repairs_of(state)
            edits = "; ".join(repair.survivor.edit.reason for repair in repairs)
            label = labels.get(record["case"], {})
            if record["verdict"] == "plausible" and label.get("patch") != edits:
                print(f"{record['case']} has no label for this patch, and is left out: {edits}")
            else:
                right = record["verdict"] == "exact" or label["right"]
                patches.append(Patch(record["case"], [repair.features() for repair in repairs], right))
    packages = {patch.case: patch.case.split("-")[1] for patch in patches}
    fits = {name: fit([one for one in patches if packages[one.case] != name]) for name in set(packages.values())}
    judged = [(chance(fits[packages[patch.case]], patch), patch) for patch in patches]
    for level in ("high", "medium", "low"):
        some = [(odds, patch) for odds, patch in judged if confidence.level_of(odds) == level]
        said, wrong = sum(odds for odds, _ in some), [patch.case for _, patch in some if not patch.right]
        print(f"{level:<7}{len(some):>3} patches, {said:.1f} expected right, {len(some) - len(wrong)} right", *wrong)
    rate = sum(patch.right for patch in patches) / len(patches)
    brier = sum((odds - patch.right) ** 2 for odds, patch in judged) / len(judged)
    print(f"Brier score {brier:.3f}; with one figure for all, {rate * (1 - rate):.3f}")
    print("coefficients", {name: round(weight, 2) for name, weight in fit(patches).items()})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
