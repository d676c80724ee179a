"""Decides whether the environment can be judged at all."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.recovery.prerequisites import check_environment

CLOSING_SECONDS = 1.0  # of the time limit, kept for starting, reporting and cleaning up


class RecoveryAgent(BaseAgent):
    name = "recovery"
    capabilities = ("exec.test",)

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        limit = context.request.settings.time_limit
        deadline = limit and limit - min(CLOSING_SECONDS, limit / 10)
        environment = check_environment(context.workspace, context.request.tree)
        if context.request.submission:
            return Reply([amp.ReviewRequested(environment=environment, deadline=deadline)])
        return Reply([amp.EnvReady(environment=environment, tree=context.request.tree, deadline=deadline)])
