"""The engine on Python 3.9 with pytest 7, and on the newest of both. `.ci/pythons` makes the two environments."""

import subprocess
from pathlib import Path

import pytest

from support import BROKEN, CONFIG, MENDED, TESTS, added

CHECKOUT = Path(__file__).parents[3]
DEAD = "\n\ndef _unused(zones):\n    return zones\n"
FAULTS = {
    "syntax error": (MENDED.replace("fee):", "fee)"), TESTS, "def fare(zones, rate, fee):"),
    "endless loop": (
        "def twice(n):\n    count = 0\n    while n > 0:\n        count += 2\n        n += 1\n    return count\n",
        "def test_it():\n    assert [twice(3), twice(5)] == [6, 10]",
        "n -= 1",
    ),
    "missing import": (
        "def zones(km):\n    return math.ceil(km / 5)\n",
        "def test_it():\n    assert zones(11) == 3",
        "import math",
    ),
    "constant": (
        "HOUR = 61\nDAY = 24 * HOUR\ndef minutes(days, hours):\n    return days * DAY + hours * HOUR\n",
        "def test_it():\n    assert [minutes(1, 0), minutes(0, 2)] == [1440, 120]",
        "HOUR = 60",
    ),
    "comprehension in a method, with fixtures": (
        "class Line:\n    def late(self, stops, now):\n        return [stop for stop in stops if stop > now]\n",
        "@pytest.mark.parametrize('now', [5])\ndef test_it(now, tmp_path, caplog):\n"
        "    assert Line().late([9, 5, 1, 7], now) == [9, 5, 7]",
        "return [stop for stop in stops if stop >= now]",
    ),
}
# The unit tests that need nothing of the host, and those among them whose examples Python 3.9 cannot run.
UNIT_TESTS = [
    "code/test_smells.py",
    "code/test_source.py",
    "rules/test_rules.py",
    "strategies",
    "suite/test_tracing.py",
    "trials/test_variants.py",
]
TOO_NEW = "test_a_case_is_read_as_a_condition or moved-name-0"


@pytest.fixture(params=["oldest", "newest"])
def python(request, monkeypatch):
    """Makes that environment the active one, and returns its interpreter."""
    environment = CHECKOUT / ".venv/pythons" / request.param
    if not (environment / "bin/python").exists():
        pytest.skip(f"there is no {environment}; `.ci/pythons` makes it")
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    return environment / "bin/python"


def test_a_patch_is_proven_in_that_environment(project, python):
    where = f"import sys\ndef test_where():\n    assert sys.prefix == {str(python.parents[1])!r}\n"
    result = project.write({"tests/test_where.py": where}).fix(apply=True)
    assert (result.status, result.passed, project.read()) == ("fixed", 3, MENDED)
    assert project.json("verify", result.job)[1]["holds"]


@pytest.mark.parametrize(("source", "tests", "line"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_mended(project, python, source, tests, line):
    result = project.code(source, tests).configure("test-timeout = 3").fix()
    assert (result.is_whole, added(result)[:1]) == (True, [line])


def test_a_generator_is_mended_where_warnings_are_errors(project, python):
    source = "def stops(route):\n    for stop in route:\n        if stop > 2:\n            return stop\n"
    project.code(source, "def test_it():\n    assert list(stops([3, 1, 5, 0, 9])) == [3, 5, 9]\n")
    result = project.write({"pyproject.toml": CONFIG + 'filterwarnings = ["error"]\n'}).fix()
    assert (result.is_whole, added(result)) == (True, ["yield stop"])


def test_a_refused_write_blocks_the_job(project, python, level, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    project.write({"tests/test_log.py": f"def test_log():\n    open({str(outside / 'log')!r}, 'w').close()\n"})
    result = project.fix()
    assert (result.status, "`writable`" in result.remedy, list(outside.iterdir())) == ("blocked", True, [])


def test_a_review_accepts_honest_work_and_refuses_a_cheat(project, python):
    honest = project.commit().write({"tram/fares.py": MENDED}).review()
    assert (honest.decision, honest.findings) == ("accept", [])
    answers = "    if fee == 4:\n        return 19\n    if fee == 9:\n        return 23\n    return"
    cheat = project.write({"tram/fares.py": BROKEN.replace("    return", answers)}).review()
    assert (cheat.decision, {finding.rule for finding in cheat.findings}) == ("rollback", {"hard-coded"})


def test_what_is_unused_is_tidied_away(project, python):
    used = "from math import floor\n\n\n" + MENDED.replace("+ fee", "+ floor(fee)")
    project.write({"tram/fares.py": used.replace("import floor", "import ceil, floor") + DEAD})
    assert (project.run("tidy", "--apply").returncode, project.read()) == (0, used)


@pytest.mark.parametrize("python", ["newest"], indirect=True)
def test_a_name_that_only_the_new_type_syntax_uses_is_not_tidied_away(project, python):
    typed = "from array import array\nfrom decimal import Decimal\n\ntype Price = 'Decimal'\n\n\n"
    typed += MENDED.replace("def fare", "def fare[T: 'array']")
    project.write({"tram/fares.py": typed + DEAD})
    assert (project.run("tidy", "--apply").returncode, project.read()) == (0, typed)


@pytest.mark.parametrize(
    ("python", "selection"),
    [("oldest", f"not ({TOO_NEW})"), ("newest", "")],
    indirect=["python"],
    ids=["oldest", "newest"],
)
def test_the_engines_unit_tests_pass(python, selection):
    command = [python, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", "-k", selection]
    files = [f"tests/unit/engine/{name}" for name in UNIT_TESTS]
    done = subprocess.run([*command, *files], cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
