"""What a run is asked to do, and what it reports."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ..protocol.outcomes import Line, Outcome

Visits = dict[Line, list[int]]  # a line -> the step of its first visit, of its last, and how many it had


@dataclass
class TracedOutcome(Outcome):
    """An outcome with the lines that the test ran. These stay in the engine."""

    steps: int = 0  # a measure of cost that is the same in every run
    lines: dict[str, set[int]] = field(default_factory=dict)
    prepared: dict[str, set[int]] = field(default_factory=dict)  # lines that it runs only when no test ran before it
    visits: Visits = field(default_factory=dict)


@dataclass
class Plan:
    seconds: float  # for the whole run
    patience: float  # for one test, or for collection
    allowances: dict[str, float] = field(default_factory=dict)  # more patience, for the tests that need it
    variables: dict[str, str] = field(default_factory=dict)  # to add to the environment
    keys: list[str] | None = None  # None: every test
    files: list[str] | None = None  # None: collect everything
    first: list[str] = field(default_factory=list)  # files to run before the others
    done: list[str] = field(default_factory=list)  # tests to leave out
    share: int = 0  # run only the files of this share, of so many `shares`
    shares: int = 1
    must_pass: list[str] = field(default_factory=list)  # stop as soon as one of these does not
    trace: bool = False
    follow: list[str] = field(default_factory=list)  # tests whose every step is recorded
    stall: float = 0.0  # stop a traced test that reaches no new line for so long
    idle: float = 0.0  # until some test has proved endless: after so long, only stop tracing the test
    repeats: int = 0  # run the tests again in so many forks, to catch those that pass now and then
    repeat_seconds: float = 0.0
    repeat_keys: list[str] | None = None  # None: every test of the run
    afresh: bool = False  # an observed failure counts only if it shows in a new interpreter too, untraced
    enough: float = math.inf  # stop after so many seconds if a test has failed by then
    tree: str = ""


@dataclass
class Run:
    outcomes: dict[str, TracedOutcome] = field(default_factory=dict)
    complete: bool = False
    error: str = ""  # why pytest could not run at all
    seconds: float = 0.0
    collect_seconds: float = 0.0
    setup_seconds: float = 0.0  # the slowest set-up of fixtures
    asked_for_withheld: bool = False  # the tests have read a variable that the sandbox withholds
    imported: dict[str, set[int]] = field(default_factory=dict)  # lines that ran before any test
    import_refusals: list[tuple[str, str]] = field(default_factory=list)
    test_code: list[str] = field(default_factory=list)  # test modules, plugins and settings
    loaded: list[str] = field(default_factory=list)  # top-level modules of installed packages
    foreign: dict[str, str] = field(default_factory=dict)  # modules that did not come from the snapshot

    def failed(self) -> list[TracedOutcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.status == "failed"]
