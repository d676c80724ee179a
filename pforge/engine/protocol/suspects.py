"""What localization finds. The engine makes these, and the host stores them as they are."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import requests


@dataclass(frozen=True)
class Suspect:
    """A statement that may hold the fault."""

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
    evidence: dict[str, float] = field(default_factory=dict)  # the features from which `chance` follows

    def probed_by(self, key: str) -> requests.Probe:
        return {"path": self.path, "line": self.line, "column": self.column, "probe": key}

    def action(self, probe: str, depth: int, cold: bool, skip: int, take: int) -> requests.Action:
        probed, tests, chance = self.probed_by(probe), self.tests, self.chance
        return requests.Action(
            **probed, tests=tests, chance=chance, imported=self.imported, depth=depth, cold=cold, skip=skip, take=take
        )


@dataclass(frozen=True)
class Blamed:
    """One of the fewest recent hunks without which the failing tests pass."""

    path: str
    start: int  # its lines in the user's file
    stop: int
    uncommitted: bool
    is_rewrite: bool  # it replaces old code, and does not mainly add to it


@dataclass(frozen=True)
class Library:
    """A package that the failing code uses."""

    name: str
    version: str
    raises: bool  # the error comes from it
