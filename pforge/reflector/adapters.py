"""Turns the agents' messages (AMP) into events and log lines."""

from typing import Any

from pforge.messaging import amp
from pforge.records.patches import Survivor
from pforge.reflector.events import RuntimeEvent

SHOWN_FIELDS = ("tests", "gaps", "efficiency", "entropy", "wave", "judged", "reason", "status")


def summary(message: amp.Payload) -> dict[str, Any]:
    facts = {name: getattr(message, name) for name in SHOWN_FIELDS if hasattr(message, name)}
    if isinstance(message, amp.PatchApplied):
        facts["survivors"] = len(message.survivors)
    elif isinstance(message, amp.FixTask):
        facts.update({"actions": len(message.actions)} if message.source == "search" else {"source": message.source})
    elif isinstance(message, amp.SpecRequested | amp.SpecChecked):
        facts["edit"] = ", ".join(f"{edit.path}:{edit.line}" for edit in message.patch.edits)
    elif isinstance(message, amp.BacktrackCompleted):
        facts["retracted"] = [f"{edit.path}:{edit.line}" for edit in message.retracted]
    if isinstance(message, amp.SpecChecked):
        facts["violations"] = [violation.witness for violation in message.verdict.violations[:3]]
    return {name: round(value, 3) if isinstance(value, float) else value for name, value in facts.items()}


def describe(envelope: amp.Envelope) -> str:
    facts = (f"{name}={value}" for name, value in summary(envelope.payload).items())
    return " ".join([envelope.payload.topic, f"job={envelope.job[:8]}", *facts])


def events_of(envelope: amp.Envelope) -> list[RuntimeEvent]:
    message, job = envelope.payload, {"job": envelope.job}
    facts = {**job, "id": envelope.id, "topic": message.topic, **summary(message)}
    events = [RuntimeEvent(type="message", source=envelope.sender, data=facts)]
    if isinstance(message, amp.BetaUpdated) and message.outlook.marks:
        marks = {location: round(mark, 2) for location, mark in message.outlook.marks.items()}
        events.append(RuntimeEvent(type="pheromone_emitted", source=envelope.sender, data={**job, "marks": marks}))
    if patch := _leading_patch(message):
        events.append(patch_found(envelope.job, envelope.sender, patch, isinstance(message, amp.SpecRequested)))
    if isinstance(message, amp.JobClosed) and message.patch:
        proposal = {**job, "status": message.status}
        events.append(RuntimeEvent(type="proposal_added", source=envelope.sender, data=proposal))
    return events


def patch_found(job: str, source: str, patch: Survivor, chosen: bool = False) -> RuntimeEvent:
    found = {"path": patch.edit.path, "line": patch.edit.line, "lines": patch.preview, "score": patch.score}
    return RuntimeEvent(
        type="patch_found", source=source, data={"job": job, **found, "chosen": chosen, "proven": False}
    )


def _leading_patch(message: amp.Payload) -> Survivor | None:
    """The best of a shard's patches that mend every failing test, or the one that is about to be proven."""
    patches = message.survivors if isinstance(message, amp.PatchApplied) else []
    patches = [message.patch] if isinstance(message, amp.SpecRequested) else patches
    return max((patch for patch in patches if patch.preview), key=lambda patch: patch.score, default=None)
