"""Which survivor to put before the oracle, and whether to look for a better one first."""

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
# Estimated seconds that may go into beating a survivor that mends every test; and one that only retracts new work.
POLISH, BEFORE_RETRACTING = 3.0, 20.0
MANY = 10  # tests, which an edit hardly mends by chance
LEAST_PATIENCE = 4.0  # seconds of search, before any branch is given up
MOST_RIVALS = 4


def worth(survivor: Survivor) -> float:
    share = (survivor.mends or FURTHER) / (survivor.mends + survivor.leaves)
    return min(survivor.score, 1.0) * PARTIAL_WORTH * share if survivor.leaves else survivor.score


def wait_share(partial: Survivor) -> float:
    """How much of a round's time may go into looking for a whole patch, with this one in hand."""
    sweeping = partial.mends >= max(partial.leaves, MANY)
    return 0.1 if sweeping or worth(partial) >= 10 * STRONG else 0.2 if worth(partial) >= STRONG else 0.6


def ranked(survivors: Sequence[Survivor]) -> list[Survivor]:
    return sorted(survivors, key=lambda one: (one.leaves > 0, -worth(one), one.op_id))


def unchecked(round_: Round, outlook: Outlook) -> list[Survivor]:
    """Best first, with their scores as the predictor sees them."""
    found = (one for one in round_.survivors() if one.op_id not in round_.checks)
    weighed = [one.model_copy(update={"score": one.score * favour(outlook, one.edit)}) for one in found]
    return [one for one in ranked(weighed) if not one.leaves or worth(one) >= FAINT]


def rivals(best: Survivor, others: Sequence[Survivor]) -> list[Survivor]:
    return [one for one in others if one.site and one.op_id != best.op_id and one.leaves <= best.leaves][:MOST_RIVALS]


def is_stuck(round_: Round, now: float, until: float) -> bool:
    """Whether the edits that led here have had their share of the time. The likelier they are, the more they get."""
    weakest = min(worth(check.patch) for check in round_.path)
    share = 0.6 if weakest >= STRONG else 0.3
    return now >= round_.observed_at + max(share * (until - round_.observed_at), LEAST_PATIENCE)


def challengers(round_: Round, best: Survivor, options: Sequence[Option]) -> tuple[list[Option], float]:
    """The open actions that might yield a better survivor, and the budget that is left for them."""
    left = math.inf
    if best.recalled or best.edit.strategy == MODEL:  # it is worth a proof as it is
        return [], 0.0
    if not best.leaves:
        searched = ((task, report) for task, report in round_.answered() if task.source == "search")
        first = min(task.wave for task, report in searched if any(not one.leaves for one in report.survivors))
        left = POLISH if best.site else BEFORE_RETRACTING
        left -= sum(task.cost for task in round_.tasks.values() if task.wave > first)
    promising = (option for option in options if option.potential > worth(best) * max(4 * option.cost, 1))
    return [option for option in promising if option.cost <= left], left
