"""What the tests did in one run of the suite."""

from typing import Any, Literal

from pforge.engine.protocol.outcomes import Outcome
from pforge.records.base import Record


class Run(Record):
    version: Literal[1] = 1
    tests: list[Outcome]
    complete: bool = True
    error: str = ""
    seconds: float = 0.0
    collect_seconds: float = 0.0
    setup_seconds: float = 0.0
    import_refusals: list[tuple[str, str]] = []
    shares: int = 1  # among how many engines a whole run of this suite is split
    test_code: list[str] = []
    foreign: dict[str, str] = {}
    loaded: list[str] = []  # the top-level modules of the installed packages that the run imported

    def having(self, *statuses: str) -> list[Outcome]:
        return [test for test in self.tests if test.status in statuses]

    def by_key(self) -> dict[str, Outcome]:
        return {test.key: test for test in self.tests}


class Share(Record):
    """The request for a whole run, or for one of the parts that it is split into."""

    version: Literal[1] = 1
    tree: str
    seconds: float
    options: dict[str, Any]
    variables: dict[str, str] | None = None  # of a new interpreter. Without them, the run is a traced one

    def part(self, number: int, count: int) -> "Share":
        return self.model_copy(update={"options": {**self.options, "share": number, "shares": count}})
