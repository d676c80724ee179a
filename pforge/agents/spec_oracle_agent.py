"""Checks every constraint on a patched tree, taking nothing from the fixer but the patch."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.records import Contrast, Deltas
from pforge.recovery.prerequisites import check_environment
from pforge.validation.examination import examine, seconds_until

COMPARING_SECONDS = 0.5


class SpecOracleAgent(BaseAgent):
    name = "spec_oracle"
    capabilities = ("fs.read", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.SpecRequested)
        state, contrasts = context.state, dict[str, Contrast]()
        verdict = examine(
            context.workspace,
            state.round.observation,
            state.round.tree,
            message.tree,
            context.deadline,
            context.progress,
            meanwhile=lambda: contrasts.update(self._compare(message, context)),
        )
        op_ids = list(dict.fromkeys(edit.op_id for edit in message.patch.edits))
        cited = [violation.model_copy(update={"op_ids": op_ids}) for violation in verdict.violations]
        checked = amp.SpecChecked(
            patch=message.patch,
            contrasts=contrasts,
            tree=message.tree,
            verdict=verdict.model_copy(update={"violations": cited}),
            environment=check_environment(context.workspace, message.tree),
        )
        misjudged = any(violation.constraint == "tests" for violation in cited)
        return Reply([checked], Deltas(backtracks=bool(cited), waste=misjudged))

    def _compare(self, message: amp.SpecRequested, context: Context) -> dict[str, Contrast]:
        round_, seconds = context.state.round, min(COMPARING_SECONDS, seconds_until(context.deadline) / 4)
        if not (message.rivals and message.patch.site):
            return {}
        patches = [one.model_dump() for one in [message.patch, *message.rivals]]
        with context.workspace.engine(round_.tree, round_.observation) as engine:
            found = engine.ask("compare", round_.tree, seconds, observation=round_.observation, patches=patches)
        return {rival.op_id: Contrast.model_validate(one) for rival, one in zip(message.rivals, found, strict=False)}
