"""Which survivor to put before the oracle, and whether to look for a better one first."""

import math
from collections.abc import Sequence

from pforge.messaging.records import Survivor
from pforge.orchestrator.agenda import Option
from pforge.orchestrator.state import Round

# A patch that leaves tests failing more often hides a fault than mends one of several.
PARTIAL_WORTH = 0.01
STRONG, FAINT = 3e-5, 1e-7  # the worth of a partial patch that is built on soon, and of one that is ignored
POLISH = 3.0  # estimated seconds that may go into beating a survivor that mends every test


def worth(survivor: Survivor) -> float:
    share = survivor.mends / (survivor.mends + survivor.leaves)
    return survivor.score * (PARTIAL_WORTH * share if survivor.leaves else 1.0)


def wait_share(partial: Survivor) -> float:
    """How much of a round's time may go into looking for a whole patch, with this one in hand."""
    return 0.1 if worth(partial) >= 10 * STRONG else 0.2 if worth(partial) >= STRONG else 0.6


def ranked(survivors: Sequence[Survivor]) -> list[Survivor]:
    return sorted(survivors, key=lambda one: (one.leaves > 0, -worth(one), one.edit.op_id))


def best_unchecked(round_: Round) -> Survivor | None:
    unchecked = (one for one in ranked(round_.survivors()) if one.edit.op_id not in round_.checks)
    return next((one for one in unchecked if not one.leaves or worth(one) >= FAINT), None)


def challengers(round_: Round, best: Survivor, options: Sequence[Option]) -> tuple[list[Option], float]:
    """The open actions that might yield a better survivor, and the budget that is left for them."""
    left = math.inf
    if not best.leaves:
        first = min(task.wave for task, report in round_.answered() if any(not one.leaves for one in report.survivors))
        left = POLISH - sum(task.cost for task in round_.tasks.values() if task.wave > first)
    promising = (option for option in options if option.potential > worth(best) * max(4 * option.cost, 1))
    return [option for option in promising if option.cost <= left], left
