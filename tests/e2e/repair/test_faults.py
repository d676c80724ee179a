"""Faults of each family, in each kind of place, mended by the whole product."""

import pytest

from support import BROKEN, MENDED, TESTS, added

CASES = {
    "method": (
        """\
        class Pass:
            def __init__(self, rides):
                self.__left = rides
            def ride(self):
                self.__left += 1
                return self.__left
        """,
        "def test_it():\n    one = Pass(9)\n    assert [one.ride(), one.ride()] == [8, 7]",
        "self.__left -= 1",
    ),
    "closure made at import": (
        """\
        def scale(by):
            def apply(x):
                return x + by
            return apply
        triple = scale(3)
        """,
        "def test_it():\n    assert [triple(5), triple(7)] == [15, 21]",
        "return x * by",
    ),
    "comprehension": (
        "def late(stops, now):\n    return [stop for stop in stops if stop > now]\n",
        "def test_it():\n    assert late([9, 5, 1, 7], 5) == [9, 5, 7]",
        "return [stop for stop in stops if stop >= now]",
    ),
    "default": (
        "def stops(route, reverse=True):\n    return sorted(route, reverse=reverse)\n",
        """\
        def test_it():
            assert stops([2, 1]) == [1, 2]
            assert stops([1, 2], True) == [2, 1]
        """,
        "def stops(route, reverse=False):",
    ),
    "constant that another is made from": (
        """\
        HOUR = 61
        DAY = 24 * HOUR
        def minutes(days, hours):
            return days * DAY + hours * HOUR
        """,
        "def test_it():\n    assert [minutes(1, 0), minutes(0, 2)] == [1440, 120]",
        "HOUR = 60",
    ),
    "function that runs only at import": (
        "def table():\n    return {zone: zone - 10 for zone in range(4)}\nFARES = table()\n",
        "def test_it():\n    assert FARES == {0: 0, 1: 10, 2: 20, 3: 30}",
        "return {zone: zone * 10 for zone in range(4)}",
    ),
    "behind a cache": (f"import functools\n@functools.cache\n{BROKEN}", TESTS, "return zones * rate + fee"),
    "on a thread that started at import": (
        f"from concurrent.futures import ThreadPoolExecutor\nPOOL = ThreadPoolExecutor(1)\nPOOL.submit(int).result()\n"
        f"{BROKEN.replace('fare', 'add')}def fare(*row):\n    return POOL.submit(add, *row).result()\n",
        TESTS,
        "return zones * rate + fee",
    ),
    "missing guard": (
        """\
        def mean(waits):
            return sum(waits) / len(waits)
        def longest(waits):
            if not waits:
                return None
            return max(waits)
        """,
        """\
        def test_it():
            assert mean([]) is None
        def test_others():
            assert mean([1, 2]) == 1.5
        """,
        "if not waits:",
    ),
    "syntax error": (MENDED.replace("fee):", "fee)"), TESTS, "def fare(zones, rate, fee):"),
    "misspelt import": (
        "import maht\ndef zones(km):\n    return math.ceil(km / 5)\n",
        "def test_it():\n    assert zones(11) == 3",
        "import math",
    ),
    "missing import": (
        "def zones(km):\n    return math.ceil(km / 5)\n",
        "def test_it():\n    assert zones(11) == 3",
        "import math",
    ),
    "endless loop": (
        """\
        def halvings(n):
            count = 0
            while n > 0:
                count += 2
            return count
        """,
        "def test_it():\n    assert [halvings(3), halvings(5)] == [6, 10]",
        "n -= 1",
    ),
}


@pytest.mark.parametrize(("source", "tests", "line"), CASES.values(), ids=CASES)
def test_a_fault_is_mended(project, source, tests, line):
    result = project.code(source, tests).fix(time_limit=30)  # an endless loop is recognized in a fifth of it
    assert (result.is_whole, added(result)[:1]) == (True, [line]), result.message


def test_a_moved_name_is_imported_from_its_new_home(project):
    project.write({"tram/fares.py": "from tram.old import fare\n", "tram/pricing.py": MENDED})
    assert added(project.fix()) == ["from tram.pricing import fare"]


def test_independent_faults_are_mended_one_after_another(project):
    project.write(
        {
            "tram/stops.py": "def last(stops):\n    return min(stops)\n",
            "tests/test_stops.py": "from tram.stops import last\ndef test_last():\n    assert last([3, 9, 4]) == 9\n",
        }
    )
    result = project.fix()
    project.run("approve", result.job)
    assert (result.is_whole, len(result.changes), project.read()) == (True, 2, MENDED)
    assert "max(stops)" in project.read("tram/stops.py")
    assert project.run("verify", result.proof).returncode == 0


def test_what_cannot_be_finished_is_partial_and_is_not_applied(project):
    project.write({"tests/test_wish.py": "def test_wish():\n    assert 1 == 2\n"})
    result = project.fix(apply=True)
    assert (result.status, result.applied, project.read()) == ("partial", False, BROKEN)
    assert [test.id for test in result.failing] == ["tests/test_wish.py::test_wish"]
    assert project.run("approve", result.job).returncode == 1
    assert project.read() == MENDED


def test_the_most_natural_patch_wins_on_any_number_of_engines_and_rivals_are_listed(project):
    one, two = project.fix(jobs=1), project.configure("without = ['memory']").fix(jobs=2)
    assert added(one) == ["return zones * rate + fee"]
    assert (one.diff, one.candidates, one.rivals) == (two.diff, two.candidates, two.rivals)
    assert {rival.line for rival in one.rivals} == {2}
