"""Checks every constraint on a patched tree, taking nothing from the fixer but the patch."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.records import Deltas
from pforge.recovery.prerequisites import check_environment
from pforge.validation.examination import examine


class SpecOracleAgent(BaseAgent):
    name = "spec_oracle"
    capabilities = ("fs.read", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.SpecRequested)
        state = context.state
        verdict = examine(
            context.workspace,
            state.round.observation,
            state.round.tree,
            message.tree,
            context.deadline,
            context.progress,
        )
        cited = [violation.model_copy(update={"op_ids": [message.edit.op_id]}) for violation in verdict.violations]
        checked = amp.SpecChecked(
            edit=message.edit,
            tree=message.tree,
            verdict=verdict.model_copy(update={"violations": cited}),
            environment=check_environment(context.workspace, message.tree),
        )
        misjudged = any(violation.constraint == "tests" for violation in cited)
        return Reply([checked], Deltas(backtracks=bool(cited), waste=misjudged))
