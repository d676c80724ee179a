"""Checks every constraint on a patched tree, taking nothing from its author but the change."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.engine.protocol import requests
from pforge.llm.meter import Unavailable
from pforge.messaging import amp
from pforge.records.patches import Contrast, Survivor
from pforge.records.planning import Deltas
from pforge.records.results import StopReason
from pforge.records.reviews import Evidence
from pforge.records.verdicts import Verdict, Violation
from pforge.recovery.preparation import check_environment
from pforge.reviewer import opinion
from pforge.reviewer.audit import audit, diff_of
from pforge.tidy.check import examine_tidying
from pforge.validation.patch_check import check_patch, rejection, seconds_until

COMPARING_SECONDS = 0.5


class SpecOracleAgent(BaseAgent):
    name = "spec_oracle"
    capabilities = ("fs.read", "exec.test", "llm.call")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        if isinstance(message, amp.ReviewRequested):
            return Reply([amp.JobEnded(reason=StopReason.REVIEWED, evidence=self._review(context))])
        assert isinstance(message, amp.SpecRequested)
        contrasts = dict[str, Contrast]()
        verdict = self._examine(message, context, contrasts)
        cited = [one.model_copy(update={"op_ids": _cited(one, message.patch)}) for one in verdict.violations]
        checked = amp.SpecChecked(
            patch=message.patch,
            contrasts=contrasts,
            tree=message.tree,
            verdict=verdict.model_copy(update={"violations": cited}),
            environment=check_environment(context.workspace, message.tree),
        )
        misjudged = any(violation.constraint == "tests" for violation in cited)
        return Reply([checked], Deltas(waste=misjudged))

    def _examine(self, message: amp.SpecRequested, context: Context, contrasts: dict[str, Contrast]) -> Verdict:
        workspace, round_, limits = context.workspace, context.state.round, (context.deadline, context.progress)
        if tidying := context.state.tidying:
            keys = {edit.op_id for edit in message.patch.edits}
            dropped = [module for one in tidying.pieces if one.key in keys for module in one.modules]
            return examine_tidying(workspace, round_.observation, message.tree, *limits, dropped)
        return rejection(workspace, message.tree) or check_patch(
            workspace,
            round_.observation,
            round_.tree,
            message.tree,
            *limits,
            meanwhile=lambda: contrasts.update(self._compare(message, context)),
        )

    def _review(self, context: Context) -> Evidence:
        workspace, submission = context.workspace, context.request.submission
        assert submission
        evidence = audit(workspace, submission, context.deadline, context.progress)
        if not (evidence.files and context.request.settings.model):
            return evidence
        try:
            diff = diff_of(workspace, submission, evidence.files)
            return opinion.with_opinion(evidence, context.model(), submission, diff, context.deadline)
        except Unavailable as error:
            return evidence.model_copy(
                update={"notes": [*evidence.notes, f"The review went on without the model: {error}."]}
            )

    def _compare(self, message: amp.SpecRequested, context: Context) -> dict[str, Contrast]:
        round_, seconds = context.state.round, min(COMPARING_SECONDS, seconds_until(context.deadline) / 4)
        if not (message.rivals and message.patch.site):
            return {}
        patches = [_as_patch(survivor) for survivor in [message.patch, *message.rivals]]
        with context.workspace.engine(round_.tree, round_.observation) as engine:
            found = engine.compare(tree=round_.tree, seconds=seconds, observation=round_.observation, patches=patches)
        return {rival.op_id: Contrast.model_validate(one) for rival, one in zip(message.rivals, found, strict=False)}


def _as_patch(survivor: Survivor) -> requests.Patch:
    edit, site = survivor.edit, survivor.site
    assert site
    return {"path": edit.path, "site": site, "start": edit.start, "end": edit.end, "data": edit.data}


def _cited(violation: Violation, patch: Survivor) -> list[str]:
    """The edits in the file of the witness; all, if it lies in none of theirs."""
    near = [edit for edit in patch.edits if edit.path == violation.path]
    return list(dict.fromkeys(edit.op_id for edit in near or patch.edits))
