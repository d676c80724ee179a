"""Folds events into the one line that says what a job is doing, and the best patch that it has so far."""

from typing import Any

from pforge.reflector.events import RuntimeEvent
from pforge.reflector.layout import printable

STAGES = {
    "recovery": "checking the environment",
    "observer": "running the tests",
    "fixer": "searching",
    "spec_oracle": "proving a patch",
    "misfit": "measuring the style",
    "false_piece": "looking for what nothing needs",
    "conflict_detector": "checking which edits are needed",
}


class ProgressLine:
    def __init__(self) -> None:
        self._failing = self._stage = self._tests = ""
        self._judged, self._seen = 0, set[str]()
        self._stages = STAGES  # reworded while the job reviews, or asks a model
        self._patch: dict[str, Any] = {}

    @property
    def with_patch(self) -> str:
        """The line, and under it the patch."""
        patch = self._patch
        lines = [f"Not yet proven, at {patch['path']}:{patch['line']}:", *patch["lines"]] if patch else []
        return "\n".join(map(printable, [self.text, *lines]))

    @property
    def text(self) -> str:
        judged = f"{self._judged:,} candidates judged" if self._judged else ""
        return " · ".join(filter(None, [self._failing, judged, self._stage + self._tests]))

    def take(self, event: RuntimeEvent) -> bool:
        """Take in an event, and return whether the line or the patch has changed."""
        before, data = (self.text, self._patch), event.data
        if event.type == "patch_found" and (data["chosen"] or data["score"] > self._patch.get("score", -1)):
            self._patch = data
        elif event.type == "message" and data.get("violations"):
            self._patch = {}
        if event.type == "message" and data["topic"] == "REVIEW.REQUESTED":
            self._stages = STAGES | {"spec_oracle": "reviewing"}
        elif event.type == "message" and data["topic"] == "FIX.TASK":
            self._stages = (
                STAGES | {"fixer": "asking the model"} if data.get("source") in ("model", "opinion") else STAGES
            )
        elif event.type == "message" and data["topic"] in ("SCRUTINY.REQUESTED", "SPEC.REQUESTED"):
            self._stages = STAGES | {"spec_oracle": "scrutinizing"} if "SCRUTINY" in data["topic"] else STAGES
        if event.type == "task_started" and event.source in STAGES:
            self._stage, self._tests = self._stages[event.source], ""
        elif event.type == "progress":
            self._stage, self._tests = self._stages[event.source], f" ({data['done']:,} of {data['total']:,})"
        elif event.type == "waiting":
            self._stage, self._tests = data["reason"], ""
        elif event.type == "message" and data["id"] not in self._seen:
            self._seen.add(data["id"])
            self._judged += data.get("judged", 0)
            if "gaps" in data:
                self._failing = f"{data['gaps']:,} of {data['tests']:,} tests fail"
        return (self.text, self._patch) != before
