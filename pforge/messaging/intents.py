"""What a request in plain words asks of pForge."""

from typing import Literal, get_args

from pforge.messaging.base import Record
from pforge.messaging.redaction import Text

Kind = Literal["fix", "locate", "review", "tidy", "doctor", "status", "explain", "approve", "undo"]
KINDS: tuple[Kind, ...] = get_args(Kind)
ALWAYS_WRITE: tuple[Kind, ...] = ("approve", "undo")
MAY_APPLY: tuple[Kind, ...] = ("fix", "tidy", "doctor")


class Intent(Record):
    kind: Kind | None = None  # None, if the router is unsure
    chance: float = 0.0  # of `kind`, or of the first of `options`
    apply: bool = False
    paths: list[Text] = []  # files, folders or test ids, as typed
    job: Text = ""  # a job's id, or its start
    base: Text = ""  # the git ref that a review compares with
    time_limit: float | None = None
    question: Text = ""  # what to ask, if unsure
    options: list[Kind] = []  # the likeliest kinds, if unsure
    notes: list[Text] = []

    @property
    def writes(self) -> bool:
        return self.kind in ALWAYS_WRITE or (self.apply and self.kind in MAY_APPLY)
