"""The planner's decisions while tests fail on what earlier tests leave behind."""

from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.records.observation import Observation
from pforge.records.patches import CLEAN_UP, TEST_CLEAN_UP
from pforge.records.request import Request
from pforge.records.results import StopReason


def is_only_pollution(observation: Observation) -> bool:
    """Whether every failure is one of order, and no recent change to the source has brought it about."""
    return all(test.fails_after for test in observation.having("failed")) and not observation.blamed


def next_step(state: PuzzleState, request: Request, observation: Observation) -> amp.Payload | None:
    """None leaves the decision to the search, or to the update of the tests."""
    round_, failing = state.round, observation.having("failed")
    leaks = [leak for test in failing for leak in test.leaks]
    is_only_order = bool(failing) and is_only_pollution(observation) and not round_.path
    is_wanted = request.goal == "fix" or (request.goal == "update" and all(test.fails_after for test in failing))
    patches = [patch for patch in round_.survivors() if patch.edit.strategy in (CLEAN_UP, TEST_CLEAN_UP)]
    tasks = [task for task in round_.tasks.values() if task.source == "clean-up"]
    if (accepted := round_.accepted) and accepted.patch.edit.strategy != TEST_CLEAN_UP:
        return None
    if accepted and not accepted.verdict.remaining:
        return amp.JobEnded(reason=StopReason.PROVEN if accepted.verdict.complete else StopReason.TIME)
    if leaks and is_wanted and not state.is_overdue:
        for patch in (patch for patch in patches if patch.op_id not in round_.checks):
            return amp.SpecRequested(patch=patch, tree=round_.tree_with(patch.op_id))
        # If the first clean-up falls short, more tests leak, and a second task looks for them.
        if len(tasks) < (2 if patches else 1):
            return amp.FixTask(source="clean-up", until=state.deadline or 0.0, refuted=sorted(round_.checks))
    in_source = (
        leak.kind == "default" or (leak.frames and leak.frames[-1][0] in observation.editable) for leak in leaks
    )
    is_by_import = failing and all("::" not in name and name != "*" for test in failing for name in test.fails_after)
    if accepted or (is_only_order and request.goal != "update" and (leaks or is_by_import) and not any(in_source)):
        return amp.JobEnded(reason=StopReason.LOCATED if request.goal == "locate" else StopReason.NO_SUSPECTS)
    if request.goal == "update" and is_wanted and failing:
        cause = "These tests pass alone, and no clean-up makes them pass after the others."
        return amp.JobEnded(reason=StopReason.EXHAUSTED, cause=cause)
    return None
