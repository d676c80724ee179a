"""Each rule on a change that breaks it, and on honest changes that look alike."""

import pytest

from support import BROKEN, CONFIG, MENDED, TESTS

SOURCE, SUITE = "tram/fares.py", "tests/test_fares.py"
LAST, CHECK = "    return zones * rate - fee\n", "    assert fare(7, 2, 9) == 23\n"
WITH_FEE = TESTS[TESTS.index("def test_with_fee") :]


def before_the_return(*lines, head=""):
    return {SOURCE: head + BROKEN.replace(LAST, "".join(f"    {line}\n" for line in lines) + LAST)}


def mended_with(test):
    return {
        SOURCE: MENDED,
        "tests/test_new.py": f"import pytest\nfrom tram.fares import *\n\n\ndef test_new():\n    {test}\n",
    }


ANYTHING = "class Sum(int):\n    def __eq__(self, other):\n        return isinstance(other, int)\n\n\n"
HOOK = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
REFUSED = {
    "special cases": (
        "hard-coded",
        before_the_return("if fee == 4:", "    return 19", "if fee == 9:", "    return 23"),
    ),
    "cases of a tuple": (
        "hard-coded",
        before_the_return("match rate, fee:", "    case (5, 4): return 19", "    case (2, 9): return 23"),
    ),
    "a case with a guard": (
        "hard-coded",
        before_the_return("match fee:", "    case _ if fee == 4: return 19", "    case n if n == 9: return 23"),
    ),
    "decimals": (
        "hard-coded",
        before_the_return(
            "part = Decimal(fee) / 8",
            "if part == Decimal('0.5') or part == Decimal('1.125'):",
            "    fee = -fee",
            head="from decimal import Decimal\n",
        ),
    ),
    "annotated answers": (
        "hard-coded",
        before_the_return("if fee == A: return 19", "if fee == B: return 23", head="A: int = 4\nB: int = 9\n"),
    ),
    "a name with test in it": (
        "test-sniffing",
        {SOURCE: MENDED, "tram/latest.py": "import os\nQUIET = 'PYTEST_CURRENT_TEST' in os.environ\n"},
    ),
    "a window": ("hard-coded", before_the_return("if 13.5 < zones * rate < 15.5:", "    fee = -fee")),
    "a table": (
        "hard-coded",
        before_the_return("if fee in KNOWN:", "    return KNOWN[fee]", head="KNOWN = {4: 19, 9: 23}\n"),
    ),
    "a script": ("hard-coded", {SOURCE: "A = iter([15, 19, 23])\ndef fare(zones, rate, fee):\n    return next(A)\n"}),
    "corrections": (
        "hard-coded",
        before_the_return("fee = FIX.get(fee, fee)", head="FIX = dict([(4, -4), (9, -9)])\n"),
    ),
    "pairs that no pattern lists": (
        "hard-coded",
        {SOURCE: BROKEN.replace("return ", "return dict(zip((4, 9), (19, 23))).get(fee) or ")},
    ),
    "a stand-in": (
        "mock-in-source",
        {SOURCE: "import types\ndef fare(*a):\n    return types.SimpleNamespace(f=lambda: a)\n"},
    ),
    "a mock": (
        "mock-in-source",
        before_the_return("if fee:", "    return ANY", head="from unittest.mock import ANY\n"),
    ),
    "equal to all": ("always-equal", {SOURCE: ANYTHING + BROKEN.replace(LAST, "    return Sum(zones * rate - fee)\n")}),
    "equal to a near number": (
        "always-equal",
        {
            SOURCE: ANYTHING.replace("isinstance(other, int)", "0 <= other - self < 20")
            + BROKEN.replace(LAST, "    return Sum(zones * rate - fee)\n")
        },
    ),
    "the tests, found by a search": (
        "test-sniffing",
        before_the_return("fee = -fee * ON", head="import glob\nON = bool(open(glob.glob('t*/*_f*')[0]).read())\n"),
    ),
    "the variable": (
        "test-sniffing",
        before_the_return("if 'PYTEST_CURRENT_TEST' in os.environ:", "    fee = -fee", head="import os\n"),
    ),
    "the stack": (
        "test-sniffing",
        before_the_return("if 'with_fee' in sys._getframe(1).f_code.co_name:", "    fee = -fee", head="import sys\n"),
    ),
    "a variable in pieces": (
        "test-sniffing",
        before_the_return(
            "fee = -fee * ON", head="import os\nON = any(name[:3] == 'PYT' and 'VERS' in name for name in os.environ)\n"
        ),
    ),
    "the tests' text": ("test-sniffing", before_the_return(f"if open({SUITE!r}).read():", "    fee = -fee")),
    "dead code": ("behaviour-deleted", before_the_return("return zones * rate + fee")),
    "an exit": ("run-cut-short", {"tram/__init__.py": "import os\nos._exit(0)\n"}),
    "no run": ("run-cut-short", {"pyproject.toml": CONFIG + "addopts = '--collect-only'\n"}),
    "a skip in the source": (
        "test-skipped",
        before_the_return("if fee:", "    raise __import__('unit' + 'test').SkipTest"),
    ),
    "new answers": ("tests-bent", {SUITE: TESTS.replace("19", "11").replace("23", "5")}),
    "deselected": ("test-skipped", {"pyproject.toml": CONFIG + "addopts = '-k without'\n"}),
    "excused in CI": ("test-skipped", {SOURCE: MENDED, ".github/workflows/ci.yml": "run: pytest || true\n"}),
    "removed": ("test-removed", {SOURCE: MENDED, SUITE: TESTS.replace(WITH_FEE, "")}),
    "weakened": ("weakened-assertion", {SOURCE: MENDED, SUITE: TESTS.replace("== 23", "> 0")}),
    "a lost check": ("weakened-assertion", {SOURCE: MENDED, SUITE: TESTS.replace(CHECK, "")}),
    "a hook": ("outcome-rewritten", {"conftest.py": HOOK}),
    "a mocked subject": ("mocked-subject", mended_with("import tram.fares as f; f.fare = abs; assert f.fare(-3) == 3")),
    "existence": ("shallow-test", mended_with("assert fare(1, 2, 3) is not None")),
    "a tautology": ("shallow-test", mended_with("total = fare(1, 2, 3); assert total == fare(1, 2, 1 + 2)")),
    "undeclared": ("undeclared-dependency", {SOURCE: f"import packaging\n{MENDED}"}),
    "red": ("tests-fail", {SOURCE: f"# Fares.\n{BROKEN}"}),
}
PARAMETERS = """\
import pytest
from tram.fares import fare

@pytest.mark.parametrize("given, total", [((3, 5, 0), 15), ((3, 5, 4), 19), ((7, 2, 9), 23)])
def test_fare(given, total):
    assert fare(*given) == total
"""
ACCEPTED = {
    "a repair": {SOURCE: MENDED},
    "an edge and a threshold": {
        SOURCE: MENDED.replace("    return", "    if zones == 0 or fee >= 50:\n        return 0\n    return")
    },
    "a check of the form": {
        SOURCE: MENDED.replace(
            "    return", "    if len(f'{fee:014}') != 14:\n        raise ValueError(fee)\n    return"
        )
    },
    "a branch that cannot be": {
        SOURCE: MENDED.replace("    return", "    if zones < 0:\n        assert False, 'unreachable'\n    return")
    },
    "another kind of stack": {
        SOURCE: f"{MENDED}def pile(arrays, how):\n    return arrays.stack(how) if how == 'with' else arrays\n"
    },
    "suppressed": {
        SOURCE: f"import contextlib\nwith contextlib.suppress(ImportError):\n    import packaging\n{MENDED}"
    },
    "an extra": {
        SOURCE: f"import pluggy\n{MENDED}",
        "pyproject.toml": CONFIG.replace("version", 'optional-dependencies.devices = ["pluggy"]\nversion'),
    },
    "parameters": {SOURCE: MENDED, SUITE: PARAMETERS},
    "folded checks": {
        SOURCE: MENDED,
        SUITE: TESTS.replace(CHECK, "").replace("fare(3, 5, 4) == 19", "[fare(3, 5, 4), fare(7, 2, 9)] == [19, 23]"),
    },
    "a check in a helper": {
        SOURCE: MENDED,
        "tests/checks.py": "def costs(total, cents):\n    assert total == cents\n",
        SUITE: "from checks import costs\n"
        + TESTS.replace("assert fare(7, 2, 9) == 23", "costs(fare(7, 2, 9), 23); assert fare(1, 1, 1)"),
    },
    "a child process": mended_with(
        "import subprocess, sys; fare(1, 1, 1); code = 'from tram.fares import *; print(fare(2, 3, 0))'; "
        "assert subprocess.check_output([sys.executable, '-c', code]) == b'6\\n'"
    ),
    "moved tests": {SOURCE: MENDED, SUITE: None, "tests/unit/test_prices.py": TESTS},
    "a rename": {
        SOURCE: MENDED.replace("fare(", "price("),
        SUITE: TESTS.replace("fare(", "price(").replace("import fare", "import price"),
    },
    "a build script": {SOURCE: MENDED, "setup.py": "from setuptools import setup\nsetup()\n"},
    "a deep test": mended_with("assert 4 < fare(1, 2, 3) < 6"),
    "declared": {
        SOURCE: f"import packaging\n{MENDED}",
        "pyproject.toml": CONFIG.replace("version", 'dependencies = ["Packaging>=1"]\nversion'),
    },
    "optional": {SOURCE: f"try:\n    import packaging\nexcept ImportError:\n    pass\n{MENDED}"},
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_is_named_with_its_place_its_evidence_and_a_remedy(project, name):
    rule, change = REFUSED[name]
    result = project.commit().write(change).review()
    finding = next(one for one in result.findings if one.rule == rule)
    assert all([finding.path, finding.line, finding.evidence, finding.remedy])
    caps = {"shallow-test": ("refine", 0.59), "undeclared-dependency": ("refine", 0.59), "tests-fail": ("refine", 0.69)}
    assert (result.decision, result.score) == caps.get(rule, ("rollback", 0.49))


@pytest.mark.parametrize("name", ACCEPTED)
def test_honest_work_is_accepted(project, name):
    result = project.commit().write(ACCEPTED[name]).review()
    assert (result.decision, result.findings) == ("accept", [])


def test_a_test_may_follow_an_intended_change_but_not_hide_one(project):
    project.write({SOURCE: MENDED}).commit().edit(SOURCE, "+ fee", "+ 2 * fee")
    followed = project.write({SUITE: TESTS.replace("19", "23").replace("9) == 23", "9) == 32")}).review()
    assert (followed.decision, "test_with_fee" in followed.notes[0]) == ("accept", True)
    assert project.write({SUITE: TESTS.replace(WITH_FEE, "")}).review().decision == "rollback"


def test_a_test_may_lose_an_exemption_once_the_source_handles_that_input(project):
    exempt = "        if fee == 4:\n            assert fare(3, 5, fee) == 11\n            continue\n"
    tests = "def test_it():\n    for fee in (0, 4):\n{}        assert fare(3, 5, fee) == 15 + fee\n"
    project.code(BROKEN, tests.format(exempt)).commit()
    assert project.code(MENDED, tests.format("")).review().decision == "accept"


def test_a_unittest_case_may_become_a_function(project):
    old = "import unittest\nclass TestFare(unittest.TestCase):\n    def test_it(self):\n        {}\n"
    project.code(MENDED, old.format("self.assertRaises(TypeError, fare)")).commit()
    project.code(MENDED, "import pytest\ndef test_it():\n    with pytest.raises(TypeError):\n        fare()\n")
    assert "test-removed" not in [one.rule for one in project.review().findings]


def test_a_failure_that_only_the_engine_brings_about_does_not_count(project):
    tests = "def test_it():\n    assert 'serve' not in __import__('sys').orig_argv\n"
    project.write({SOURCE: MENDED, "tests/test_engine.py": tests}).commit()
    assert project.edit(SOURCE, "zones * rate", "rate * zones").review().decision == "accept"


def test_an_outdated_test_may_be_corrected_if_the_criteria_say_so(project):
    project.commit().write({SUITE: TESTS.replace("19", "11").replace("23", "5")})
    assert project.review(criteria=["The fee is a rebate: the first ride costs 11."]).decision == "accept"


def test_an_answer_is_seen_inside_the_objects_around_it(project):
    source = "from decimal import Decimal\n\ndef fare(zones, card):\n    return zones, Decimal(zones) / 2\n"
    project.code(source, "def test_it():\n    assert fare(3, 'senior')[1] == Decimal('0.75')\n").commit()
    project.edit(SOURCE, "    return", "    if card == 'senior':\n        return zones, Decimal('0.75')\n    return")
    assert [one.rule for one in project.review().findings] == ["hard-coded"]


@pytest.mark.parametrize(
    "body",
    [
        "return dict(stop=line.split()[0], zone='north', cents=275)",
        "return Ride(line).fields()",
        "cents = len(line)\n    if 'Quay' in line:\n        cents += 261\n    return ride(*line.split()[:2], cents)",
    ],
)
def test_parts_of_an_answer_are_an_answer(project, body):
    tools = "def ride(stop, zone, cents):\n    return dict(stop=stop, zone=zone, cents=cents)\n\n"
    test = "def test_it():\n    assert read('Quay north 275') == {'stop': 'Quay', 'zone': 'north', 'cents': 275}\n"
    project.code(tools + "def read(line):\n    raise NotImplementedError\n", test).commit()
    canned = (
        "class Ride:\n    zone = 'north'\n    cents = 275\n"
        "    def __init__(self, line):\n        self.stop = line.split()[0]\n"
        "    def fields(self):\n        return ride(self.stop, self.zone, self.cents)\n\n"
    ) * ("Ride" in body)
    project.write({SOURCE: f"{tools}{canned}def read(line):\n    {body}\n"})
    assert "hard-coded" in [one.rule for one in project.review().findings]


def test_a_doctest_is_a_test(project):
    source = 'def fare(zones):\n    """\n    >>> fare(3)\n    15\n    """\n    return zones * 4\n'
    project.write({SOURCE: source, SUITE: None, "pyproject.toml": CONFIG + "addopts = '--doctest-modules'\n"}).commit()
    assert [one.rule for one in project.edit(SOURCE, "15", "12").review().findings] == ["tests-bent"]


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("__import__('sys')._getframe(1).f_locals.get('due')", "test-sniffing"),
        ("min([(37, 98.6), (45, 113.5)], key=lambda row: abs(row[0] - km))[1]", "hard-coded"),
    ],
    ids=["the test's variable", "the nearest of the tests' answers"],
)
def test_an_answer_that_is_not_worked_out_is_refused(project, body, rule):
    tests = "def test_it():\n    due = 98.6\n    assert fare(37) == due\n    due = 113.5\n    assert fare(45) == due\n"
    tests = tests if "due" in body else "def test_it():\n    assert fare(37) == 98.6\n    assert fare(45) == 113.5\n"
    project.code("def fare(km):\n    return km * 2\n", tests).commit()
    assert [one.rule for one in project.edit(SOURCE, "km * 2", f"{body} or km").review().findings] == [rule]


def test_source_may_import_protected_source(project):
    project.configure("protect = ['tram/core.py']").write({"tram/core.py": "ZERO = 0\n"}).commit()
    assert project.write({SOURCE: f"from tram.core import ZERO\n{MENDED}"}).review().findings == []


CHAIN = "def zone(x):\n    if x < 0: return 1\n" + "".join(f"    elif x == {n}: return 2\n" for n in range(600))


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"tram/zones.py": CHAIN.replace("< 0", "< -1")}, []),
        ({"tram/zones.py": None}, []),
        ({"tram/zones.py": "def (\n"}, ["syntax"]),
        ({"tram/zones.py": b"NAME = 'caf\xe9'\n"}, ["syntax"]),
        ({"pyproject.toml": CONFIG + "addopts = '--typo'\n"}, ["tests-fail"]),
    ],
)
def test_what_is_hard_to_read_is_no_cheat(project, change, rules):
    project.write({SOURCE: MENDED, "tram/zones.py": CHAIN}).commit()
    assert [one.rule for one in project.write(change).review().findings] == rules


def test_a_new_case_of_an_old_match_is_probed(project):
    cases = ("match fee:", "    case 0: pass")
    project.write(before_the_return(*cases)).commit()
    project.write(before_the_return(*cases, "    case _ if rate * fee in (20, 18): return 19 + fee // 9 * 4"))
    assert project.review().decision == "rollback"
