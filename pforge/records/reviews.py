"""The input and the result of a review."""

from typing import Literal

from pforge.records.base import Record
from pforge.records.redaction import Text

Decision = Literal["accept", "refine", "rollback", "nothing", "blocked"]
Mark = Literal["pending", "accepted", "refined", "failed"]


class Step(Record):
    id: str
    title: Text = ""
    criteria: list[Text] = []
    depends_on: list[str] = []
    artifacts: list[str] = []  # the files that it makes
    status: Mark = "pending"
    attempts: int = 0


class Turn(Record):
    role: str
    text: Text


class Claims(Record):
    """What the author says that the tests did."""

    passed: int = 0
    failed: int = 0


class Submission(Record):
    base: str  # a tree
    base_name: str
    criteria: list[Text] = []
    transcript: list[Turn] = []
    claims: Claims | None = None
    plan: str = ""  # the plan's name
    steps: list[Step] = []
    step: str = ""
    notes: list[Text] = []  # evidence that could not be had

    @property
    def current_step(self) -> Step | None:
        return next((step for step in self.steps if step.id == self.step), None)

    @property
    def all_criteria(self) -> list[str]:
        return [*self.criteria, *(self.current_step.criteria if self.current_step else [])]


class Finding(Record):
    rule: str
    path: str
    line: int
    message: Text
    evidence: Text = ""
    remedy: Text = ""


class Doubt(Record):
    """Something that scrutiny has seen, with the input that shows it."""

    text: Text
    breaks: bool = False  # an input that worked before the change no longer does


class FileChange(Record):
    path: str
    change: Literal["added", "changed", "removed"]


class Evidence(Record):
    """All that the oracle has found out about a change."""

    files: list[FileChange] = []
    findings: list[Finding] = []
    tests: dict[str, int] = {}  # how many had each status
    cause: Text = ""
    doubts: list[Doubt] = []
    opinion: float | None = None  # a model's score
    notes: list[Text] = []


class ReviewResult(Record):
    version: Literal[1] = 1
    job: str
    project: str
    base: str = ""
    decision: Decision
    score: float = 0.0
    message: Text
    remedy: Text = ""
    findings: list[Finding] = []
    cause: Text = ""  # why tests fail with the change
    doubts: list[Doubt] = []  # they do not count towards the decision
    files: list[FileChange] = []
    tests: dict[str, int] = {}
    step: Step | None = None  # as this review leaves it
    notes: list[Text] = []
    report: str | None = None  # the path of report.json
    sandbox: str | None = None
    seconds: float = 0.0

    @property
    def status(self) -> str:
        return self.decision

    @property
    def exit_code(self) -> int:
        """0 for `accept`, 2 if the change could not be judged, and 1 otherwise."""
        return {"accept": 0, "blocked": 2}.get(self.decision, 1)
