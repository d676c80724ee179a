"""What earlier jobs have left for later ones."""

from pforge.records.base import Record
from pforge.records.patches import Confidence, EditSummary, Rival


class Lesson(Record):
    """What became of one edit."""

    job: str
    path: str
    function: str
    strategy: str
    kept: bool


class Passage(Record):
    """Some lines of a file, and what a patch made of them. Each character stands for a byte."""

    path: str
    before: str  # the file's digest
    start: int
    old: str
    new: str


class PastPatch(Record):
    """A patch that has been proven on a failure."""

    job: str
    fingerprint: str
    tests: list[str]
    passages: list[Passage]
    changes: list[EditSummary]
    confidence: Confidence | None
    rivals: list[Rival]
    scrutinized: bool = False  # otherwise it was `fixed` for passing the tests alone, and is not offered again
