"""Scrutinizes the survivors, and checks a patched tree against every constraint, independently of the search."""

import dataclasses
from contextlib import AbstractContextManager

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.engine.protocol import requests
from pforge.llm.meter import Unavailable
from pforge.messaging import amp
from pforge.planning import selection
from pforge.records.patches import TEST_CLEAN_UP, Contrast, Scrutiny, Survivor
from pforge.records.planning import Deltas
from pforge.records.results import StopReason
from pforge.records.reviews import Evidence
from pforge.records.verdicts import Verdict, Violation
from pforge.recovery.preparation import check_environment
from pforge.reviewer import opinion
from pforge.reviewer.audit import audit, diff_of
from pforge.sandbox.client import Engine
from pforge.tidy.check import examine_tidying
from pforge.updates.check import examine_update
from pforge.validation.patch_check import SLOW_SUITE, check_patch, rejection, seconds_until, start_early

COMPARING_SECONDS, SCRUTINY_SECONDS = 0.5, 8.0


class SpecOracleAgent(BaseAgent):
    name = "spec_oracle"
    capabilities = ("fs.read", "exec.test", "llm.call")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        if isinstance(message, amp.ReviewRequested):
            return Reply([amp.JobEnded(reason=StopReason.REVIEWED, evidence=self._review(context))])
        if isinstance(message, amp.ScrutinyRequested):
            findings = self._scrutinize(message, context)
            _start_the_likeliest(context, findings)
            return Reply([amp.ScrutinyDone(findings=findings)])
        assert isinstance(message, amp.SpecRequested)
        contrasts = dict[str, Contrast]()
        verdict = self._check(message, context, contrasts)
        cited = [_with_edit_ids(violation, message.patch) for violation in verdict.violations]
        checked = amp.SpecChecked(
            patch=message.patch,
            contrasts=contrasts,
            tree=message.tree,
            verdict=verdict.model_copy(update={"violations": cited}),
            environment=check_environment(context.workspace, message.tree),
        )
        misjudged = any(violation.constraint == "tests" for violation in cited)
        return Reply([checked], Deltas(waste=misjudged))

    def _scrutinize(self, message: amp.ScrutinyRequested, context: Context) -> dict[str, Scrutiny]:
        round_, seconds = context.state.round, min(SCRUTINY_SECONDS, seconds_until(context.deadline) / 4)
        patches = [_patched_files(context, tree) for tree in message.trees.values()]
        with _engine_for(context, patches) as engine:
            engine.note_warm(round_.tree)
            found = engine.scrutinize(
                tree=round_.tree, seconds=seconds, observation=round_.observation, patches=patches
            )
        return dict(zip(message.trees, map(Scrutiny.model_validate, found), strict=True))

    def _check(self, message: amp.SpecRequested, context: Context, contrasts: dict[str, Contrast]) -> Verdict:
        workspace, round_, limits = context.workspace, context.state.round, (context.deadline, context.progress)
        if tidying := context.state.tidying:
            keys = {edit.op_id for edit in message.patch.edits}
            dropped = [module for piece in tidying.pieces if piece.key in keys for module in piece.modules]
            return examine_tidying(workspace, round_.observation, message.tree, *limits, dropped)
        if context.request.goal == "update" or message.patch.edit.strategy == TEST_CLEAN_UP:
            return examine_update(workspace, round_.observation, message.tree, *limits)

        def compare() -> None:
            contrasts.update(self._compare(message, context))

        refusal = rejection(workspace, message.tree)
        return refusal or check_patch(workspace, round_.observation, round_.tree, message.tree, *limits, compare)

    def _review(self, context: Context) -> Evidence:
        workspace, submission = context.workspace, context.request.submission
        assert submission
        evidence = audit(workspace, context.state, submission, context.deadline, context.progress)
        if not (evidence.files and context.request.settings.model):
            return evidence
        try:
            diff = diff_of(workspace, submission, evidence.files)
            return opinion.with_opinion(evidence, context.model(), submission, diff, context.deadline)
        except Unavailable as error:
            note = f"The review went on without the model: {error}."
            return evidence.model_copy(update={"notes": [*evidence.notes, note]})

    def _compare(self, message: amp.SpecRequested, context: Context) -> dict[str, Contrast]:
        round_, seconds = context.state.round, min(COMPARING_SECONDS, seconds_until(context.deadline) / 4)
        if not message.rivals:
            return {}
        trees = [message.tree, *(round_.tree_with(rival.op_id) for rival in message.rivals)]
        patches = [_patched_files(context, tree) for tree in trees]
        with _engine_for(context, patches) as engine:
            found = engine.compare(tree=round_.tree, seconds=seconds, observation=round_.observation, patches=patches)
        pairs = zip(message.rivals, found, strict=False)
        return {rival.op_id: Contrast.model_validate(contrast) for rival, contrast in pairs}


def _start_the_likeliest(context: Context, findings: dict[str, Scrutiny]) -> None:
    """On a slow suite, the proof's run need not wait while the search looks for a better patch."""
    round_ = dataclasses.replace(context.state.round, scrutiny=context.state.round.scrutiny | findings)
    observation = context.observation(round_.observation)
    for best in selection.unchecked(round_, context.state.outlook)[:1]:
        if not best.leaves and observation.shares == 1 and observation.seconds >= SLOW_SUITE:
            start_early(context.workspace, round_.tree_with(best.op_id), context.deadline, replacing=True)


def _patched_files(context: Context, tree: str) -> requests.PatchedFiles:
    return context.workspace.tree(tree).differing_blobs(context.workspace.tree(context.state.round.tree))


def _engine_for(context: Context, patches: list[requests.PatchedFiles]) -> AbstractContextManager[Engine]:
    round_, blobs = context.state.round, (digest for files in patches for digest in files.values())
    return context.workspace.engine(round_.tree, round_.observation, *blobs)


def _with_edit_ids(violation: Violation, patch: Survivor) -> Violation:
    """Blame the edits in the violation's file, or all edits if none is in that file."""
    near = [edit for edit in patch.edits if edit.path == violation.path]
    return violation.model_copy(update={"op_ids": list(dict.fromkeys(edit.op_id for edit in near or patch.edits))})
