"""How likely a proven patch is to be right, and why. `benchmarks/confidence.py` fits the coefficients."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pforge.orchestrator.state import PuzzleState
from pforge.planning import selection
from pforge.records.patches import MODEL, Confidence, Contrast, Rival, Survivor

COEFFICIENTS = {"always": -1.27, "score": 0.33, "weight": 0.71, "lead": 0.94, "mends": 1.2}
HIGH, LOW = 0.9, 0.5
COMMON, RARE = 0.05, 0.005  # weights of edits
UNSCORED = 0.5  # the calibration has seen no retraction, no model's patch and no partial one


def chance_of(coefficients: Mapping[str, float], features: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-sum(coefficients[name] * value for name, value in features.items())))


def level_of(chance: float) -> Literal["high", "medium", "low"]:
    return "high" if chance >= HIGH else "medium" if chance >= LOW else "low"


class Repair(NamedTuple):
    """One of the repairs in a patch, as the search found it."""

    survivor: Survivor
    others: list[tuple[Survivor, Contrast]]

    def rivals(self) -> list[Rival]:
        return [Rival(**dict(one.edit), **dict(contrast)) for one, contrast in self.others]

    def opponents(self) -> list[Survivor]:
        """The rivals that are not known to do the same."""
        return [one for one, contrast in self.others if contrast.input or not contrast.inputs]

    def features(self) -> dict[str, float]:
        own = self.survivor
        return {
            "always": 1.0,
            "score": math.log10(max(own.score, 1e-9)) + 2,
            "weight": math.log10(max(own.weight, 1e-6)) + 1,
            "lead": own.score / (own.score + sum(one.score for one in self.opponents())),
            "mends": math.log1p(min(own.mends, 20)),
        }

    def chance(self) -> float:
        return chance_of(COEFFICIENTS, self.features()) if self.survivor.site else UNSCORED

    def reasons(self) -> list[str]:
        own, opponents = self.survivor, self.opponents()
        if not own.site:
            return ["a model wrote it" if own.edit.strategy == MODEL else "it retracts recent work"]
        slip = (
            "a common slip" if own.weight >= COMMON else "a rare slip" if own.weight >= RARE else "a far-fetched edit"
        )
        close = sum(one.score > own.score / 10 for one in opponents)
        rivals = f"{close} close rival{'s' * (close > 1)}" if close else "no close rival"
        tests = "only one test speaks for it" if own.mends < 2 else f"{own.mends:,} tests speak for it"
        return [slip, rivals, tests]


def repairs_of(state: PuzzleState) -> list[Repair]:
    found: dict[str, Repair] = {}
    for round_ in state.rounds:
        survivors = {one.op_id: one for one in selection.ranked(round_.survivors())}
        standing = [one for op_id, one in survivors.items() if op_id not in round_.checks]
        for check in (check for check in round_.sound if check.patch.op_id in survivors):
            own = survivors[check.patch.op_id]
            others = [(one, check.contrasts.get(one.op_id, Contrast())) for one in selection.rivals(own, standing)]
            found[own.op_id] = Repair(own, others)
    return [found[op_id] for op_id in dict.fromkeys(edit.op_id for one in state.patches for edit in one.patch.edits)]


def of(repairs: Sequence[Repair], whole: bool) -> Confidence:
    chance = round(math.prod(repair.chance() for repair in repairs), 2)
    chance = chance if whole else min(chance, UNSCORED)
    several = [f"{len(repairs)} edits must all be right"] * (len(repairs) > 1)
    return Confidence(
        level=level_of(chance),
        chance=min(max(chance, 0.01), 0.99),
        reasons=[*["some tests still fail"] * (not whole), *several, *min(repairs, key=Repair.chance).reasons()],
    )
