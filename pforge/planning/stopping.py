"""The QED supervisor: says when a job is over, and until when its search may run."""

from pforge.engine.protocol.outcomes import Outcome
from pforge.orchestrator.state import PuzzleState
from pforge.planning.model_budget import spends
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.records.results import StopReason

SEARCH_SECONDS = 60.0  # when there is no time limit; dialogues with a model come on top
HOPELESS = 0.95  # the H at which the search's verdicts are too unreliable to go on


def search_deadline(state: PuzzleState, observation: Observation) -> float:
    """When the search must stop, on the job's clock, to leave time for proving a patch."""
    if state.deadline is None:
        other_rounds = (round_ for round_ in state.rounds if round_ is not state.round)
        searched = sum(max(round_.searched_until - round_.observed_at, 0) for round_ in other_rounds)
        searched += sum(round_.searched_before for round_ in state.rounds)
        return state.round.observed_at + SEARCH_SECONDS + sum(spend.seconds for spend in spends(state)) - searched
    left = state.deadline - state.round.observed_at
    return state.deadline - min(_proving_seconds(observation) if observation.complete else left, 0.45 * left)


def allows_a_round(state: PuzzleState, observation: Observation) -> bool:
    """Whether there is time to check a partial patch, and to prove one more edit."""
    return state.deadline is None or state.now + 1.5 * _proving_seconds(observation) < state.deadline


def _proving_seconds(observation: Observation) -> float:
    """An estimate on the safe side, since the observed times include tracing."""
    return 2.5 + 1.2 * (observation.collect_seconds + sum(test.seconds for test in observation.having("passed")))


def is_in_the_tests(test: Outcome, observation: Observation) -> bool:
    """Whether the test fails by its own fault: it asks for something that is missing or gone."""
    failure = test.failure
    if not failure or any(path in observation.editable for path, _ in failure.frames):
        return False
    # What a recent change has taken away is no fault of the test's.
    return bool((failure.own_fault and not observation.blamed) or (failure.gone and failure.frames))


def verdict(state: PuzzleState, request: Request, observation: Observation) -> StopReason | None:
    """Why the job is over, or None while there is reason to go on."""
    gaps = {test.key for test in observation.having("failed")} - state.flaky()
    if (patches := state.patches) and not patches[-1].verdict.remaining:
        return StopReason.PROVEN if patches[-1].verdict.complete else StopReason.TIME
    if not gaps:
        if observation.having("failed", "flaky") or state.patches:
            return StopReason.FLAKY
        return StopReason.GREEN if observation.complete and not observation.having("unrun") else StopReason.TIME
    is_elsewhere = all(is_in_the_tests(test, observation) for test in observation.having("failed"))
    has_no_lead = not observation.suspects and not (request.settings.model and request.goal == "fix")
    if (is_elsewhere or has_no_lead) and not state.round.path:
        return StopReason.LOCATED if request.goal == "locate" else StopReason.NO_SUSPECTS
    if state.is_overdue:
        return StopReason.LOCATED if request.goal == "locate" else StopReason.TIME
    return StopReason.BUDGET if state.entropy >= HOPELESS else None
