"""How likely a proven patch is to be right, and why. `benchmarks/confidence.py` fits the coefficients."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pforge.orchestrator.state import PuzzleState
from pforge.planning import conflicts, selection
from pforge.records.patches import MODEL, Confidence, Contrast, Rival, Survivor

COEFFICIENTS = {"always": -1.27, "score": 0.33, "weight": 0.71, "lead": 0.94, "mends": 1.2}
HIGH, LOW = 0.9, 0.5
COMMON, RARE = 0.05, 0.005  # weights of edits
UNSCORED = 0.5  # for retractions, a model's patches and partial patches, which the calibration has not seen


def chance_of(coefficients: Mapping[str, float], features: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-sum(coefficients[name] * value for name, value in features.items())))


def level_of(chance: float) -> Literal["high", "medium", "low"]:
    return "high" if chance >= HIGH else "medium" if chance >= LOW else "low"


class Repair(NamedTuple):
    """One of the repairs in a patch, as the search found it."""

    survivor: Survivor
    contrasts: list[tuple[Survivor, Contrast]]

    def rivals(self) -> list[Rival]:
        return [Rival(**dict(rival.edit), **dict(contrast)) for rival, contrast in self.contrasts]

    def opponents(self) -> list[Survivor]:
        """The rivals that are not known to behave as the patch does."""
        return [rival for rival, contrast in self.contrasts if contrast.input or not contrast.inputs]

    def features(self) -> dict[str, float]:
        patch = self.survivor
        return {
            "always": 1.0,
            "score": math.log10(max(patch.score, 1e-9)) + 2,
            "weight": math.log10(max(patch.weight, 1e-6)) + 1,
            "lead": patch.score / (patch.score + sum(rival.score for rival in self.opponents())),
            "mends": math.log1p(min(patch.mends, 20)),
        }

    def chance(self) -> float:
        return chance_of(COEFFICIENTS, self.features()) if self.survivor.site else UNSCORED

    def reasons(self) -> list[str]:
        patch, opponents = self.survivor, self.opponents()
        if not patch.site:
            return ["a model wrote it" if patch.edit.strategy == MODEL else "it retracts recent work"]
        weight = patch.weight
        slip = "a common slip" if weight >= COMMON else "a rare slip" if weight >= RARE else "a far-fetched edit"
        close = sum(rival.score > patch.score / 10 for rival in opponents)
        rivals = f"{close} close rival{'s' if close > 1 else ''}" if close else "no close rival"
        tests = "only one test speaks for it" if patch.mends < 2 else f"{patch.mends:,} tests speak for it"
        return [slip, rivals, tests]


def repairs_of(state: PuzzleState) -> list[Repair]:
    found: dict[str, Repair] = {}
    for round_ in state.rounds:
        survivors = {survivor.op_id: survivor for survivor in selection.ranked(round_.survivors())}
        unchecked = [survivor for op_id, survivor in survivors.items() if op_id not in round_.checks]
        for check in (check for check in round_.sound if check.patch.op_id in survivors):
            patch = survivors[check.patch.op_id]
            rivals = selection.rivals(patch, unchecked)
            contrasts = [(rival, check.contrasts.get(rival.op_id, Contrast())) for rival in rivals]
            found[patch.op_id] = Repair(patch, contrasts)
    return [found[op_id] for op_id in dict.fromkeys(edit.op_id for edit in conflicts.edits_of(state.patches))]


def of(repairs: Sequence[Repair], whole: bool) -> Confidence:
    chance = round(math.prod(repair.chance() for repair in repairs), 2)
    reasons = min(repairs, key=Repair.chance).reasons()
    if len(repairs) > 1:
        reasons.insert(0, f"{len(repairs)} edits must all be right")
    if not whole:
        chance, reasons = min(chance, UNSCORED), ["some tests still fail", *reasons]
    return Confidence(level=level_of(chance), chance=min(max(chance, 0.01), 0.99), reasons=reasons)
