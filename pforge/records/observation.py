"""A run of the suite, with the lines that are suspected of its failures."""

from pforge.engine.protocol import requests
from pforge.records.base import Record
from pforge.records.environment import Library
from pforge.records.patches import Edit
from pforge.records.request import Older
from pforge.records.runs import Run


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

    def probed_by(self, key: str) -> requests.Probe:
        return {"path": self.path, "line": self.line, "column": self.column, "probe": key}

    def action(self, probe: str, depth: int, cold: bool, skip: int, take: int) -> requests.Action:
        probed, tests, chance = self.probed_by(probe), self.tests, self.chance
        return requests.Action(
            **probed, tests=tests, chance=chance, imported=self.imported, depth=depth, cold=cold, skip=skip, take=take
        )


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
