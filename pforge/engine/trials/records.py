"""The data of a search: its actions and candidates, what it knows of the tests, and its report."""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..code.sites import Site
from ..protocol.outcomes import Outcome, outcome_from
from ..protocol.suspects import Blamed
from ..strategies.edit_context import Change

# The routes by which a candidate is tried, fastest first: swapped into a shared fork, into its own, or written to disk.
SWAP, FORK, COLD = "swap", "fork", "cold"


class Brief:
    """The observation of a tree, as the host stored it."""

    def __init__(self, observation: dict[str, Any]) -> None:
        self.tests = {test["key"]: outcome_from(test) for test in observation["tests"]}
        self.gaps = sum(test.status == "failed" for test in self.tests.values())
        self.older: dict[str, list[tuple[str, bool]]] = observation["older"]
        self.blamed = [Blamed(**hunk) for hunk in observation["blamed"]]
        self.without: list[str] = observation["without"]
        self.editable: list[str] = observation["editable"]
        self.setup_seconds: float = observation["setup_seconds"]
        self.collect_seconds: float = observation["collect_seconds"]
        self.complete: bool = observation["complete"]
        self._suspects: list[dict[str, Any]] = observation["suspects"]
        self.suspect_count = len(self._suspects)
        self._tolerated = {setting for test in observation["tests"] for setting, _ in test["refusals"]}
        self._bits = {key: 1 << index for index, key in enumerate(self.tests)}
        self._cheapest_first = sorted(self.tests.values(), key=lambda test: test.cost)

    def trespasses(self, refusals: Sequence[tuple[str, str]]) -> bool:
        """Whether the sandbox stopped something that the unpatched code never tried."""
        return any(setting not in self._tolerated for setting, _ in refusals)

    def reaches(self, action: Action, test: Outcome) -> bool:
        return bool(action.tests & self._bits[test.key])

    def through(self, path: str, functions: Collection[str]) -> list[Outcome]:
        """The tests that enter the functions, cheapest first. Empty unless that is known for every function."""
        bits = dict.fromkeys(functions, 0)
        for suspect in self._suspects:
            if suspect["path"] == path and suspect["function"] in bits:
                bits[suspect["function"]] |= int(suspect["tests"], 16)
        if not all(bits.values()) or any(test.is_collection and test.failure for test in self.tests.values()):
            return []
        reaching = functools.reduce(operator.or_, bits.values(), 0)
        return [test for test in self._cheapest_first if test.failure or reaching & self._bits[test.key]]

    def near(self, lines: Mapping[str, Collection[int]]) -> tuple[list[Outcome], list[Outcome]]:
        """The tests that reach the lines, and the others that enter their functions. Both are cheapest first."""
        here = [suspect for suspect in self._suspects if suspect["path"] in lines]
        at = [suspect for suspect in here if suspect["line"] in lines[suspect["path"]]]
        for path, numbers in lines.items():  # a line may be in the middle of a statement
            above = (
                suspect for suspect in here if suspect["path"] == path and suspect["line"] < min(numbers, default=0)
            )
            at = at or sorted(above, key=lambda suspect: suspect["line"])[-1:]
        functions = {(suspect["path"], suspect["function"]) for suspect in at}
        around = [suspect for suspect in here if (suspect["path"], suspect["function"]) in functions]
        reach, enter = (functools.reduce(operator.or_, (int(s["tests"], 16) for s in some), 0) for some in (at, around))
        return self._tests_in(reach), self._tests_in(enter & ~reach)

    def _tests_in(self, bits: int) -> list[Outcome]:
        return [test for test in self._cheapest_first if bits & self._bits[test.key]]

    def covering(self, action: Action, status: str) -> list[Outcome]:
        return [test for test in self._cheapest_first if test.status == status and self.reaches(action, test)]


class Action(NamedTuple):
    """Some of the candidates of one depth at one site, and the failing test to try them on first."""

    site: Site
    depth: int
    probe: Outcome
    tests: int  # a bit for each test that reaches the site
    chance: float
    cold: bool
    window: slice
    imported: bool  # the site also runs while the project is imported


class Candidate(NamedTuple):
    action: int
    change: Change


class Survivor(NamedTuple):
    candidate: Candidate
    score: float
    mends: int  # failing tests that pass with it; 0 if it only lets a test get further
    reveals: int  # failing tests that could not even be collected without it


@dataclass
class SearchReport:
    judged: int = 0
    runs: int = 0
    more: bool = False  # candidates that might have survived were left unjudged
    screened: bool = False  # cold candidates were tried in forks at an import, which is cheap
    survivors: list[Survivor] = field(default_factory=list)
    passed: list[Candidate] = field(default_factory=list)  # they pass the first failing test that they were tried on
    leads: list[Candidate] = field(default_factory=list)
    refused: list[tuple[Candidate, str]] = field(default_factory=list)  # they pass, but break a rule for patches
    killers: dict[str, int] = field(default_factory=dict)  # passing tests that broke, and for how many candidates
    routes: dict[int, str] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=dict)  # how many candidates each action's depth holds
    cold: list[Candidate] = field(default_factory=list)  # what the warm session could not judge
