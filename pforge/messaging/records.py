"""The facts that agents exchange. Large ones live in the CAS, and messages carry their digests."""

import base64
from typing import Literal

from pforge.messaging.base import Record
from pforge.messaging.redaction import Text
from pforge.messaging.reviews import Submission
from pforge.settings import Level, Settings

COLLECTION = "#collect"
MODEL = "model"  # the strategy of the edits that one has written
Goal = Literal["fix", "locate", "review", "tidy"]
RemedyName = Literal["env_create", "env_relock", "project_install", "pkg_resolve"]
Older = dict[str, list[tuple[str, bool]]]  # a path -> earlier blobs, each with whether the change since is uncommitted


class Recipe(Record):
    """What it takes to build a project's environment again, anywhere."""

    python_version: str
    folder: str  # the name of the project's
    packages: list[str]  # pinned requirements
    left_out: list[str] = []  # packages that came from a folder or a file, which no other machine has
    paths: list[str] = []  # the project's folders that it is imported from
    installed: tuple[str, str] | None = None  # the name and version under which the project itself is installed
    entry_points: str = ""


class Original(Record):
    """The environment that a recipe was read from."""

    python: str
    libraries: list[str]
    stamp: str  # a digest of what they listed


class Shipment(Record):
    """What a worker needs if it has never seen the project's folder."""

    recipe: Recipe
    original: Original | None
    kept_back: list[str] = []  # ignored files, whose contents reach no broker
    bulky: list[str] = []  # too large to send


class Base(Record):
    """An earlier state of the project, which may have been green."""

    name: str
    files: dict[str, tuple[str, bool]]  # those that differ, as in `Older`


class Lesson(Record):
    """What became of one edit."""

    job: str
    path: str
    function: str
    strategy: str
    kept: bool


class Contrast(Record):
    """How a rival compares with a patch on inputs near those of the tests."""

    inputs: int = 0
    input: Text = ""  # the first on which they differ
    patch: Text = ""
    rival: Text = ""
    test: Text = ""  # one that the patch passes and the rival fails


class Change(Record):
    path: str
    line: int
    function: str
    reason: Text
    strategy: str


class Rival(Change, Contrast):
    """Another patch that the tests accept."""


class Confidence(Record):
    level: Literal["high", "medium", "low"]
    chance: float  # that the patch is right, and does not merely fit the tests
    reasons: list[Text]


class Passage(Record):
    """Some lines of a file, and what a patch made of them. Each character stands for a byte."""

    path: str
    before: str  # the file's digest
    start: int
    old: str
    new: str


class Remedy(Record):
    """A patch that has been proven on a failure."""

    job: str
    fingerprint: str
    tests: list[str]
    passages: list[Passage]
    changes: list[Change]
    confidence: Confidence | None
    rivals: list[Rival]


class Request(Record):
    version: Literal[1] = 1
    goal: Goal
    project: str  # a folder, or a git URL
    ref: str = ""  # the commit, if the files came from git
    name: str  # of the distribution
    tree: str
    pytest_args: list[str]
    settings: Settings
    older: Older = {}
    in_git: bool = False
    bases: list[Base] = []  # the latest first
    green_packages: dict[str, str] = {}  # their versions when the suite was last green
    lessons: list[Lesson] = []  # the oldest first
    remedies: list[Remedy] = []
    rejected: list[str] = []  # the fingerprints of patches
    submission: Submission | None = None  # for a review
    named_files: list[str] = []  # where a report says that tests fail
    last_failed_files: list[str] = []
    shipment: Shipment | None = None  # None for a job that stays in one process

    @property
    def kept_back(self) -> list[str]:
        return self.shipment.kept_back if self.shipment else []

    def earlier_blobs(self) -> list[str]:
        versions = [*self.older.values(), *(base.files.values() for base in self.bases)]
        return [blob for some in versions for blob, _ in some]


class Site(Record):
    """Where one machine runs a project's tests."""

    folder: str  # that the tests take for the project's
    python: str
    sandbox: Level
    rebuilt: bool = False  # from a shipment alone
    provided: bool = False  # the environment is pForge's own, since the project has none


class Environment(Record):
    python: str
    python_version: str
    pytest_version: str
    sandbox: Level
    packages: dict[str, str] = {}  # their versions


class Problem(Record):
    """A prerequisite that does not hold."""

    check: Literal["interpreter", "pytest", "plugin", "dependency", "lock", "project", "import"]
    cause: Text
    remedy: RemedyName | None = None
    advice: Text = ""  # what the user can do, where pForge cannot
    package: str = ""
    requirement: Text = ""
    harmless: bool = False  # the tests can probably run all the same


class Findings(Record):
    """What recovery has to say of an environment."""

    problems: list[Problem] = []
    moved: dict[str, str] = {}  # packages that are at another version than before, each with words for the earlier one
    notes: list[Text] = []


class Library(Record):
    """A package that the failing code uses."""

    name: str
    version: str
    raises: bool  # the error comes from it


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


class Suspect(Record):
    path: str
    line: int
    column: int
    function: str
    text: str
    chance: float
    witnesses: list[str]
    tests: str  # in hexadecimal, a bit for each test that the line can affect
    probes: list[str]
    imported: bool
    in_loop: bool


class Action(Record):
    """Try `take` of the candidates of one depth at one suspect, after the first `skip`, on one failing test."""

    suspect: int
    probe: str
    depth: int
    cold: bool = False
    skip: int = 0
    take: int = 1_000_000


class Edit(Record):
    """Bytes `start` to `end` of a file give way to `data`."""

    op_id: str
    path: str
    line: int
    function: str
    start: int
    end: int
    data: str  # in base64
    removes: bool = False  # the file itself goes
    reason: Text
    strategy: str

    def applied_to(self, original: bytes) -> bytes:
        return original[: self.start] + base64.b64decode(self.data) + original[self.end :]


class Blamed(Record):
    """One of the fewest recent hunks without which the failing tests pass."""

    path: str
    start: int  # its lines in the user's file
    stop: int
    uncommitted: bool
    is_rewrite: bool  # it replaces old code, and does not mainly add to it


class Observation(Run):
    suspects: list[Suspect] = []
    libraries: list[Library] = []
    older: Older = {}
    editable: list[str] = []
    executed: dict[str, list[int]] = {}  # for tidying: the lines that ran, in a test or at import
    without: list[str] = []
    retraction: list[Edit] = []  # of the fewest recent changes without which the failing tests pass
    blamed: list[Blamed] = []
    new_homes: dict[str, list[str]] = {}  # the project's own missing modules, and where their names are now


class Survivor(Record):
    """Its edits are made in turn. Those with one `op_id` are one repair, and stand or fall together."""

    edits: list[Edit]
    score: float
    mends: int  # none, if it only lets a test get further
    leaves: int  # how many tests are known to fail with it
    site: tuple[int, int] | None = None  # the line and column of the suspect
    weight: float = 0.0  # how common such a slip is
    guarded_by: int = 0  # passing tests that run the line
    recalled: str = ""  # the job that found it first

    @property
    def edit(self) -> Edit:
        return self.edits[0]

    @property
    def op_id(self) -> str:
        return "+".join(dict.fromkeys(edit.op_id for edit in self.edits))


class Outlook(Record):
    """What the predictor has learnt."""

    weights: dict[str, float] = {}  # of the features in the log-odds of β
    marks: dict[str, float] = {}  # pheromones, by place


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


class Deltas(Record):
    """What one activation changed in the puzzle's metrics."""

    backtracks: int = 0
    waste: float = 0.0
    cost: float = 0.0

    def __add__(self, other: "Deltas") -> "Deltas":
        return Deltas(**{name: value + getattr(other, name) for name, value in self})
