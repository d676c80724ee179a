"""What one test did in a run. The engine makes these, and the host stores them as they are."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

COLLECTION = "#collect"  # ends the key of an outcome that stands for the import of a file
HANG, CRASH = "Hang", "Crash"  # the kinds of failure that are no exception
TEST_TIMEOUT = "test-timeout"
# As the first of pytest's arguments, it names the member of a workspace in which pytest starts. pytest never sees it.
FROM_FOLDER = "--from-folder="
FIRST_VARIABLE = "PFORGE_FIRST_TESTS"  # has, as JSON, the keys of tests that run before all others, in that order
UNKNOWN_POLLUTERS = ["*"]
ADDRESS = re.compile(r"0x[0-9a-f]+|pytest-\d+/\w+")  # what differs from run to run

Line = tuple[str, int]
Status = Literal["passed", "failed", "skipped", "xfailed", "xpassed", "flaky", "unrun"]


@dataclass
class Failure:
    kind: str
    message: str = ""
    frames: list[Line] = field(default_factory=list)  # those inside the project, outermost first
    compared: list[str] = field(default_factory=list)  # both sides of a failed equality, as reprs
    rejected: str = ""  # the message of an exception that the check has caught, and did not accept
    missing: str = ""  # the module that could not be found
    library: str = ""  # the top-level module of the package that the error comes from
    gone: str = ""  # the name that this package, or else Python, has removed or deprecated
    own_fault: str = ""  # what the test does wrong, if no edit to the source could help
    random: bool = False  # the test draws new inputs on every run
    course: list[int] = field(default_factory=list)  # how far the test got: see `is_past`

    @property
    def signature(self) -> tuple[str, Line | None]:
        """Equal for failures of one kind at one line. A hang has no line, as a loop may be stopped anywhere."""
        return self.kind, self.frames[-1] if self.frames and self.kind != HANG else None

    @property
    def gist(self) -> object:
        """The signature, with the values that were compared."""
        return self.signature, [ADDRESS.sub("", side) for side in self.compared if not self.random]

    def is_like(self, other: Failure) -> bool:
        """Whether a trial failed as the observed run did.

        A trial may lose the compared values to a `finally`, and a library may hide frames by their code objects.
        """
        if self.signature == other.signature:
            return self.gist == other.gist or not (self.compared and other.compared)
        said = [(failure.kind, failure.frames[:1], ADDRESS.sub("", failure.message)) for failure in (self, other)]
        return bool(self.message) and said[0] == said[1]


def is_past(course: list[int], earlier: list[int]) -> bool:
    """Whether a test has got further.

    A course is the line that each call had reached, outermost first. That of a failed check ends in a huge
    number, since whatever the check called has come back.
    """
    return next((new > old for new, old in zip(course, earlier) if new != old), False)


@dataclass
class Leak:
    """A piece of state that one test leaves behind for another."""

    kind: str
    name: str  # as the user reads it
    module: str = ""  # the one that `code` starts with
    code: str = ""  # an expression for the state
    save: str = ""  # an expression for what has to be kept, to put the state back
    restore: list[str] = field(default_factory=list)  # the lines that put it back; `{}` stands for what was kept
    frames: list[Line] = field(default_factory=list)  # the project's calls when the state changed, outermost first


@dataclass
class Outcome:
    key: str  # file, function and ordinal: the same in every run, even if the id is not
    id: str
    file: str
    status: Status
    seconds: float = 0.0
    cost: float = 0.0  # like `seconds`, but the same in every run
    failure: Failure | None = None
    refusals: list[tuple[str, str]] = field(default_factory=list)  # a setting, and what the sandbox denied without it
    repeats: list[bool] = field(default_factory=list)  # whether it passed, each time that it was run again
    dependent: bool = False  # it fails in this way only when the earlier tests have run
    fails_after: list[str] = field(default_factory=list)  # it passes alone, and fails after these; `*` if unknown
    leaks: list[Leak] = field(default_factory=list)  # what those tests leave behind

    @property
    def is_collection(self) -> bool:
        return self.key.endswith(COLLECTION)

    @property
    def place(self) -> str:
        """The line at which it fails, as `path:line`. Its id, if that line is not known."""
        return "{}:{}".format(*self.failure.frames[-1]) if self.failure and self.failure.frames else self.id

    @property
    def does_not_parse(self) -> bool:
        """Whether a syntax error keeps the file from being collected."""
        kind = self.failure.kind if self.failure else ""
        return self.is_collection and kind in ("SyntaxError", "IndentationError", "TabError")

    @property
    def hangs(self) -> bool:
        return self.failure is not None and self.failure.kind == HANG

    @property
    def is_undecided(self) -> bool:
        """Whether the test was stopped for taking long, with nothing to show that it would never end."""
        return any(setting == TEST_TIMEOUT for setting, _ in self.refusals)


def outcome_from(stored: Any) -> Outcome:
    """The outcome that was written as this JSON object."""
    found = stored["failure"]
    failure = found and Failure(**{**found, "frames": [tuple(frame) for frame in found["frames"]]})
    leaks = [Leak(**leak) for leak in stored.get("leaks", ())]
    refusals = [tuple(refusal) for refusal in stored["refusals"]]
    return Outcome(**{**stored, "failure": failure, "leaks": leaks, "refusals": refusals})
