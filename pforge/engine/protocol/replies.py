"""What an engine answers. Where the host stores a part of a reply, its record in `records/` explains the fields."""

from __future__ import annotations

from typing import TypedDict

from .outcomes import Outcome
from .suspects import Blamed, Library, Suspect


class Versions(TypedDict):
    """An engine's first line, which answers no request."""

    python: str
    pytest: str  # empty if it is not installed
    packages: dict[str, str]


class Run(TypedDict):
    tests: list[Outcome]
    complete: bool
    error: str
    seconds: float
    collect_seconds: float
    setup_seconds: float
    import_refusals: list[tuple[str, str]]
    test_code: list[str]
    foreign: dict[str, str]
    loaded: list[str]


class Trace(TypedDict):
    """One share of a traced run. Its texts are apart from its lines, so that the host can mask them."""

    run: Run
    trace: str  # the lines that each test ran, packed


class Observe(TypedDict):
    run: Run
    trace: str


class Splice(TypedDict):
    start: int
    end: int
    data: str  # in base64


class Edit(Splice):
    op_id: str
    path: str
    line: int
    function: str
    reason: str
    strategy: str


class Regression(TypedDict):
    base: int  # the position of the green tree among the request's
    retraction: list[Edit]
    hunks: list[Blamed]


class Locate(TypedDict):
    suspects: list[Suspect]
    regression: Regression | None
    libraries: list[Library]
    absent: list[str]  # missing modules that no edit could supply
    new_homes: dict[str, list[str]]


class Index(TypedDict):
    imports: dict[str, list[str]]
    test_files: list[str]
    reach: dict[str, dict[str, str]]
    imported: dict[str, list[int]]


class Survivor(TypedDict):
    edits: list[Edit]
    site: tuple[int, int]
    score: float
    weight: float
    chance: float
    crowd: int
    replaces: str
    mends: int
    leaves: int
    is_fuzzed: bool
    among: int
    reached_by: int
    guarded_by: int


class Search(TypedDict):
    judged: int
    runs: int
    more: bool
    screened: bool
    killers: dict[str, int]
    survivors: list[Survivor]
    leads: list[tuple[int, str]]
    refused: list[tuple[Edit, str]]
    routes: list[str]
    deeper: list[bool]
    sizes: list[int]


class Scrutiny(TypedDict):
    features: dict[str, float]
    doubts: dict[str, str]  # for some of the features, a sentence that lets the user check it


class Contrast(TypedDict, total=False):
    inputs: int
    input: str
    patch: str
    rival: str
    test: str


class ModelContext(TypedDict):
    values: list[dict[str, str]]  # the variables of each test, and then those at each suspect
    spans: list[tuple[str, int, int, str]]  # a path, a first and a last line, and a definition's label
    outline: list[tuple[str, int, int, str]]


class Breach(TypedDict):
    rule: str
    path: str
    line: int
    message: str


class CheckRules(TypedDict):
    breaches: list[Breach]
    reverts: list[tuple[str, bool]]  # a path, and whether the change that is taken back is uncommitted


class Finding(Breach):
    evidence: str


class Import(TypedDict):
    module: str
    path: str
    line: int
    in_tests: bool
    distributions: list[str]  # those that provide it here


class Audit(TypedDict):
    findings: list[Finding]
    imports: list[Import]  # of packages that the project did not import before
    notes: list[str]


class FailedExample(TypedDict):
    line: int
    text: str
    identity: str  # stays the same if the example only moves


class Routes(TypedDict):
    operations: list[tuple[str, str]]  # a method and a path
    error: str  # why they cannot be known


class Command(TypedDict):
    code: int
    output: str


class Style(TypedDict):
    habits: dict[str, list[int]]  # how often the file does each thing, and how often it could
    widths: list[int]


class Format(TypedDict):
    data: str  # in base64
    style: Style | None


class Piece(TypedDict):
    kind: str
    path: str
    line: int
    name: str
    size: int
    cuts: list[Splice]
    doubt: str
    users: list[int]  # this and the next: positions in the list of pieces
    needs: list[int]


class Dependency(TypedDict):
    name: str
    modules: list[str]
    users: list[int]
    doubt: str


class Unused(TypedDict):
    pieces: list[Piece]
    dependencies: list[Dependency]


class UpdatedFile(TypedDict):
    path: str
    data: str  # all its bytes, in base64


class UpdateTests(TypedDict):
    updates: list[UpdatedFile]
    reasons: list[tuple[str, int, str]]  # a path, a line, and what was done there


class Migrate(TypedDict):
    files: list[UpdatedFile]  # none if the previous version that was given lacks what is gone too
    reasons: list[tuple[str, int, str]]  # as in `UpdateTests`
    evidence: list[str]
    doubts: list[str]
    leaves: int  # how many tests still fail
