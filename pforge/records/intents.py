"""What a request in plain words asks of pForge."""

from collections.abc import Sequence
from typing import Any, Literal, Self, get_args

from pforge.records.base import Record
from pforge.records.redaction import Text

Kind = Literal["fix", "locate", "review", "tidy", "doctor", "status", "explain", "approve", "undo"]
KINDS: tuple[Kind, ...] = get_args(Kind)
ALWAYS_WRITE: tuple[Kind, ...] = ("approve", "undo")
MAY_APPLY: tuple[Kind, ...] = ("fix", "tidy", "doctor")
JOBS: tuple[Kind, ...] = ("fix", "locate", "review", "tidy")
OF_A_JOB: tuple[Kind, ...] = ("explain", "approve", "undo")
NARROWED: tuple[Kind, ...] = ("fix", "locate")  # by the paths that a request names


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

    def command(self, pytest_args: Sequence[str] = ()) -> list[str]:
        """The arguments of `pforge` that do what is asked."""
        if not self.kind:
            return []
        words: list[str] = ["show" if self.kind == "explain" else self.kind]
        words += [self.job] if self.job and self.kind in OF_A_JOB else []
        words += ["--apply"] if self.apply and self.kind in MAY_APPLY else []
        words += [f"--base={self.base}"] if self.base else []
        words += [f"--time-limit={self.time_limit:g}"] if self.time_limit and self.kind in JOBS else []
        return [*words, "--", *pytest_args] if pytest_args else words


class Target(Record):
    paths: list[Text]
    job: Text
    base: Text
    time_limit: float | None


class Answer(Record):
    """The result of `pforge ask`."""

    version: Literal[1] = 1
    intent: Kind | None
    target: Target
    apply: bool
    chance: float
    question: Text
    options: list[Kind]
    notes: list[Text]
    command: list[str]  # the arguments of `pforge` that it stands for
    result: Any = None  # that command's result, if it was run

    @classmethod
    def of(cls, intent: Intent, command: list[str]) -> Self:
        is_wider = intent.paths and intent.kind in ("review", "tidy")
        facts = {**dict(intent), "notes": [*intent.notes, "It covers the whole project."] if is_wider else intent.notes}
        return cls(**facts, intent=intent.kind, target=Target(**facts), command=command)
