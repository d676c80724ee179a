"""Decides the next step when nothing is under way: a wave, scrutiny, a check, a new round, a backtrack, or the end."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.agents.dialogue import second_opinion
from pforge.memory import past_patches
from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.order import planning as cleaning
from pforge.planning import steps, stopping
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.records.results import StopReason
from pforge.tidy import planning as tidying
from pforge.updates import planning as updating

LOCATING_WAVES = 5


class PlannerAgent(BaseAgent):
    name = "planner"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state, request = context.state, context.request
        if state.ended or state.awaiting or len(state.round.reports) < len(state.round.tasks):
            return Reply()
        observation = context.observation(state.round.observation)
        if step := second_opinion.next_step(state):
            return Reply([step])
        if request.goal == "tidy":
            return Reply([tidying.next_step(state, request, observation)])
        if step := cleaning.next_step(state, request, observation):
            return Reply([step])
        if request.goal == "update":
            return Reply([updating.next_step(state, request, observation)])
        if step := steps.resolve_conflict(state):
            return Reply([step])
        if reason := stopping.verdict(state, request, observation):
            step = second_opinion.request_for(state, request, observation) if reason is StopReason.PROVEN else None
            return Reply([step or amp.JobEnded(reason=reason)])
        messages = _continue_search(state, request, observation)
        is_early_wave = isinstance(messages[0], amp.FixTask) and messages[0].wave < LOCATING_WAVES
        if request.goal == "locate" and not is_early_wave:
            return Reply([amp.JobEnded(reason=StopReason.LOCATED)])
        return Reply(messages)


def _continue_search(state: PuzzleState, request: Request, observation: Observation) -> list[amp.Payload]:
    round_, deadline = state.round, stopping.search_deadline(state, observation)
    if step := steps.build_on_accepted(state, deadline):
        return [step]
    is_new = request.goal == "fix" and not (round_.path or round_.tasks)
    if is_new and past_patches.known_for(observation, request.remedies):
        return [amp.FixTask(source="memory", until=deadline)]
    if request.goal == "fix" and (
        step := steps.follow_upgrade(state, observation, deadline) or steps.scrutinize(round_)
    ):
        return [step]
    search = steps.assess(state, observation, deadline)
    step = (
        steps.ask_model(state, request, search)
        or steps.check_best(round_, search)
        or steps.suspect_dead_end(round_, search)
        or steps.give_up(search)
    )
    return [step] if step else steps.next_wave(round_, search)
