"""What the host can ask of an engine. A request with a key too many or too few is refused."""

from __future__ import annotations

from typing import Any, TypedDict


class Request(TypedDict):
    tree: str  # the digest of the tree that is checked out first
    seconds: float


class Options(TypedDict, total=False):
    """How to run the suite. `suite/records.py` explains each, as a field of `Plan`."""

    patience: float
    allowances: dict[str, float]
    keys: list[str] | None
    files: list[str] | None
    first: list[str]
    done: list[str]
    share: int
    shares: int
    must_pass: list[str]
    idle: float
    afresh: bool
    enough: float
    repeats: int
    repeat_seconds: float
    repeat_keys: list[str] | None


def is_whole(options: Options) -> bool:
    """Whether they ask for every test."""
    return options.get("files") is None and options.get("keys") is None


PatchedFiles = dict[str, str]  # the digest of each file that a patch changes, by path


class Parent(TypedDict):
    """The tree that a checked patch was made to."""

    tree: str
    files: PatchedFiles  # as they were


class Trace(Request):
    options: Options


class Observe(Trace):
    parts: list[Any]  # the replies of `trace`, if it has made the traced run in shares
    parent: Parent | None
    longest: float  # seconds, for a test that is slow and not shown to be endless
    withheld: dict[str, str]  # the variables with which failing tests are tried again


class Run(Request):
    options: Options
    variables: dict[str, str]


class OfTrace(Request):
    trace: str  # as `observe` named it. A trace is large, so it stays in the engine that recorded it


class Base(TypedDict):
    name: str
    files: dict[str, tuple[str, bool]]  # those that differ from the tree, as in `Locate.older`


class Locate(OfTrace):
    editable: list[str]
    older: dict[str, list[tuple[str, bool]]]  # earlier blobs, each with whether the change since is uncommitted
    bases: list[Base]  # earlier trees, on which the failing tests may pass
    blame_seconds: float
    options: Options
    watched: list[str]  # packages that are suspect, having changed


class OfObservation(Request):
    observation: str  # the digest of the stored observation of the tree


class Probe(TypedDict):
    """A suspect statement, and the key of a failing test that reaches it."""

    path: str
    line: int
    column: int
    probe: str


class Action(Probe):
    tests: str  # in hexadecimal, a bit for each test that the line can affect
    chance: float
    imported: bool
    depth: int
    cold: bool
    skip: int
    take: int


class Search(OfObservation):
    actions: list[Action]
    refuted: list[str]  # the ids of edits that are not to be offered again
    partial: bool  # whether a patch that mends only some tests will do


class Scrutinize(OfObservation):
    patches: list[PatchedFiles]


class Compare(OfObservation):
    patches: list[PatchedFiles]  # the winner, and then its rivals


class ModelContext(OfObservation):
    tests: list[str]  # the keys of failing tests
    suspects: list[Probe]  # the lines whose variables are wanted
    focus: list[tuple[str, int]]  # the lines whose functions are wanted, the likeliest first


class Evaluate(OfObservation):
    test: str
    code: str
    hidden: list[str]  # the files that the code may not open


class CheckRules(OfObservation):
    originals: dict[str, str]  # the digest that each patched file had
    options: Options
    signatures: bool  # whether public functions must take the calls that they took


class Audit(OfTrace):
    base: str  # this and the next two: trees
    old_tests_on_change: str
    new_tests_on_base: str
    earlier: dict[str, str | None]  # the base's digest of each changed file
    sources: list[str]
    tests: list[str]
    criteria: str
    standard: list[str]  # the modules of the standard library
    options: Options


class Examples(Request):
    path: str


class Routes(Request):
    app: str | None  # as `module:name`
    sources: list[str]


class Command(Request):
    command: list[str]


class Habits(Request):
    paths: list[str]


class Format(Command):
    path: str


class CheckRemovals(Request):
    originals: dict[str, str]


class UpdateTests(OfObservation):
    editable: list[str]
    options: Options


class CleanUp(OfObservation):
    sources: list[str]  # the files of each kind that may be edited
    tests: list[str]
    thorough: bool  # run the whole suite after each edit, to find further leaks
    options: Options


class FailingOrder(Request):
    victim: str
    orders: list[list[str]]  # the keys of tests to run before the victim


class Release(TypedDict):
    """An earlier version of a library."""

    name: str  # with its version
    folder: str  # that it is unpacked in


class Migrate(OfObservation):
    test: str  # the key of a test that fails on the upgrade
    previous: Release | None
    oldest: Release | None  # that the project allows
    options: Options


class CheckUpdate(CheckRemovals):
    sources: list[str]  # in these, only docstrings may change


class Unused(Request):
    files: list[str]
    editable: list[str]
    executed: dict[str, list[int]]
    libraries: list[str]  # folders whose code other projects may use
    excused: list[str]  # globs of the files whose unused imports the linter allows
    standard: list[str]
    dependencies: list[str]  # as declared
