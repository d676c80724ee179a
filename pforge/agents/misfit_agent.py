"""Finds the misfits for `pforge tidy`: files whose formatting is far from the project's."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp


class MisfitAgent(BaseAgent):
    name = "misfit"
    capabilities = ("fs.read", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        from pforge.tidy import misfits

        round_ = context.state.round
        sources = context.observation(round_.observation).editable
        return Reply([amp.PiecesFound(pieces=misfits.find(context.workspace, round_.tree, sources, context.deadline))])
