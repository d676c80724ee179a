"""Searches one shard in an engine, and answers with the patches that survive or with the evidence against."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.records import Deltas, Survivor
from pforge.sandbox.engine import EngineLost
from pforge.validation.examination import seconds_until

LAST_RESORT = 1e-4  # the score of a retraction: a likely patch that keeps the new work beats it, a far-fetched one not


class FixerAgent(BaseAgent):
    name = "fixer"
    capabilities = ("fs.read", "fs.write", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.FixTask)
        workspace, round_ = context.workspace, context.state.round
        observation = context.observation(round_.observation)
        suspects = observation.suspects
        place = {"path", "line", "column", "tests", "chance"}
        actions = [{**suspects[action.suspect].model_dump(include=place), **dict(action)} for action in message.actions]
        with workspace.engine(round_.tree, round_.observation) as engine:
            if not (seconds := seconds_until(context.started + message.until)):
                return Reply([amp.PatchRejected()])
            engine.warm_for = round_.tree
            answer = engine.ask(
                "search",
                round_.tree,
                seconds,
                observation=round_.observation,
                actions=actions,
                refuted=message.refuted,
                partial=message.partial,
            )
        if message.retract and observation.retraction:
            gaps = len(observation.having("failed"))
            answer["survivors"].append(Survivor(edits=observation.retraction, score=LAST_RESORT, mends=gaps, leaves=0))
        report = amp.FixReport.model_validate(answer)
        trees = {one.op_id: workspace.edited(round_.tree, one.edits) for one in report.survivors}
        reply = amp.PatchApplied(**dict(report), trees=trees) if trees else amp.PatchRejected(**dict(report))
        return Reply([reply], Deltas(cost=message.cost))

    def without_engine(self, error: EngineLost) -> Reply:
        """A candidate has taken it down, and the other shards may do better."""
        return Reply([amp.PatchRejected()], Deltas(waste=1))
