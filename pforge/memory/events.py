"""The `task.completed` event, which any tool may send when it has finished a piece of work."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from pforge.records.base import Record
from pforge.records.redaction import Text

Name = Annotated[str, Field(min_length=1, max_length=4096)]
Texts = Annotated[list[Text], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])]


class Task(Record):
    id: Name
    group_id: Name | None = None  # by default, the project
    summary: Text = ""
    objectives: Texts = []
    instructions: Texts = []
    started_at: datetime | None = None
    completed_at: datetime | None = None
    episode_ids: list[str] = []
    tool_traces: list[Any] = []
    metadata: dict[str, Any] = {}


class TaskCompletedEvent(Record):
    type: Literal["task.completed"]
    event_id: Name | None = None
    success: StrictBool | None = None
    metadata: dict[str, Any] = {}
    task: Task

    @property
    def succeeded(self) -> bool:
        return bool(self.metadata["success"] if self.success is None else self.success)

    @model_validator(mode="after")
    def _has_a_flag(self) -> Self:
        flag = self.metadata.get("success", self.success)
        if not isinstance(flag, bool):
            raise ValueError("`success` or `metadata.success` has to be true or false")
        if self.success not in (None, flag):
            raise ValueError("`success` and `metadata.success` disagree")
        return self
