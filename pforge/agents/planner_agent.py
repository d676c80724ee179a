"""Decides the next step whenever nothing is under way: a wave, a check, a new round, or the end."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.records import Observation
from pforge.orchestrator import choice, supervisor, waves
from pforge.orchestrator.agenda import Agenda
from pforge.orchestrator.state import PuzzleState


class PlannerAgent(BaseAgent):
    name = "planner"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state = context.state
        if state.ended or state.awaiting or len(state.round.reports) < len(state.round.tasks):
            return Reply()
        observation = context.observation(state.round.observation)
        if reason := supervisor.verdict(state, context.request, observation):
            return Reply([amp.JobEnded(reason=reason)])
        return Reply(self._next(state, observation))

    def _next(self, state: PuzzleState, observation: Observation) -> list[amp.Payload]:
        round_, until = state.round, supervisor.search_deadline(state, observation)
        in_time = state.now < until
        if round_.accepted:
            return [
                amp.ObsRequested(tree=round_.accepted.tree) if in_time else amp.JobEnded(reason=amp.StopReason.TIME)
            ]
        number = 1 + max((task.wave for task in round_.tasks.values()), default=-1)
        options = Agenda(round_, observation, state.flaky(), state.entropy).options() if in_time else []
        budget = waves.wave_budget(number)
        if best := choice.best_unchecked(round_):
            options, left = choice.challengers(round_, best, options)
            budget = min(budget, left)
            if best.leaves:
                until = round_.observed_at + choice.wait_share(best) * (until - round_.observed_at)
            if not options or state.now >= until:
                return [amp.SpecRequested(edit=best.edit, tree=round_.tree_with(best.edit.op_id))]
        if not options:
            return [amp.JobEnded(reason=amp.StopReason.EXHAUSTED if in_time else amp.StopReason.TIME)]
        return [
            amp.FixTask(
                wave=number,
                actions=[option.action for option in shard],
                cost=sum(option.cost for option in shard),
                until=until,
                refuted=sorted(round_.checks),
                partial=best is None or best.leaves > 0,
            )
            for shard in waves.shard(waves.choose(options, budget))
        ]
