"""Decides the next step whenever nothing is under way: a wave, a check, a new round, a step back, or the end."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.memory import past_patches
from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.planning import conflicts, model_budget, selection, stopping, waves
from pforge.planning.agenda import Agenda
from pforge.records.observation import Observation
from pforge.records.patches import MODEL
from pforge.records.request import Request
from pforge.records.results import StopReason
from pforge.tidy import planning

LOCATING_WAVES = 5


class PlannerAgent(BaseAgent):
    name = "planner"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state = context.state
        if state.ended or state.awaiting or len(state.round.reports) < len(state.round.tasks):
            return Reply()
        observation = context.observation(state.round.observation)
        if context.request.goal == "tidy":
            return Reply([planning.next_step(state, context.request, observation)])
        if step := self._untangle(state):
            return Reply([step])
        if reason := stopping.verdict(state, context.request, observation):
            return Reply([amp.JobEnded(reason=reason)])
        steps = self._next(state, context.request, observation)
        too_deep = isinstance(steps[0], amp.FixTask) and steps[0].wave >= LOCATING_WAVES
        if context.request.goal == "locate" and (too_deep or not isinstance(steps[0], amp.FixTask)):
            return Reply([amp.JobEnded(reason=StopReason.LOCATED)])
        return Reply(steps)

    def _untangle(self, state: PuzzleState) -> amp.Payload | None:
        """Have a violation blamed; check what a step back has left; ask whether a green patch needs all its edits."""
        round_, back = state.round, state.round.carried
        if state.deadline is not None and state.now >= state.deadline:
            return None
        for op_id, check in round_.checks.items():
            if op_id not in round_.pruned and conflicts.is_conflict(check):
                return amp.ConflictSuspected(refuted=op_id)
        if back and back.innocent and back.innocent.op_id not in round_.checks:
            return amp.SpecRequested(patch=back.innocent, tree=back.tree)
        green = round_.accepted and not round_.accepted.verdict.remaining and round_.accepted.verdict.complete
        several = len({edit.op_id for edit in conflicts.edits_of(state.branch)}) > 1
        return amp.ConflictSuspected(green=True) if green and several and True not in round_.cleared else None

    def _next(self, state: PuzzleState, request: Request, observation: Observation) -> list[amp.Payload]:
        round_, until = state.round, stopping.search_deadline(state, request, observation)
        in_time = state.now < until
        if round_.accepted:
            return [amp.ObsRequested(tree=round_.accepted.tree) if in_time else amp.JobEnded(reason=StopReason.TIME)]
        is_new = request.goal == "fix" and not (round_.path or round_.tasks)
        if is_new and past_patches.known_for(observation, request.remedies):
            return [amp.FixTask(source="memory", until=until)]
        number = 1 + max((task.wave for task in round_.tasks.values()), default=-1)
        options = Agenda(round_, observation, state.flaky(), state.entropy, state.outlook).options() if in_time else []
        budget, survivors = waves.wave_budget(number), selection.unchecked(round_, state.outlook)
        can_build = in_time and stopping.allows_a_round(state, observation)
        best = next((one for one in survivors if can_build or one.mends), None)
        if in_time and (not best or best.leaves):
            wave = waves.choose(selection.challengers(round_, best, options)[0] if best else options, budget)
            if model_budget.promises_more(state, request, wave) and not (best and best.edit.strategy == MODEL):
                return [amp.FixTask(source="model", until=until)]
        if best:
            options, left = selection.challengers(round_, best, options)
            budget = min(budget, left)
            if best.leaves and can_build:  # otherwise only a whole patch can turn the suite green
                until = round_.observed_at + selection.wait_share(best) * (until - round_.observed_at)
            if not options or state.now >= until:
                rivals = selection.rivals(best, survivors)
                return [amp.SpecRequested(patch=best, tree=round_.tree_with(best.op_id), rivals=rivals)]
        elif (
            in_time
            and round_.path
            and not round_.cleared
            and (not options or selection.is_stuck(round_, state.now, until))
        ):
            return [amp.ConflictSuspected(green=False)]
        if not options:
            return [amp.JobEnded(reason=StopReason.EXHAUSTED if in_time and not survivors else StopReason.TIME)]
        return [
            amp.FixTask(
                wave=number,
                actions=[option.action for option in shard],
                cost=sum(option.cost for option in shard),
                until=until,
                refuted=sorted(round_.checks),
                partial=best is None or best.leaves > 0,
                retract=number == position == 0,
            )
            for position, shard in enumerate(waves.shard(waves.choose(options, budget)))
        ]
