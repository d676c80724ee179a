"""Says in one sentence why the suite is red, and what the user can do next."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pforge.engine.protocol.outcomes import Outcome
from pforge.orchestrator.state import PuzzleState
from pforge.planning.agenda import Agenda
from pforge.planning.stopping import is_in_the_tests
from pforge.records.observation import Observation
from pforge.records.results import Fault, FixResult, StopReason
from pforge.results import order

PROMISING = 0.15  # the chance that the actions which are still open hold a fix
UPDATE = "`pforge fix --update-tests`"


class Diagnosis(NamedTuple):
    fault: Fault
    cause: str
    next_step: str = ""  # for a job that has found no whole patch


def diagnosed(result: FixResult, state: PuzzleState, observations: Sequence[Observation]) -> FixResult:
    """The result with its cause. Advice that a fruitless search has come with gives way to what the cause calls for."""
    failing = [test for test in observations[0].having("failed") if test.key not in state.flaky()]
    if result.status == "blocked":
        return result.model_copy(update={"fault": "environment", "cause": result.message})
    if result.goal == "tidy" or not (failing or result.flaky):
        return result
    python = state.environment.python_version if state.environment else ""
    found = _diagnosis(result, failing, observations[0], python)
    facts: dict[str, object] = {"fault": found.fault, "cause": found.cause}
    facts["reproduce"] = order.reproduction(failing, observations[0], result.conditions)
    is_fruitless = result.stopped in (StopReason.TIME, StopReason.EXHAUSTED, StopReason.NO_SUSPECTS)
    if result.goal == "fix" and is_fruitless and not result.remedy:
        is_cut_short = found.fault in ("source", "change") and was_promising(state, observations[-1])
        facts["remedy"] = ("A larger --time-limit lets it go deeper. " * is_cut_short + found.next_step).strip()
    elif any(change.strategy == "retraction" for change in result.changes) and was_promising(state, observations[0]):
        note = "The search for a patch that keeps your change was cut short. A larger --time-limit lets it go deeper."
        facts["notes"] = [*result.notes, note] if state.deadline is not None else result.notes
    return result.model_copy(update=facts)


def was_promising(state: PuzzleState, observation: Observation) -> bool:
    agenda = Agenda(state.final_round, observation, state.flaky(), state.entropy, state.outlook)
    return sum(option.chance for option in agenda.options()) >= PROMISING


def _diagnosis(result: FixResult, failing: Sequence[Outcome], observation: Observation, python: str) -> Diagnosis:
    def first(holds: Callable[[Outcome], object]) -> Outcome | None:
        return next(filter(holds, failing), None)

    if not failing:
        return Diagnosis("chance", f"{result.flaky[0]} passes and fails by chance.")
    if test := first(lambda test: test.does_not_parse):
        return Diagnosis("source" if result.diff else "unfinished", f"{test.place} does not parse.")
    if test := first(lambda test: test.failure and test.failure.gone):
        return _upgrade(test, observation, python)
    if test := first(lambda test: is_in_the_tests(test, observation)):
        assert test.failure
        next_step = f"Edit that test, or try {UPDATE}." if test.failure.kind == "AttributeError" else "Edit that test."
        return Diagnosis("test", f"{test.place} {test.failure.own_fault}.", next_step)
    if test := first(lambda test: test.fails_after):
        test = first(lambda test: test.leaks) or test
        return Diagnosis("order", order.pollution(test), order.advice(test))
    if result.conditions and result.conditions.variables:
        return Diagnosis("chance", order.under(result.conditions, failing[0]), order.advice_under(result.conditions))
    if result.goal == "update":
        return Diagnosis("change", "The tests expect what the source no longer does.")
    if observation.blamed and (result.revert or not result.is_whole):
        hunk = observation.blamed[0]
        whose = "your uncommitted change" if hunk.uncommitted else "a recent commit's change"
        cause = f"The failing tests passed before {whose} at {hunk.path}:{hunk.start}."
        return Diagnosis("change", cause, f"If that change is meant, run {UPDATE}.")
    if not (result.suspects or result.changes):
        return Diagnosis(
            "test", f"{failing[0].place} fails, and runs none of the source.", f"Edit it, or try {UPDATE}."
        )
    where = result.changes[0] if result.changes else result.suspects[0]
    place = f"{where.path}:{where.line}" + f" in {where.function}()" * bool(where.function)
    cause = f"The fault {'is' if result.status == 'fixed' else 'may be'} in the source, at {place}."
    return Diagnosis(
        "source", cause, f"Start at the suspect lines, or name a --model. If the tests are behind, run {UPDATE}."
    )


def _upgrade(test: Outcome, observation: Observation, python: str) -> Diagnosis:
    assert test.failure
    releases = [f"{library.name} {library.version}" for library in observation.libraries if library.raises]
    release = releases[0] if test.failure.library and releases else test.failure.library or f"Python {python}"
    has = "deprecates" if test.failure.kind.endswith("Warning") else "does not have"
    cause = f"{test.place} uses `{test.failure.gone}`, which {release} {has}."
    if is_in_the_tests(test, observation):
        return Diagnosis("upgrade", cause, f"The source is not at fault. Edit that line, or try {UPDATE}.")
    return Diagnosis(
        "upgrade", cause, "Its release notes should name what to use now. Or go back to an earlier version."
    )
