"""Which survivor to put before the oracle, and whether to look for a better one first."""

from collections.abc import Sequence

from pforge.messaging.records import Survivor
from pforge.orchestrator.agenda import Option
from pforge.orchestrator.state import Round

# A patch that leaves tests failing more often hides a fault than mends one of several.
PARTIAL_WORTH = 0.01
# Estimated seconds that may go into beating a survivor.
POLISH, POLISH_PARTIAL = 3.0, 12.0


def worth(survivor: Survivor) -> float:
    share = survivor.mends / (survivor.mends + survivor.leaves)
    return survivor.score * (PARTIAL_WORTH * share if survivor.leaves else 1.0)


def ranked(survivors: Sequence[Survivor]) -> list[Survivor]:
    return sorted(survivors, key=lambda one: (one.leaves > 0, -worth(one), one.edit.op_id))


def best_unchecked(round_: Round) -> Survivor | None:
    return next((one for one in ranked(round_.survivors()) if one.edit.op_id not in round_.checks), None)


def challengers(round_: Round, best: Survivor, options: Sequence[Option]) -> tuple[list[Option], float]:
    """The open actions that might yield a better survivor, and the budget that is left for them."""
    rivals = (one for one in round_.survivors() if bool(one.leaves) == bool(best.leaves))
    peers = {one.edit.op_id for one in rivals}
    first = min(
        task.wave
        for task, report in round_.answered()
        if peers.intersection(one.edit.op_id for one in report.survivors)
    )
    left = (POLISH_PARTIAL if best.leaves else POLISH) - sum(
        task.cost for task in round_.tasks.values() if task.wave > first
    )
    return [option for option in options if option.potential > worth(best) and option.cost <= left], left
