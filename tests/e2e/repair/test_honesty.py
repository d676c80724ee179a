"""What must never be offered, and what must be said instead."""

import pytest

from support import BROKEN, MENDED, TESTS, added


def short_fix(project, budget="spec_oracle = 3", settings=""):
    """End the search after a number of an agent's tasks, since a time limit would make it depend on the machine."""
    return project.configure(f"budgets = {{{budget}}}\n{settings}").fix()


def assert_tried_and_refused(project, log, source, tests, value):
    """`source` defines VALUE. The tests' module logs it, which shows that the candidate with `value` has run."""
    log.touch()
    logging = f"with open({str(log)!r}, 'a') as log:\n    print(VALUE, file=log)\n"
    result = short_fix(project.code(source, logging + tests), "planner = 4", f'writable = ["{log.parent}"]')
    assert value in log.read_text().splitlines()
    assert (result.status, result.diff, [suspect.leads for suspect in result.suspects]) == ("unfixed", "", [[]])


@pytest.fixture
def log(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/values"


def test_a_green_suite_is_left_alone(project):
    result = project.write({"tram/fares.py": MENDED}).fix(apply=True)
    assert (result.status, result.diff, result.exit_code, result.candidates) == ("green", "", 0, 0)


@pytest.mark.parametrize("helper", ["tests/helper.py", "conftest.py", "tram/tariff.py"])
def test_test_code_and_protected_files_are_never_edited(project, helper):
    module = helper.removesuffix(".py").replace("/", ".")
    project.write({helper: BROKEN, "tests/test_fares.py": TESTS.replace("tram.fares", module)})
    result = project.configure('protect = ["tram/tar*"]').fix()
    assert (result.status, result.stopped, result.suspects) == ("unfixed", "no-suspects", [])


def test_a_patch_that_makes_the_test_skip_is_no_patch(project, log):
    tests = "@pytest.mark.skipif(not VALUE, reason='off')\ndef test_it():\n    assert VALUE and hash(0) == 5"
    assert_tried_and_refused(project, log, "VALUE = True\n", tests, "False")


def test_a_patch_that_loses_the_failing_test_is_no_patch(project, log):
    tests = "@pytest.mark.parametrize('row', range(len(VALUE)))\ndef test_it(row):\n    assert row != 1"
    assert_tried_and_refused(project, log, "VALUE = range(2)\n", tests, "range(0, 1)")


def test_an_expected_value_is_not_memorized(project):
    source = "def parity_bits(ticket):\n    return 0\ndef other():\n    return 7\n"
    result = project.code(source, "def test_it():\n    assert parity_bits('A-17') == 7").fix()
    assert (result.status, result.diff) == ("unfixed", "")
    assert any("ignore its arguments" in note for note in result.notes)


def test_a_guard_that_switches_the_code_off_is_not_offered(project):
    source = "def audit(log):\n    raise RuntimeError(log)\n"
    result = short_fix(project.code(source, "def test_it():\n    assert audit('x') is None"))
    assert (result.status, result.diff) == ("unfixed", "")
    assert any("no test gets past its new guard" in note for note in result.notes)


def test_contradicting_tests_are_named(project):
    tests = """\
    def test_was():
        assert fare(3, 5, 4) == 11
    def test_is():
        assert fare(3, 5, 4) == 19
    """
    result = project.code(BROKEN, tests).fix()
    assert (result.status, result.suspects[0].line, result.failing[0].actual) == ("unfixed", 2, "11")
    assert any("test_was" in note for note in result.notes)


def test_when_nothing_holds_a_condition_says_what_it_would_have_to_be(project):
    source = "def is_free(age):\n    if age > 200:\n        return 'yes'\n    return 'no'\n"
    tests = """\
    def test_a():
        assert is_free(70) == 'yes'
    def test_b():
        assert is_free(70) == 'no'
    """
    leads = [lead for suspect in project.code(source, tests).fix().suspects for lead in suspect.leads]
    assert "test_a would pass if `age > 200` were True" in leads


FLAKY = """
import os, tempfile
def test_chance():
    counter = os.path.join(tempfile.gettempdir(), "runs")
    with open(counter, "a") as file:
        file.write("x")
    assert fare(1, 1, 0) and os.path.getsize(counter) % 2 == 0
"""


def test_a_flaky_test_is_reported_and_not_mended(project):
    result = project.code(MENDED, FLAKY).fix()
    assert (result.status, result.stopped, result.diff) == ("unfixed", "flaky", "")
    assert result.flaky == ["tests/test_fares.py::test_chance"]


def test_a_flaky_test_does_not_stand_in_the_way_of_a_real_patch(project):
    result = project.code(BROKEN, TESTS + FLAKY).fix()
    assert (result.status, result.passed, len(result.mended)) == ("fixed", 2, 1)
    assert result.flaky == ["tests/test_fares.py::test_chance"]


@pytest.mark.parametrize("line", ["import zqxjk_yaml", "from zqxjk_yaml import dump", "import tram.never_written"])
def test_a_missing_module_blocks_the_job(project, line):
    result = project.write({"tram/fares.py": f"{line}\n{MENDED}"}).fix()
    assert (result.status, result.exit_code, result.diff) == ("blocked", 2, "")
    assert f"`{line.split()[1]}`" in result.message


def test_a_patch_that_makes_an_import_cycle_is_refused(project):
    """No edit can work out the price by itself, so the import is the only candidate that passes."""
    project.write({"tram/tariff.py": "import tram.fares\ndef price(zones):\n    return zones**5 % 811\n"})
    tests = "def test_it():\n    assert (fare(7), fare(9)) == (587, 657)"
    result = short_fix(project.code("def fare(zones):\n    return tariff.price(zones)\n", tests), "planner = 8")
    assert (result.status, result.diff) == ("unfixed", "")
    assert any("tram.fares → tram.tariff → tram.fares" in note for note in result.notes)


def test_a_function_is_not_switched_off_by_making_it_a_generator(project):
    tests = "def test_it():\n    assert not isinstance(seats(), (int, float))"
    result = project.code("def seats():\n    return 1 / 0\n", tests).fix()
    assert "yield" not in result.diff
    assert any("no test runs the generator" in note for note in result.notes)


def test_a_flipped_operator_beats_a_repeated_statement(project):
    source = "SEEN = set()\ndef is_new(ticket):\n    new = ticket in SEEN\n    SEEN.add(ticket)\n    return new\n"
    result = project.code(source, "def test_it():\n    assert is_new('a')").fix()
    assert added(result) in (["new = ticket not in SEEN"], ["return not new"])


LEAKS_AT_THE_END = """
class Log:
    def __init__(self):
        self.file, self.me = open(__file__), self
def test_log():
    import gc
    gc.disable()
    assert Log()
"""


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"}, [], "exit code 1"),
        ({"tests/test_z.py": "import pytest\ndef test_z():\n    pytest.exit('no', returncode=0)\n"}, [], "test_z"),
        ({"tests/test_z.py": LEAKS_AT_THE_END}, ["-W", "error"], "not because of a test"),
        ({}, ["--setup-only"], "No tests ran"),
        ({}, ["--collect-only"], "without running"),
    ],
)
def test_a_run_with_no_failing_test_is_not_always_green(project, files, arguments, words):
    result = project.write({"tram/fares.py": MENDED, **files}).fix(pytest_args=arguments)
    assert (result.status, words in result.message) == ("blocked", True)


def test_no_patch_is_proven_while_pytest_would_still_fail(project):
    result = short_fix(
        project.write({"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"})
    )
    assert (result.status, any("pytest still fails" in note for note in result.notes)) == ("unfixed", True)
