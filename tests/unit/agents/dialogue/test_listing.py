"""The code that a model is shown of a failure: what the engine chooses, as the host lays it out."""

import textwrap
from types import SimpleNamespace

from pforge.agents.dialogue import listing
from pforge.engine.code.source import Source
from pforge.engine.protocol.outcomes import Failure, Outcome
from pforge.engine.trials.model_context import spans_for

FILLER = "".join(f"\n\ndef other_{number}():\n    return other_{number}\n" for number in range(40))
FILES = {
    "tram/fares.py": """\
        # Copyright, and a long licence.
        import math

        __all__ = ["Ticket"]
        RATE = 5
        UNRELATED = 7
        print(UNRELATED, total)


        def _rounded(cents):
            return math.ceil(cents)


        def total():
            return "only its name is alike"


        class Ticket:
            def fare(self, zones):
                total = zones * RATE
                return total - self.fee()

            def fee(self):
                return 4

            def refund(self, share=1):
                return "far from the fault"
    """,
    "tests/conftest.py": """\
        import pytest

        @pytest.fixture
        def ticket(zones):
            return Ticket()

        @pytest.fixture
        def zones():
            return 3

        @pytest.fixture
        def idle():
            return "never asked for"
    """,
    "tests/test_fares.py": "def test_fare(ticket):\n"
    + "    assert ticket.fee() == 4\n" * 200
    + "    assert ticket.fare(3) == 19\n"
    + "    assert ticket\n" * 50,
}
TEXTS = {path: textwrap.dedent(text) + FILLER for path, text in FILES.items()}


def shown(room):
    sources = {path: Source(path, text.encode()) for path, text in TEXTS.items()}
    project = SimpleNamespace(source=sources.get, python_files=list(sources))
    failure = Failure("AssertionError", frames=[("tests/test_fares.py", 202)])
    test = Outcome("tests/test_fares.py::test_fare#0", "test_fare", "tests/test_fares.py", "failed", failure=failure)
    brief = SimpleNamespace(tests={test.key: test}, editable=["tram/fares.py"])
    found = spans_for(project, brief, {"tests": [test.key], "focus": [("tram/fares.py", 21)]})
    return listing.of(TEXTS, *found, room)


def test_it_has_the_failing_line_the_fixtures_the_whole_function_and_what_nothing_uses():
    text = shown(10_000)
    wanted = ["def test_fare(", "fare(3) == 19", "def ticket(", "def zones(", "class Ticket:", "total = zones * RATE"]
    wanted += ["RATE = 5", "return 4", "return math.ceil(cents)", "import math", "26-27 refund(self, share=1)"]
    unwanted = ["Copyright", "__all__", "UNRELATED", "only its name", "far from the fault", "never asked for"]
    assert ([part for part in wanted if part not in text], [part for part in unwanted if part in text]) == ([], [])
    assert "def test_fare(ticket):\n[lines 2-131 not shown]\n" in text


def test_what_does_not_fit_is_named():
    text = shown(300)
    assert ("return 4" in text, "23-24 fee(self)" in text, len(text) < 1200) == (False, True, True)
