"""The planner's decisions in a job that updates the tests."""

from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.records.results import StopReason

# The plugins that keep expected values themselves, each with the option that makes it write them anew.
SNAPSHOT_OPTIONS = {
    "syrupy": "--snapshot-update",
    "snapshottest": "--snapshot-update",
    "pytest_snapshot": "--snapshot-update",
    "inline_snapshot": "--inline-snapshot=fix",
    "pytest_regressions": "--force-regen",
}


def next_step(state: PuzzleState, request: Request, observation: Observation) -> amp.Payload:
    round_ = state.round
    if not observation.having("failed"):
        return amp.JobEnded(reason=StopReason.GREEN if observation.complete else StopReason.TIME)
    if any(not check.verdict.remaining for check in round_.sound):
        return amp.JobEnded(reason=StopReason.PROVEN)
    if not round_.tasks:
        return amp.FixTask(source="update", until=state.deadline or 0.0)
    for patch in (survivor for survivor in round_.survivors() if survivor.op_id not in round_.checks):
        return amp.SpecRequested(patch=patch, tree=round_.tree_with(patch.op_id))
    if request.settings.model and len(round_.tasks) == 1 and not state.is_overdue:
        return amp.FixTask(source="model", until=state.deadline or 0.0)
    cause = "No update that is as strict as the old test makes these pass."
    remedy = "Edit them yourself. If the change was not meant, run `pforge fix`."
    for option in (option for plugin, option in SNAPSHOT_OPTIONS.items() if plugin in observation.loaded):
        remedy = f"For snapshots, run `pytest {option}`."
    return amp.JobEnded(reason=StopReason.EXHAUSTED, cause=cause, remedy=remedy)
