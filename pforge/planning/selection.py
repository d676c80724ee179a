"""Chooses the survivor to send to the oracle, and decides whether to look for a better one first."""

import math
from collections.abc import Sequence

from pforge.orchestrator.state import Round
from pforge.planning.agenda import Option
from pforge.planning.risk import favour
from pforge.records.patches import MODEL, Survivor
from pforge.records.planning import Outlook

# A patch that leaves tests failing more often hides a fault than mends one of several.
PARTIAL_WORTH = 0.01
STRONG, FAINT = 3e-5, 1e-7  # the worth of a partial patch that is built on soon, and of one that is ignored
FURTHER = 0.2  # a test that gets further counts as so much of one that is mended
POLISH = 3.0  # estimated seconds that may go into beating a survivor that mends every test
BEFORE_RETRACTING = 20.0  # the same, if that survivor only retracts new work
MANY_TESTS = 10  # an edit hardly mends so many by chance
LEAST_PATIENCE = 4.0  # seconds of search, before any branch is given up
MOST_RIVALS = 4


def worth(survivor: Survivor) -> float:
    share = (survivor.mends or FURTHER) / (survivor.mends + survivor.leaves)
    return min(survivor.score, 1.0) * PARTIAL_WORTH * share if survivor.leaves else survivor.score


def wait_share(partial: Survivor) -> float:
    """How much of a round's time may go into looking for a whole patch, with this partial patch in hand."""
    sweeping = partial.mends >= max(partial.leaves, MANY_TESTS)
    return 0.1 if sweeping or worth(partial) >= 10 * STRONG else 0.2 if worth(partial) >= STRONG else 0.6


def ranked(survivors: Sequence[Survivor]) -> list[Survivor]:
    return sorted(survivors, key=lambda survivor: (survivor.leaves > 0, -worth(survivor), survivor.op_id))


def unchecked(round_: Round, outlook: Outlook) -> list[Survivor]:
    """Best first, with their scores as the predictor sees them."""
    found = (survivor for survivor in round_.survivors() if survivor.op_id not in round_.checks)
    weighed = [patch.model_copy(update={"score": patch.score * favour(outlook, patch.edit)}) for patch in found]
    return [survivor for survivor in ranked(weighed) if not survivor.leaves or worth(survivor) >= FAINT]


def rivals(best: Survivor, survivors: Sequence[Survivor]) -> list[Survivor]:
    found = [rival for rival in survivors if rival.site and rival.op_id != best.op_id and rival.leaves <= best.leaves]
    return found[:MOST_RIVALS]


def is_stuck(round_: Round, now: float, until: float) -> bool:
    """Whether the edits that led here have had their share of the time. The likelier they are, the more they get."""
    weakest = min(worth(check.patch) for check in round_.path)
    share = 0.6 if weakest >= STRONG else 0.3
    return now >= round_.observed_at + max(share * (until - round_.observed_at), LEAST_PATIENCE)


def challengers(round_: Round, best: Survivor, options: Sequence[Option]) -> tuple[list[Option], float]:
    """The open actions that might yield a better survivor, and the budget that is left for them."""
    left = math.inf
    if best.recalled or best.edit.strategy == MODEL:  # a remembered patch, or the model's, is checked at once
        return [], 0.0
    if not best.leaves:
        searched = ((task, report) for task, report in round_.answered() if task.source == "search")
        first = min(task.wave for task, report in searched if any(not patch.leaves for patch in report.survivors))
        left = POLISH if best.site else BEFORE_RETRACTING
        left -= sum(task.cost for task in round_.tasks.values() if task.wave > first)
    promising = (option for option in options if option.potential > worth(best) * max(4 * option.cost, 1))
    return [option for option in promising if option.cost <= left], left
