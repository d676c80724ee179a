"""The public result types of a job."""

from enum import StrEnum
from typing import Literal

from pforge.records.base import Record
from pforge.records.conditions import Conditions
from pforge.records.patches import Confidence, EditSummary, Rival
from pforge.records.pieces import Kind
from pforge.records.redaction import Text
from pforge.records.request import Goal
from pforge.records.reviews import ReviewResult

Status = Literal["green", "fixed", "plausible", "partial", "unconfirmed", "unfixed", "blocked"]
Fault = Literal["environment", "unfinished", "upgrade", "change", "test", "order", "chance", "source"]


class StopReason(StrEnum):
    GREEN = "green"
    PROVEN = "proven"
    LOCATED = "located"
    REVIEWED = "reviewed"
    RED = "red"
    FLAKY = "flaky"
    NO_SUSPECTS = "no-suspects"
    EXHAUSTED = "exhausted"
    TIME = "time"
    BUDGET = "budget"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"


class SuspectLine(Record):
    path: str
    line: int
    function: str
    text: Text
    chance: float
    witnesses: list[Text]
    leads: list[Text] = []  # what would make a failing test pass here


class FailingTest(Record):
    id: Text
    error: Text
    actual: Text | None = None
    expected: Text | None = None
    place: str = ""  # the line of its own file at which it fails, as `path:line`
    fails_after: list[Text] = []  # it passes alone, and fails after these tests; `*` if they are not known


class ChangedFile(Record):
    path: str
    before: str | None  # SHA-256 digests; None if the file is new
    after: str | None  # None if the file is deleted
    mode: int = 0o644


class FoundPiece(Record):
    kind: Kind
    path: str
    line: int
    name: Text
    evidence: Text
    kept: Text = ""  # why the proposal leaves it as it is


class FixResult(Record):
    version: Literal[1] = 1
    job: str
    goal: Goal = "fix"
    project: str
    ref: str | None = None  # the commit, if the files came from git
    status: Status
    stopped: StopReason
    cause: Text = ""  # why the suite is red
    fault: Fault | None = None  # the kind of that cause
    reproduce: Text = ""  # a command that shows a failure of order or chance
    conditions: Conditions | None = None  # under which the tests fail, if they do not fail as they usually run
    message: Text  # why the job ended as it did
    remedy: Text = ""
    applied: bool = False
    held_back: Text = ""  # why a whole patch was not written, though that was asked for
    update: str | None = None  # a second job, whose patch makes the tests follow the change instead
    diff: str = ""
    patch: str | None = None  # the path of the diff, byte for byte
    proof: str | None = None
    changes: list[EditSummary] = []
    files: list[ChangedFile] = []
    revert: Literal["committed", "uncommitted"] | None = None
    explanation: list[Text] = []  # a model's sentences, each resting on a fact of the proof
    confidence: Confidence | None = None
    doubts: list[Text] = []  # why the patch is not trusted, the weightiest first
    rivals: list[Rival] = []
    pieces: list[FoundPiece] = []  # what `tidy` has found
    suspects: list[SuspectLine] = []
    tests: int = 0
    passed: int = 0  # in the fresh run that proved the patch
    checks: list[Text] = []  # those beside the tests that are no worse with the patch
    mended: list[FailingTest] = []
    failing: list[FailingTest] = []  # with the patch, if there is one
    flaky: list[Text] = []
    notes: list[Text] = []
    candidates: int = 0
    sandbox: str | None = None
    seconds: float = 0.0

    @property
    def is_whole(self) -> bool:
        """Whether the whole suite has passed with the patch."""
        return self.status in ("fixed", "plausible")

    @property
    def untouched(self) -> str:
        """What the proof shows that the patch leaves alone."""
        return "only tests changed" if self.goal == "update" else "no test touched"

    @property
    def exit_code(self) -> int:
        """0 if the tree on disk is green, 2 if it could not be judged, and 1 otherwise."""
        green = self.status == "green" or (self.is_whole and self.applied)
        return 0 if green else 2 if self.status == "blocked" else 1


Result = FixResult | ReviewResult
