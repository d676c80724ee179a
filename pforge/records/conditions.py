"""A report of failures from another machine, and the conditions under which they show on this one."""

import json
from typing import Annotated

from pydantic import StringConstraints

from pforge.engine.protocol.outcomes import FIRST_VARIABLE
from pforge.records.base import Record
from pforge.records.redaction import Text

# A proof may come from anybody, and must not set other variables for the process that starts the sandbox.
Variable = Annotated[str, StringConstraints(pattern="^(TZ|PYTHONHASHSEED)$")]


class Report(Record):
    """Tests are named as JUnit does it: the dotted module, the class and the function."""

    failing: list[Text]
    order: list[Text]  # every test up to the last that fails
    zone: str = ""  # the time zone of the report's clock, as a value for TZ


class Conditions(Record):
    """How the tests must run so that some of them fail, which otherwise pass. Tests are named by key."""

    variables: dict[Variable, str] = {}
    first: list[str] = []  # these run before all others, in this order
    tests: list[str] = []
    files: list[str] = []  # those of the tests

    @property
    def environment(self) -> dict[str, str]:
        return self.variables | ({FIRST_VARIABLE: json.dumps(self.first)} if self.first else {})


class Attempt(Record):
    """What came of trying to make a reported failure show."""

    tests: list[Text]  # the ids of those that fail in the report and pass here
    tried: str = ""
    conditions: Conditions | None = None
    fails_alone: bool = False  # the first of them passes only after other tests
