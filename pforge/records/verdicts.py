"""What the checks say of a patched tree."""

from pforge.records.base import Record
from pforge.records.redaction import Text


class Violation(Record):
    constraint: str
    witness: Text
    path: str = ""
    line: int = 0
    op_ids: list[str] = []

    @property
    def is_untried(self) -> bool:
        """It says nothing against the patch."""
        return self.constraint == "time"


class Conformity(Record):
    """What the checks beside the tests say of a change."""

    violations: list[Violation] = []
    checked: list[Text] = []
    unfinished: list[Text] = []
    notes: list[Text] = []


class Revert(Record):
    path: str
    uncommitted: bool


class Verdict(Record):
    """What the constraints Φ say of a patched tree. Tests are named by key."""

    violations: list[Violation] = []
    mended: list[str] = []
    advanced: list[str] = []  # they fail later than they did
    remaining: list[str] = []
    flaky: list[str] = []
    reverts: list[Revert] = []
    conformity: Conformity = Conformity()
    complete: bool = False  # the whole suite ran, and every other check
    run: str = ""  # the digest of that run
    hash_seed: str = ""
