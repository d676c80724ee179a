"""When a call to the model promises more than the next wave of the search."""

from collections.abc import Sequence

from pforge.messaging.amp import Spend
from pforge.orchestrator.state import PuzzleState
from pforge.planning.agenda import Option
from pforge.records.request import Request

# Assumed, not measured: the chance that a first dialogue mends the fault, and the seconds that it takes.
PROMISE, SECONDS = 0.4, 10.0
AGAIN = 0.1  # what is left of the promise after a dialogue has failed
MOST_DIALOGUES = 2


def spends(state: PuzzleState) -> list[Spend]:
    return [report.spend for one in state.rounds for _, report in one.answered() if report.spend]


def is_open(state: PuzzleState, request: Request) -> bool:
    dialogues = sum(task.source == "model" for one in state.rounds for task in one.tasks.values())
    wanted = bool(request.settings.model) and request.goal == "fix"
    return wanted and dialogues < MOST_DIALOGUES and not any(one.trouble for one in spends(state))


def promises_more(state: PuzzleState, request: Request, wave: Sequence[Option]) -> bool:
    """The search always has the first wave."""
    if not is_open(state, request) or (wave and not any(task.actions for task in state.round.tasks.values())):
        return False
    if not wave:
        return True
    promise = PROMISE * AGAIN ** len(spends(state))
    return promise / SECONDS > sum(one.value for one in wave) / sum(one.cost for one in wave)


def notes(state: PuzzleState) -> list[str]:
    past = spends(state)
    calls, tokens = sum(one.calls for one in past), sum(one.tokens for one in past)
    used = [f"The model was called {calls} time{'s' * (calls != 1)}, for {tokens:,} tokens."] * bool(calls)
    return used + [f"The job went on without the model: {one.trouble}." for one in past if one.trouble]
