"""Turns the evidence of a review into its result."""

from pforge.orchestrator.state import PuzzleState
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.records.reviews import ReviewResult
from pforge.results import summary
from pforge.reviewer import rules

MESSAGES = {
    "accept": "No check has found a fault.",
    "refine": "The change needs more work.",
    "rollback": "The change should be taken back.",
}


def result_of(state: PuzzleState, request: Request) -> ReviewResult:
    submission, ended = request.submission, state.ended
    assert submission
    assert ended
    result = ReviewResult(
        job=state.job,
        project=request.project,
        base=submission.base_name,
        decision="blocked",
        message=ended.cause or "The review was cancelled.",
        remedy=ended.remedy,
        step=submission.current_step,
        notes=[*submission.notes, *summary.notes(state, request, Observation(tests=[]))],
        sandbox=state.environment.sandbox if state.environment else None,
        seconds=round(state.now, 2),
    )
    if not (evidence := ended.evidence):
        return result
    if not evidence.files:
        message = f"There is nothing to review: no file differs from {submission.base_name}."
        return result.model_copy(update={"decision": "nothing", "message": message, "remedy": "--base names another."})
    decision, score = rules.decide(evidence.findings, evidence.opinion)
    step = result.step and rules.marked(result.step, decision, request.settings.attempts)
    notes = [*result.notes, *evidence.notes]
    if submission.all_criteria and not request.settings.model:
        notes.append("No model is named, so nobody has judged whether the criteria are met.")
    if step and step.status == "failed" and decision == "refine":
        notes.append(f"Step {step.id} has had its {request.settings.attempts} attempts.")
    facts = {"decision": decision, "score": score, "message": MESSAGES[decision], "step": step, "notes": notes}
    found = {"cause": evidence.cause, "doubts": evidence.doubts, "files": evidence.files, "tests": evidence.tests}
    findings = rules.ordered(evidence.findings)
    return result.model_copy(update={**facts, **found, "findings": findings})
