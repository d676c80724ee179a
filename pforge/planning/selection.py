"""Chooses the survivors to scrutinize and the one to check, and decides whether to look for a better one first."""

import math
from collections.abc import Sequence

from pforge.orchestrator.state import Round
from pforge.planning import trust
from pforge.planning.agenda import Option
from pforge.planning.risk import favour
from pforge.records.patches import MODEL, SUCCESSOR, Scrutiny, Survivor
from pforge.records.planning import Outlook

# A patch that leaves tests failing more often hides a fault than mends one of several.
PARTIAL_WORTH = 0.01
FAINT = 1e-7  # a partial patch of less worth is ignored
FURTHER = 0.2  # a test that gets further counts as so much of one that is mended
LIKELY = 0.5  # from this chance on, a partial patch is built on at once
SETTLED = 0.85  # from this chance on, a better patch is seldom found
# Estimated seconds that may go into beating a survivor that mends every test: if it is settled, and if it is not.
POLISH, DOUBTFUL_POLISH = 3.0, 15.0
DOUBTFUL_BAR = 0.02  # a survivor that is not settled may lose to one with this share of its score
LEAST_PATIENCE = 4.0  # seconds of search, before any branch is given up
MOST_SCRUTINIZED, MOST_RIVALS = 6, 4


def worth(survivor: Survivor) -> float:
    """What the search alone makes of a survivor."""
    share = (survivor.mends or FURTHER) / (survivor.mends + survivor.leaves)
    return min(survivor.score, 1.0) * PARTIAL_WORTH * share if survivor.leaves else survivor.score


def odds(round_: Round, survivor: Survivor) -> float:
    return trust.odds(survivor, round_.scrutiny.get(survivor.op_id, Scrutiny()))


def chance(round_: Round, survivor: Survivor) -> float:
    return trust.chance(odds(round_, survivor))


def wait_share(round_: Round, best: Survivor) -> float:
    """How much of a round's time may go into looking for a better patch, with this one in hand."""
    if not best.leaves:  # the rest is for its proof, and for another's if that fails
        return 0.7
    return 0.05 if chance(round_, best) >= LIKELY else 0.6


def ranked(survivors: Sequence[Survivor]) -> list[Survivor]:
    return sorted(survivors, key=lambda survivor: (survivor.leaves > 0, -worth(survivor), survivor.op_id))


def _open(round_: Round) -> list[Survivor]:
    found = (survivor for survivor in round_.survivors() if survivor.op_id not in round_.checks)
    return [survivor for survivor in found if not survivor.leaves or worth(survivor) >= FAINT]


def to_scrutinize(round_: Round) -> list[Survivor]:
    """Those of the leading survivors that have not been scrutinized. One that has failed scrutiny makes room."""
    found = ranked([survivor for survivor in _open(round_) if survivor.site or survivor.edit.strategy == MODEL])
    hopeful = [patch for patch in found if patch.op_id not in round_.scrutiny or chance(round_, patch) >= LIKELY]
    if any(not patch.leaves and patch.op_id in round_.scrutiny for patch in hopeful):
        hopeful = [patch for patch in hopeful if not patch.leaves]
    return [survivor for survivor in hopeful[:MOST_SCRUTINIZED] if survivor.op_id not in round_.scrutiny]


def unchecked(round_: Round, outlook: Outlook) -> list[Survivor]:
    """The survivors that are worth a check: whole ones first, by their odds as the predictor sees them."""
    known = (patch for patch in _open(round_) if patch.op_id in round_.scrutiny or not patch.site)
    hopeful = [survivor for survivor in known if chance(round_, survivor) >= trust.HOPELESS]
    return sorted(
        hopeful, key=lambda patch: (patch.leaves > 0, -odds(round_, patch) * favour(outlook, patch.edit), patch.op_id)
    )


def rivals(best: Survivor, survivors: Sequence[Survivor]) -> list[Survivor]:
    found = [rival for rival in survivors if rival.site and rival.op_id != best.op_id and rival.leaves <= best.leaves]
    return found[:MOST_RIVALS]


def is_stuck(round_: Round, now: float, until: float) -> bool:
    """Whether the edits that led here have had their share of the time."""
    return now >= round_.observed_at + max(0.5 * (until - round_.observed_at), LEAST_PATIENCE)


def challengers(round_: Round, best: Survivor, options: Sequence[Option]) -> tuple[list[Option], float]:
    """The open actions that might yield a better survivor, and the budget that is left for them."""
    if best.recalled or best.edit.strategy in (MODEL, SUCCESSOR):  # what no search has found is checked at once
        return [], 0.0
    left, is_settled = math.inf, chance(round_, best) >= SETTLED
    if not best.leaves:
        searched = ((task, report) for task, report in round_.answered() if task.source == "search")
        first = min(task.wave for task, report in searched if best.op_id in (patch.op_id for patch in report.survivors))
        left = POLISH if is_settled else DOUBTFUL_POLISH
        left -= sum(task.cost for task in round_.tasks.values() if task.wave > first)
    bar = worth(best) if is_settled else DOUBTFUL_BAR * worth(best)
    promising = (option for option in options if option.potential > bar * max(4 * option.cost, 1))
    return [option for option in promising if option.cost <= left], left
