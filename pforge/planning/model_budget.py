"""Decides whether a call to the model promises more than the next wave of the search."""

from collections.abc import Sequence

from pforge.messaging.amp import Spend
from pforge.orchestrator.state import PuzzleState
from pforge.planning.agenda import Option
from pforge.records.request import Request

# Assumed, not measured: the chance that a first dialogue mends the fault, and the seconds that it takes.
FIRST_CHANCE, SECONDS = 0.4, 10.0
RETRY_FACTOR = 0.1  # what is left of that chance after a dialogue has failed
MOST_DIALOGUES = 2


def spends(state: PuzzleState) -> list[Spend]:
    return [report.spend for round_ in state.rounds for _, report in round_.answered() if report.spend]


def has_failed(state: PuzzleState) -> bool:
    return any(spend.trouble for spend in spends(state))


def _may_ask(state: PuzzleState, request: Request) -> bool:
    dialogues = sum(task.source == "model" for round_ in state.rounds for task in round_.tasks.values())
    wanted = bool(request.settings.model) and request.goal == "fix"
    return wanted and dialogues < MOST_DIALOGUES and not has_failed(state)


def promises_more(state: PuzzleState, request: Request, wave: Sequence[Option]) -> bool:
    """Compares their chances of a fix per second. The search always gets its first wave."""
    if not _may_ask(state, request) or (wave and not any(task.actions for task in state.round.tasks.values())):
        return False
    # The chances of cheap waves may look good until time is up, so the search's lead is one dialogue's time at most.
    if not wave or (not spends(state) and state.now - state.rounds[0].observed_at >= SECONDS):
        return True
    chance = FIRST_CHANCE * RETRY_FACTOR ** len(spends(state))
    return chance / SECONDS > sum(option.chance for option in wave) / sum(option.cost for option in wave)


def notes(state: PuzzleState) -> list[str]:
    past = spends(state)
    calls, tokens = sum(spend.calls for spend in past), sum(spend.tokens for spend in past)
    used = [f"The model was called {calls} time{'' if calls == 1 else 's'}, for {tokens:,} tokens."] if calls else []
    return used + [f"The job went on without the model: {spend.trouble}." for spend in past if spend.trouble]
