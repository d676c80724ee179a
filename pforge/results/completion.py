"""Builds the `task.completed` event for a job of pForge's own."""

from datetime import UTC, datetime

from pforge.memory.events import Task, TaskCompletedEvent
from pforge.orchestrator.state import PuzzleState
from pforge.records.request import Request
from pforge.records.results import Result
from pforge.records.reviews import ReviewResult

MOST_LISTED = 20


def event_of(state: PuzzleState, request: Request, result: Result) -> TaskCompletedEvent:
    if isinstance(result, ReviewResult):
        success = result.decision == "accept"
        objectives = request.submission.all_criteria if request.submission else []
        details = [f"{finding.rule} at {finding.path}:{finding.line}: {finding.message}" for finding in result.findings]
        facts = {"findings": details[:MOST_LISTED], "files": [file.path for file in result.files[:MOST_LISTED]]}
    else:
        success = result.status in ("green", "fixed") or result.stopped == "located"
        tests = [*result.mended, *result.failing][:MOST_LISTED]
        objectives = [f"make {test.id} pass, which fails with {test.error}" for test in tests]
        details = [f"{edit.path}:{edit.line}: {edit.reason}" for edit in result.changes]
        facts = {"patch": [result.diff] if result.diff else [], "suspects": [top.path for top in result.suspects[:1]]}
    task = Task(
        id=state.job,
        group_id=request.project,
        summary=f"{request.goal}, {result.status}: {'; '.join(details[:3]) or result.message}",
        objectives=objectives,
        instructions=[" ".join(["pforge", request.goal.replace("update", "fix --update-tests"), *request.pytest_args])],
        started_at=datetime.fromtimestamp(round(state.opened_at, 3), UTC),
        completed_at=datetime.fromtimestamp(round(state.opened_at + state.now, 3), UTC),
        tool_traces=[{"agent": agent, "tasks": count} for agent, count in state.activations.items()],
        metadata=facts,
    )
    return TaskCompletedEvent(
        type="task.completed", event_id=state.job, success=success, metadata={"success": success}, task=task
    )
