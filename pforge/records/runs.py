"""What the tests did in one run of the suite."""

from typing import Literal

from pforge.records.base import Record

COLLECTION = "#collect"


class Failure(Record):
    kind: str
    message: str = ""
    frames: list[tuple[str, int]] = []
    compared: list[str] = []
    missing: str = ""
    random: bool = False
    course: list[int] = []  # the line that each call had reached, outermost first


class Outcome(Record):
    key: str
    id: str
    file: str
    status: Literal["passed", "failed", "skipped", "xfailed", "xpassed", "flaky", "unrun"]
    seconds: float = 0.0
    cost: float = 0.0  # like `seconds`, but the same in every run
    failure: Failure | None = None
    refusals: list[tuple[str, str]] = []  # what the sandbox denied it, after the setting that would allow it
    repeats: list[bool] = []
    dependent: bool = False
    fails_after: list[str] = []  # it passes alone, and fails after these tests; `*` if they are not known

    @property
    def is_collection(self) -> bool:
        return self.key.endswith(COLLECTION)

    @property
    def hangs(self) -> bool:
        return self.failure is not None and self.failure.kind == "Hang"

    @property
    def is_undecided(self) -> bool:
        """It was stopped for taking long, and nothing showed that it would never end."""
        return any(setting == "test-timeout" for setting, _ in self.refusals)


class Run(Record):
    version: Literal[1] = 1
    tests: list[Outcome]
    complete: bool = True
    error: str = ""
    seconds: float = 0.0
    collect_seconds: float = 0.0
    setup_seconds: float = 0.0
    import_refusals: list[tuple[str, str]] = []
    test_code: list[str] = []
    foreign: dict[str, str] = {}
    loaded: list[str] = []  # the top-level modules, of installed packages, that it has imported

    def having(self, *statuses: str) -> list[Outcome]:
        return [test for test in self.tests if test.status in statuses]

    def by_key(self) -> dict[str, Outcome]:
        return {test.key: test for test in self.tests}
