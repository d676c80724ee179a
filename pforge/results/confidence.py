"""Says how likely a proven patch is to be right, and what speaks against it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pforge.orchestrator.state import PuzzleState, Round
from pforge.planning import conflicts, selection, trust
from pforge.records.patches import CLEAN_UP, MODEL, SUCCESSOR, Confidence, Contrast, Opinion, Rival, Scrutiny, Survivor
from pforge.records.planning import Outlook

HIGH, LOW = trust.TRUSTED, 0.5
RARE = 0.005  # a weight of an edit
CLOSE = 0.1  # a rival is close from this share of the patch's odds
MOST_DOUBTS = 3
DISPUTED = 0.2  # the most for a patch that a model holds to be wrong


def level_of(chance: float) -> Literal["high", "medium", "low"]:
    return "high" if chance >= HIGH else "medium" if chance >= LOW else "low"


class Repair(NamedTuple):
    """One of the repairs in a patch, as the search found it."""

    round: Round
    survivor: Survivor
    contrasts: list[tuple[Survivor, Contrast]]
    is_completed: bool  # the suite is green with it and the other repairs
    opinion: Opinion | None = None  # a model's, of the whole patch

    @property
    def scrutiny(self) -> Scrutiny:
        return self.round.scrutiny.get(self.survivor.op_id, Scrutiny())

    def odds(self, survivor: Survivor) -> float:
        """Of this repair or a rival. A partial patch is no longer suspect for that, once others have completed it."""
        whole = survivor.model_copy(update={"leaves": 0, "mends": max(survivor.mends, 1)})
        return selection.odds(self.round, whole if self.is_completed else survivor)

    def rivals(self) -> list[Rival]:
        return [Rival(**dict(rival.edit), **dict(contrast)) for rival, contrast in self.contrasts]

    def opponents(self) -> list[tuple[Survivor, Contrast]]:
        """The rivals that more likely than not behave otherwise."""
        return [pair for pair in self.contrasts if self.agreement(pair[1]) < trust.UNDECIDED]

    def agreement(self, contrast: Contrast) -> int:
        return 0 if contrast.input else trust.agreement(self.survivor, self.scrutiny, contrast.inputs)

    def chance(self) -> float:
        rivals = ((self.odds(rival), self.agreement(contrast)) for rival, contrast in self.contrasts)
        return trust.chance(self.odds(self.survivor), rivals)

    def close_opponents(self) -> list[tuple[Survivor, Contrast]]:
        return [pair for pair in self.opponents() if self.odds(pair[0]) > CLOSE * self.odds(self.survivor)]

    def reasons(self) -> list[str]:
        patch, close = self.survivor, len(self.close_opponents())
        if patch.edit.strategy == SUCCESSOR:
            return list(patch.evidence) or ["the library names the successor"]
        if patch.edit.strategy == CLEAN_UP:
            return ["the tests pass once that state is put back"]
        if not patch.site:
            return ["a model wrote it" if patch.edit.strategy == MODEL else "it retracts recent work"]
        weight = patch.weight
        slip = "a common slip" if weight >= trust.COMMON else "a rare slip" if weight >= RARE else "a far-fetched edit"
        rivals = f"{close} close rival{'s' if close > 1 else ''}" if close else "no close rival"
        tests = "only one test speaks for it" if patch.mends < 2 else f"{patch.mends:,} tests speak for it"
        return [slip, rivals, tests]

    def doubts(self) -> list[str]:
        found = [*self.survivor.doubts, *trust.doubts(self.scrutiny)]
        if self.survivor.replaces and self.survivor.edit.strategy != SUCCESSOR:
            found.insert(0, f"Nothing but the tests shows that this does what `{self.survivor.replaces}` did.")
        for rival, contrast in self.close_opponents()[:1]:
            other = f"The tests also pass if you {rival.edit.reason} at {rival.edit.path}:{rival.edit.line}."
            differs = f" `{contrast.input}` {contrast.rival} then, and {contrast.patch} with the patch."
            found.append(other + differs if contrast.input else other)
        return found or [f"The evidence is too thin to trust it ({'; '.join(self.reasons())})."]


def repairs_of(state: PuzzleState) -> list[Repair]:
    found: dict[str, Repair] = {}
    is_green = all(not check.verdict.remaining for check in state.patches[-1:])
    opinion = state.opinion_report.opinion if state.opinion_report else None
    for round_ in state.rounds:
        survivors = {survivor.op_id: survivor for survivor in round_.survivors()}
        for check in (check for check in round_.sound if check.patch.op_id in survivors):
            patch = survivors[check.patch.op_id]
            # A model that overrules has seen the rivals, and its opinion is of the patch that it has replaced.
            rivals = [] if patch.overrules else selection.rivals(patch, selection.unchecked(round_, Outlook()))
            contrasts = [(rival, check.contrasts.get(rival.op_id, Contrast())) for rival in rivals]
            found[patch.op_id] = Repair(round_, patch, contrasts, is_green, None if patch.overrules else opinion)
    return [found[op_id] for op_id in dict.fromkeys(edit.op_id for edit in conflicts.edits_of(state.patches))]


def of(repairs: Sequence[Repair], whole: bool) -> Confidence:
    chance = round(_with_opinion(math.prod(repair.chance() for repair in repairs), repairs), 2)
    reasons = min(repairs, key=Repair.chance).reasons()
    if (opinion := repairs[0].opinion) and opinion.confirms:
        reasons.append("the model confirms it")
    if len(repairs) > 1:
        reasons.insert(0, f"{len(repairs)} edits must all be right")
    if not whole:
        chance, reasons = min(chance, LOW), ["some tests still fail", *reasons]
    return Confidence(level=level_of(chance), chance=min(max(chance, 0.01), 0.99), reasons=reasons)


def _with_opinion(chance: float, repairs: Sequence[Repair]) -> float:
    """A patch that a model confirms is as likely as one that it writes, unless an input speaks against it."""
    if not (opinion := repairs[0].opinion):
        return chance
    if not opinion.confirms:
        return min(chance, DISPUTED)
    return max(chance, trust.chance(trust.WITNESSED_ODDS if _witnessed(repairs) else trust.MODEL_ODDS))


def _witnessed(repairs: Sequence[Repair]) -> list[Repair]:
    return [repair for repair in repairs if trust.has_a_witness(repair.survivor, repair.scrutiny)]


def doubts(repairs: Sequence[Repair]) -> list[str]:
    """Those of the weakest repair, after a model's objection."""
    found = min(_witnessed(repairs) or repairs, key=Repair.chance).doubts()
    if (opinion := repairs[0].opinion) and not opinion.confirms:
        found.insert(0, f"The model holds it to be wrong: {opinion.reason}")
    return found[:MOST_DOUBTS]
