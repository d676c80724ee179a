"""Edits, the candidates that pass, and what the user is told of them."""

import base64
from typing import Literal

from pforge.records.base import Record
from pforge.records.redaction import Text

MODEL = "model"  # the strategy of the edits that a model has written
SUCCESSOR = "successor"  # that of the edits which follow an upgrade by evidence
CLEAN_UP, TEST_CLEAN_UP = "clean-up", "test-clean-up"  # those that end a leak between tests: in the source, in a test


class Edit(Record):
    """Bytes `start` to `end` of a file are replaced by `data`."""

    op_id: str
    path: str
    line: int
    function: str
    start: int
    end: int
    data: str  # in base64
    removes: bool = False  # the file is deleted
    reason: Text
    strategy: str

    def applied_to(self, original: bytes) -> bytes:
        return original[: self.start] + base64.b64decode(self.data) + original[self.end :]


class Survivor(Record):
    """A candidate that has passed the search. Its edits apply in order; those that share an `op_id` are one repair."""

    edits: list[Edit]
    score: float
    mends: int  # how many failing tests pass with it; 0 if it only lets a test get further
    leaves: int  # how many tests are known to fail with it
    site: tuple[int, int] | None = None  # the line and column of the suspect
    weight: float = 0.0  # how common such a slip is
    chance: float = 0.0  # that its line holds the fault
    is_fuzzed: bool = False  # it passes a property-based test, which tries many inputs
    among: int = 0  # how many suspect lines there are
    crowd: int = 0  # how many candidates at the line pass a failing test
    reached_by: int = 0  # failing tests that run the line
    guarded_by: int = 0  # passing tests that run the line
    replaces: str = ""  # what an upgrade has taken away, if that is why the tests fail
    evidence: list[Text] = []  # for a migration: what names its successors, and what speaks against it
    doubts: list[Text] = []
    preview: list[Text] = []  # the first lines that it removes and adds, if it mends every failing test
    recalled: str = ""  # for a remembered patch, the job that found it first
    overrules: bool = False  # a model has written it in place of a patch that was not trusted

    @property
    def edit(self) -> Edit:
        return self.edits[0]

    @property
    def op_id(self) -> str:
        return "+".join(dict.fromkeys(edit.op_id for edit in self.edits))


class Scrutiny(Record):
    """What an examination of a survivor has found."""

    features: dict[str, float] = {}
    doubts: dict[str, Text] = {}  # for some of the features, a sentence that lets the user check it


class Opinion(Record):
    """What a model makes of a patch that is not trusted."""

    confirms: bool
    reason: Text = ""


class Contrast(Record):
    """How a rival compares with a patch on inputs near those of the tests."""

    inputs: int = 0
    input: Text = ""  # the first on which they differ
    patch: Text = ""
    rival: Text = ""
    test: Text = ""  # a test that the patch passes and the rival fails


class EditSummary(Record):
    path: str
    line: int
    function: str
    reason: Text
    strategy: str


class Rival(EditSummary, Contrast):
    """Another patch that the tests accept."""


class Confidence(Record):
    level: Literal["high", "medium", "low"]
    chance: float  # that the patch is right, and does not merely fit the tests
    reasons: list[Text]
