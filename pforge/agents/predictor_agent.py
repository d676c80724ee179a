"""Learns the risk β of modules and strategies, and lays pheromones, from earlier jobs and from this one."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.planning import risk


class PredictorAgent(BaseAgent):
    name = "predictor"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        lessons = [*context.request.lessons, *risk.lessons_of(context.state)]
        outlook = risk.learn([] if "predictor" in context.request.settings.without else lessons)
        return Reply([amp.BetaUpdated(outlook=outlook)])
