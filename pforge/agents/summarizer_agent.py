"""Closes a job with its result. What the result says of a patch is read from the patch's proof."""

import math
import time

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.llm.meter import Unavailable
from pforge.messaging import amp
from pforge.planning import model_budget, trust
from pforge.proof.document import Proof, exact_diff, write_proof
from pforge.records.observation import Observation
from pforge.records.patches import MODEL, EditSummary
from pforge.records.results import FixResult, Result, Status, StopReason
from pforge.records.reviews import ReviewResult
from pforge.records.runs import Run
from pforge.results import completion, confidence, diagnosis, order, summary
from pforge.results.explanation import explain
from pforge.reviewer import judgement
from pforge.storage.store import load, save
from pforge.tidy import planning

MOST_RIVALS, EXPLAINING_SECONDS = 5, 30.0
MODELS_TESTS = "A model has written these tests, and no run can show that they check what the old ones did."


class SummarizerAgent(BaseAgent):
    name = "summarizer"
    capabilities = ("fs.read", "llm.call")
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state = context.state
        if state.closed:
            return Reply()
        store, proof, patch = context.workspace.store, "", ""
        result: Result
        if context.request.submission:
            result = judgement.result_of(state, context.request)
        else:
            observed = state.rounds and state.rounds[0].tick
            rounds = (state.rounds[0], state.final_round) if observed else ()
            observations = [context.observation(round_.observation) for round_ in rounds] or [Observation(tests=[])]
            result = self._without_patch(context, observations)
            if state.patches:
                written = write_proof(store, state.job, context.request, observations[0], state.patches)
                result = self._explained(self._with_patch(result, written, context, observations[0]), context)
                proof = store.put(written.model_dump_json(indent=1).encode())
                patch = store.put(exact_diff(store, written.files))
            result = diagnosis.diagnosed(order.with_doubts(result, observations[0]), state, observations)
            if attempt := observations[0].attempt:
                result = order.with_attempt(result, attempt, observations[0])
        completed = amp.TaskCompleted(event=save(store, completion.event_of(state, context.request, result)))
        is_review = isinstance(result, ReviewResult)
        closed = amp.JobClosed(
            status=result.status, result=save(store, result), review=is_review, proof=proof, patch=patch
        )
        return Reply([completed, closed])

    def _explained(self, result: FixResult, context: Context) -> FixResult:
        state = context.state
        # A patch that was trusted without the model costs no call.
        is_asked = model_budget.spends(state) and context.request.goal == "fix" and not state.cancelled
        if not is_asked or result.doubts or model_budget.has_failed(state):
            return result
        try:
            deadline = min(context.deadline or math.inf, time.time() + EXPLAINING_SECONDS)
            return result.model_copy(update={"explanation": explain(context.model(), result, deadline)})
        except Unavailable as error:
            return result.model_copy(update={"notes": [*result.notes, f"The model gives no explanation: {error}."]})

    def _without_patch(self, context: Context, observations: list[Observation]) -> FixResult:
        state, first, last = context.state, observations[0], observations[-1]
        ended, flaky = state.ended, state.flaky()
        assert ended
        if ended.reason in summary.SEARCH_FAILED and state.environment and not state.final_round.accepted:
            ended = summary.beyond_the_search(last, ended, state.environment.python)
        statuses: dict[StopReason, Status] = {StopReason.GREEN: "green", StopReason.BLOCKED: "blocked"}
        undecided = ended.reason is StopReason.TIME and not first.having("failed")
        message, remedy = summary.why_stopped(ended, undecided)
        failing = [test for test in first.having("failed") if test.key not in flaky]
        return FixResult(
            job=state.job,
            goal=context.request.goal,
            project=context.request.project,
            ref=context.request.ref or None,
            status=statuses.get(ended.reason, "unconfirmed" if undecided else "unfixed"),
            stopped=ended.reason,
            conditions=context.request.conditions,
            message=message,
            remedy=remedy,
            suspects=summary.suspect_lines(state, observations),
            pieces=planning.found_pieces(state, context.request),
            tests=sum(not test.is_collection for test in first.tests),
            failing=summary.failing_tests(failing, context.workspace),
            flaky=[test.id for test in first.tests if test.status == "flaky" or test.key in flaky],
            notes=summary.notes(state, context.request, first),
            candidates=state.judged,
            sandbox=state.environment.sandbox if state.environment else None,
            seconds=round(state.now, 2),
        )

    def _with_patch(self, result: FixResult, proof: Proof, context: Context, first: Observation) -> FixResult:
        state, store = context.state, context.workspace.store
        last, mended = load(store, Run, state.patches[-1].verdict.run), {claim.key for claim in proof.mended}
        failing = {claim.key for claim in proof.failing}
        repairs = confidence.repairs_of(state) if proof.goal == "fix" else []
        facts = {
            "status": _status(proof),
            "diff": proof.diff,
            "sandbox": proof.environment.sandbox,
            "changes": [EditSummary(**dict(edit)) for check in state.patches for edit in check.patch.edits],
            "files": proof.files,
            "revert": proof.revert,
            "rivals": [rival for repair in repairs for rival in repair.rivals()][:MOST_RIVALS],
            "confidence": confidence.of(repairs, whole=not proof.failing) if repairs else None,
            "passed": proof.passed,
            "checks": proof.checks,
            "notes": (notes := [*result.notes, *state.patches[-1].verdict.conformity.notes]),
            "mended": summary.failing_tests([test for test in first.tests if test.key in mended], context.workspace),
            "failing": summary.failing_tests([test for test in last.tests if test.key in failing], context.workspace),
            "flaky": [claim.id for claim in proof.flaky],
        }
        for earlier in (known for known in context.request.remedies if known.job == state.patches[0].patch.recalled):
            notes.append(f"Job {earlier.job[:8]} found this patch before; it has been proven afresh.")
            if len(state.patches) == 1:
                facts.update(confidence=earlier.confidence, rivals=earlier.rivals)
        if _status(proof) == "unconfirmed":
            late = ", ".join(state.patches[-1].verdict.conformity.unfinished) if last.complete else ""
            why = (
                f"The time limit left no room for {late}." if late else "The whole suite did not fit in the time limit."
            )
            facts.update(message=why, remedy=f"`pforge verify {state.job[:8]}` finishes the proof.")
        if proof.goal == "update" and state.patches[-1].patch.edit.strategy == MODEL:
            facts.update(status="plausible" if facts["status"] == "fixed" else facts["status"], doubts=[MODELS_TESTS])
        result = result.model_copy(update=facts)
        return _doubted(result, repairs, context.request.settings.allow_revert) if repairs else result


def _doubted(result: FixResult, repairs: list[confidence.Repair], may_revert: bool) -> FixResult:
    """A patch that is not trusted gets its doubts, and is at best `plausible`."""
    assert result.confidence
    if not result.passed:
        doubts = ["No test passes with it. It only lets a file be imported."]
    elif any(repair.survivor.edit.strategy == "retraction" for repair in repairs):
        doubts = [] if may_revert and len(repairs) == 1 else ["It takes back a change that may be meant."]
    else:
        doubts = [] if result.confidence.chance >= trust.TRUSTED else confidence.doubts(repairs)
    status = "plausible" if doubts and result.status == "fixed" else result.status
    return result.model_copy(update={"status": status, "doubts": doubts})


def _status(proof: Proof) -> Status:
    return "partial" if proof.failing else "fixed" if proof.complete else "unconfirmed"
