"""Each kind of state that a test can leave behind is named, and has a clean-up."""

from itertools import chain

import pytest

from pforge.engine.checkout import Checkout
from pforge.engine.order import in_source, in_tests, operations, polluters
from pforge.engine.order.leaks import leaks_of
from pforge.engine.order.session import in_session
from pforge.engine.process import forks
from pforge.engine.protocol.outcomes import UNKNOWN_POLLUTERS
from pforge.engine.suite.records import Plan

SOURCE = """
    import contextlib
    import functools
    import os

    FEE, RATES, DEFAULTS = 1, {"day": 2}, {"zones": 1}

    def set_fee(amount):
        global FEE
        FEE = amount

    @functools.lru_cache
    def city():
        return os.environ.get("CITY", "Ghent")

    @contextlib.contextmanager
    def free():
        global FEE
        usual = FEE
        FEE = 0
        yield
        FEE = usual

    def ticket(**given):
        options = DEFAULTS
        options.update(given)
        return options

    class Tram:
        riders = []

        def board(self, rider):
            self.riders.append(rider)
"""
FIXTURE = "@pytest.fixture(scope='module')\ndef stops():\n    return []\n\n\n"
# What a polluter does, what its victim checks, the name of the leak, and a part of the clean-up.
CASES = {
    "an attribute": ("fares.FEE = 5", "fares.FEE == 1", "`fares.FEE`", 'monkeypatch.setattr(fares, "FEE", 5)'),
    "a setter": ("fares.set_fee(5)", "fares.FEE == 1", "`fares.FEE`", "saved = fares.FEE\n    yield\n    fares.FEE ="),
    "a table": ("fares.RATES.update(day=3)", "fares.RATES['day'] == 2", "`fares.RATES`", "fares.RATES.update(saved)"),
    "the folder": ("os.chdir('/')", "os.path.exists('fares.py')", "the working folder", "monkeypatch.chdir('/')"),
    "a cache": (
        "monkeypatch.setenv('CITY', 'Graz'); fares.city()",
        "fares.city() == 'Ghent'",
        "the cache of `fares.city()`",
        "fares.city.cache_clear()",
    ),
    "a mock": ("mock.patch('os.cpu_count', lambda: -1).start()", "os.cpu_count() > 0", "`os.cpu_count`", "= saved"),
    "a fixture": ("stops.append(1)", "not stops", "the module-wide fixture `stops`", "@pytest.fixture\ndef stops"),
    "a class": ("fares.Tram().board(1)", "not fares.Tram().riders", "`fares.Tram.riders`", "self.riders = []"),
    "an alias": ("fares.ticket(zones=2)", "fares.ticket() == {'zones': 1}", "`fares.DEFAULTS`", "DEFAULTS.copy()"),
    "an exception": (
        "with pytest.raises(KeyError), fares.free(): {}[0]",
        "fares.FEE == 1",
        "`fares.FEE`",
        "finally:\n        FEE = usual",
    ),
}


@pytest.fixture(autouse=True)
def without_a_stored_tree(monkeypatch):
    def as_found(_tree):
        (checkout := Checkout()).adopt()
        return checkout

    monkeypatch.setattr(Checkout, "as_found", as_found)


def explained(project, run):
    (victim,) = run.failed()
    victim.fails_after = UNKNOWN_POLLUTERS
    polluters.explain(project.checkout, run, Plan(100, 100))
    return victim


def test_each_kind_of_leak_is_named_and_gets_its_clean_up(in_engine):
    def first_clean_up(project, leaks):
        in_the_source = in_source.proposals(project, leaks[0], ["fares.py"])
        return operations._applied(next(chain(in_the_source, in_tests.proposals(project, leaks, "test_fares.py"))))

    def work(project, _run):
        def investigate(session):
            keys = list(session.items)
            return [
                leaks_of(session, [polluter], victim) for polluter, victim in zip(keys[::2], keys[1::2], strict=True)
            ]

        return [(leaks, first_clean_up(project, leaks)) for leaks in in_session("", investigate, forks.now() + 100)]

    tests = f"import os\nfrom unittest import mock\n\nimport pytest\n\nimport fares\n\n\n{FIXTURE}"
    for number, (harm, check, *_) in enumerate(CASES.values()):
        tests += f"def test_harm_{number}(monkeypatch, stops):\n    {harm}\n"
        tests += f"def test_victim_{number}(stops):\n    assert {check}\n"
    found = in_engine({"fares.py": SOURCE, "test_fares.py": tests}, work)
    for (*_, name, clean_up), (leaks, text) in zip(CASES.values(), found, strict=True):
        assert ([leak.name for leak in leaks], clean_up in text.decode()) == ([name], True)


def test_two_tests_may_be_to_blame_together(in_engine):
    tests = "SEEN = []\n" + "".join(f"def test_{n}():\n    SEEN.append({n})\n" for n in range(4))
    victim = in_engine({"test_a.py": tests + "def test_z():\n    assert not {0, 3} <= {*SEEN}\n"}, explained)
    assert victim.fails_after == ["test_a.py::test_0", "test_a.py::test_3"]


def test_a_file_may_do_the_harm_as_it_is_imported(in_engine):
    files = {
        "test_a.py": "import os\ndef test_a():\n    assert 'CITY' not in os.environ\n",
        "test_b.py": "def test(): ...",
    }
    files["test_c.py"] = "import os\nos.environ['CITY'] = 'Graz'\ndef test(): ..."
    assert in_engine(files, explained).fails_after == ["test_c.py"]
