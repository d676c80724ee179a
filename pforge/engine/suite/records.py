"""What a run is asked to do, and what it reports."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

COLLECTION = "#collect"
HANG, CRASH = "Hang", "Crash"
TEST_TIMEOUT = "test-timeout"
RETURNED = 1 << 30
ADDRESS = re.compile(r"0x[0-9a-f]+|pytest-\d+/\w+")  # what differs from run to run

Line = tuple[str, int]
Visits = dict[Line, list[int]]  # a line -> the step of its first visit, of its last, and how many it had


@dataclass
class Failure:
    kind: str
    message: str = ""
    frames: list[Line] = field(default_factory=list)  # those inside the project, outermost first
    compared: list[str] = field(default_factory=list)  # both sides of a failed equality, as reprs
    missing: str = ""  # the module that could not be found
    library: str = ""  # the top-level module of the package that the error comes from
    random: bool = False  # the test draws new inputs on every run
    course: list[int] = field(default_factory=list)  # how far the test got: see `is_past`

    @property
    def signature(self) -> tuple[str, Line | None]:
        """Equal for two failures that are the same one. An endless loop may be stopped on any of its lines."""
        return self.kind, self.frames[-1] if self.frames and self.kind != HANG else None

    @property
    def gist(self) -> object:
        """Equal if the same values were compared, too."""
        return self.signature, [ADDRESS.sub("", side) for side in self.compared if not self.random]


def is_past(course: list[int], earlier: list[int]) -> bool:
    """Whether a test has got further.

    A course is the line that each call had reached, outermost first. That of a failed check ends in RETURNED, since
    whatever the check called has come back.
    """
    return next((new > old for new, old in zip(course, earlier) if new != old), False)


@dataclass
class Outcome:
    key: str  # file, function and ordinal: the same in every run, even if the id is not
    id: str
    file: str
    status: str  # passed, failed, skipped, xfailed, xpassed, flaky or unrun
    seconds: float = 0.0
    steps: int = 0  # a measure of cost that is the same in every run
    failure: Failure | None = None
    refusals: list[tuple[str, str]] = field(default_factory=list)  # what the sandbox denied it
    repeats: list[bool] = field(default_factory=list)  # whether it passed, each time that it was run again
    fails_after: list[str] = field(default_factory=list)  # it passes alone, and fails after these tests
    lines: dict[str, set[int]] = field(default_factory=dict)
    prepared: dict[str, set[int]] = field(default_factory=dict)  # those of them that it runs only when it is alone
    visits: Visits = field(default_factory=dict)

    @property
    def is_collection(self) -> bool:
        return self.key.endswith(COLLECTION)

    @property
    def is_undecided(self) -> bool:
        """It was stopped for taking long, and nothing showed that it would never end."""
        return any(setting == TEST_TIMEOUT for setting, _ in self.refusals)


@dataclass
class Plan:
    seconds: float  # for the whole run
    patience: float  # for one test, or for collection
    allowances: dict[str, float] = field(default_factory=dict)  # more patience, for the tests that need it
    variables: dict[str, str] = field(default_factory=dict)  # to add to the environment
    keys: list[str] | None = None  # None: every test
    files: list[str] | None = None  # None: collect everything
    first: list[str] = field(default_factory=list)  # files to run before the others
    done: list[str] = field(default_factory=list)
    must_pass: list[str] = field(default_factory=list)  # stop as soon as one of these does not
    trace: bool = False
    follow: list[str] = field(default_factory=list)  # tests whose every step is recorded
    stall: float = 0.0  # stop a traced test that reaches no new line for so long
    idle: float = 0.0  # but until one has proved endless, only stop tracing it, and after so long
    repeats: int = 0  # run the tests again in so many forks, to catch those that pass now and then
    repeat_seconds: float = 0.0
    repeat_keys: list[str] | None = None  # None: every test of the run
    enough: float = math.inf  # stop after so many seconds if a test has failed by then
    tree: str = ""


@dataclass
class Run:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    complete: bool = False
    error: str = ""  # why pytest could not run at all
    seconds: float = 0.0
    collect_seconds: float = 0.0
    setup_seconds: float = 0.0  # the slowest set-up of fixtures
    asked_for_withheld: bool = False  # a variable that the sandbox holds back
    imported: dict[str, set[int]] = field(default_factory=dict)  # lines that ran before any test
    import_refusals: list[tuple[str, str]] = field(default_factory=list)
    test_code: list[str] = field(default_factory=list)  # test modules, plugins and settings
    loaded: list[str] = field(default_factory=list)  # top-level modules of installed packages
    foreign: dict[str, str] = field(default_factory=dict)  # modules that did not come from the snapshot

    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.status == "failed"]
