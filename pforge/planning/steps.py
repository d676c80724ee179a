"""The planner's steps, in the order in which it tries them.

Each step returns the message to send, or None to leave the decision to the next step.
"""

from typing import NamedTuple

from pforge.engine.protocol.outcomes import Outcome
from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState, Round
from pforge.planning import conflicts, model_budget, selection, stopping, waves
from pforge.planning.agenda import Agenda, Option
from pforge.records.observation import Observation
from pforge.records.patches import MODEL, Survivor
from pforge.records.request import Request
from pforge.records.results import StopReason


class Search(NamedTuple):
    """Where the search of the current round stands."""

    now: float
    deadline: float
    until: float  # the end of the next wave: before the deadline, if a patch is waiting
    wave: int  # the number of the next wave
    budget: float  # its size, in estimated seconds
    options: list[Option]  # the open actions; if there is a `best`, only those that might beat it
    survivors: list[Survivor]  # the unchecked ones, best first
    best: Survivor | None

    @property
    def in_time(self) -> bool:
        return self.now < self.deadline


def resolve_conflict(state: PuzzleState) -> amp.Payload | None:
    """Have a violation blamed, check the edits that a backtrack has kept, or ask whether a green patch needs all."""
    round_, backtrack, accepted = state.round, state.round.backtrack, state.round.accepted
    if state.is_overdue:
        return None
    for op_id, check in round_.checks.items():
        if op_id not in round_.pruned and conflicts.is_conflict(check):
            return amp.ConflictSuspected(refuted=op_id)
    if backtrack and backtrack.innocent and backtrack.innocent.op_id not in round_.checks:
        return amp.SpecRequested(patch=backtrack.innocent, tree=backtrack.tree)
    green = accepted and not accepted.verdict.remaining and accepted.verdict.complete
    several = len({edit.op_id for edit in conflicts.edits_of(state.branch)}) > 1
    return amp.ConflictSuspected(green=True) if green and several and True not in round_.cleared else None


def build_on_accepted(state: PuzzleState, deadline: float) -> amp.Payload | None:
    """Start a new round on the tree of an accepted partial patch."""
    if not (accepted := state.round.accepted):
        return None
    return amp.ObsRequested(tree=accepted.tree) if state.now < deadline else amp.JobEnded(reason=StopReason.TIME)


def failing_on_an_upgrade(state: PuzzleState, observation: Observation) -> Outcome | None:
    """A test in which the source asks for what is gone. Any missing name counts if its library has changed."""
    has_moved = any(library.raises and library.name in state.findings.moved for library in observation.libraries)
    for test in observation.having("failed"):
        if (failure := test.failure) and any(path in observation.editable for path, _ in failure.frames):
            lacks_a_name = failure.library and failure.kind in ("AttributeError", "ImportError")
            if failure.gone or (has_moved and lacks_a_name):
                return test
    return None


def follow_upgrade(state: PuzzleState, observation: Observation, deadline: float) -> amp.Payload | None:
    """Before a round's search, have the source migrated by evidence."""
    is_new = all(task.source == "memory" for task in state.round.tasks.values()) and not state.round.survivors()
    return (
        amp.FixTask(source="upgrade", until=deadline) if is_new and failing_on_an_upgrade(state, observation) else None
    )


def scrutinize(round_: Round) -> amp.Payload | None:
    """Have the oracle examine the leading survivors that are new."""
    trees = {survivor.op_id: round_.tree_with(survivor.op_id) for survivor in selection.to_scrutinize(round_)}
    return amp.ScrutinyRequested(trees=trees) if trees else None


def assess(state: PuzzleState, observation: Observation, deadline: float) -> Search:
    """Gather what the remaining steps decide by."""
    round_, in_time, until = state.round, state.now < deadline, deadline
    wave = 1 + max((task.wave for task in round_.tasks.values()), default=-1)
    options = Agenda(round_, observation, state.flaky(), state.entropy, state.outlook).options() if in_time else []
    budget, survivors = waves.wave_budget(wave), selection.unchecked(round_, state.outlook)
    can_build = in_time and stopping.allows_a_round(state, observation)
    # A survivor that only lets a test get further is useless without a round to follow it.
    best = next((survivor for survivor in survivors if can_build or survivor.mends), None)
    if best:
        options, left = selection.challengers(round_, best, options)
        budget = min(budget, left)
        if can_build or not best.leaves:  # otherwise only a whole patch can turn the suite green
            until = round_.observed_at + selection.wait_share(round_, best) * (deadline - round_.observed_at)
    return Search(state.now, deadline, until, wave, budget, options, survivors, best)


def ask_model(state: PuzzleState, request: Request, search: Search) -> amp.Payload | None:
    """Ask the model if it promises more than the next wave, unless a whole patch or the model's own is waiting."""
    if not search.in_time or (search.best and (not search.best.leaves or search.best.edit.strategy == MODEL)):
        return None
    is_better = model_budget.promises_more(state, request, waves.choose(search.options, search.budget))
    return amp.FixTask(source="model", until=search.deadline) if is_better else None


def check_best(round_: Round, search: Search) -> amp.Payload | None:
    """Send the best survivor to the oracle, once no open action could beat it in the time that is left."""
    if not (best := search.best) or (search.options and search.now < search.until):
        return None
    rivals = selection.rivals(best, search.survivors)
    return amp.SpecRequested(patch=best, tree=round_.tree_with(best.op_id), rivals=rivals)


def suspect_dead_end(round_: Round, search: Search) -> amp.Payload | None:
    """When a round on top of partial patches finds nothing, ask once whether one of their edits is to blame."""
    if search.best or not search.in_time or not round_.path or round_.cleared:
        return None
    is_dead_end = not search.options or selection.is_stuck(round_, search.now, search.deadline)
    return amp.ConflictSuspected(green=False) if is_dead_end else None


def give_up(search: Search) -> amp.Payload | None:
    """End the job when no action is open."""
    if search.options:
        return None
    return amp.JobEnded(reason=StopReason.EXHAUSTED if search.in_time and not search.survivors else StopReason.TIME)


def next_wave(round_: Round, search: Search) -> list[amp.Payload]:
    """One task for each shard of the next wave. The round's first task also tries retracting the recent changes."""
    return [
        amp.FixTask(
            wave=search.wave,
            actions=[option.action for option in shard],
            cost=sum(option.cost for option in shard),
            until=search.until,
            refuted=sorted(round_.checks),
            partial=search.best is None or search.best.leaves > 0,
            retract=search.wave == position == 0,
        )
        for position, shard in enumerate(waves.shard(waves.choose(search.options, search.budget)))
    ]
