"""Rivals, confidence, and the short cuts of the engine."""

import subprocess
import sys

import pytest

from pforge.api.project import Project
from pforge.orchestrator.journal import Journal
from support import MENDED, added

WEAK = {
    "a function": "def test_it():\n    assert fare(2, 2) == 4\n",
    "parameters": "@pytest.mark.parametrize(('zones', 'total'), [(2, 4)])\ndef test_it(zones, total):\n"
    "    assert fare(zones, 2) == total\n",
}


def runs_of(project, result):
    with Project(project.root, {}) as opened:
        return sum(
            report.runs for one in Journal(opened.store).state(result.job).rounds for report in one.reports.values()
        )


@pytest.mark.parametrize("tests", WEAK.values(), ids=WEAK)
def test_rivals_are_told_apart_by_an_input_that_is_offered_as_a_test(project, tests):
    def passes():
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        return subprocess.run(command, cwd=project.root, capture_output=True, timeout=60).returncode == 0

    result = project.code("def fare(zones, rate):\n    return zones - rate\n", tests).fix(apply=True)
    assert (result.status, project.run("approve", result.job).returncode) == ("plausible", 0)
    rival = next(rival for rival in result.rivals if rival.test and "`*`" in rival.reason)
    assert (added(result), rival.patch != rival.rival) == (["return zones + rate"], True)
    assert rival.test.splitlines()[-1].strip() in project.run("show", result.job).stdout
    project.write({"tests/test_nearby.py": f"from tram.fares import fare\n\n{rival.test}\n"})
    assert passes()
    project.write({"tram/fares.py": "def fare(zones, rate):\n    return zones * rate\n"})
    assert not passes()


def test_a_far_fetched_patch_is_shown_with_low_confidence(project):
    sure = project.fix().confidence
    project.code("def fare(zones, rate):\n    return zones * rate\n", "def test_it():\n    assert fare(7, 3) == 42\n")
    doubtful = project.fix()
    assert (doubtful.confidence.level, doubtful.confidence.chance < sure.chance) == ("low", True)
    assert "may only fit the tests" in project.run("show", doubtful.job).stdout


def test_grouping_saves_runs_and_changes_no_patch(project):
    source = "def fare(zones, rate, cap):\n    if zones > 2:\n        return cap\n    return zones * rate\n"
    tests = """
        def test_it():
            assert [fare(1, 9, 5), fare(2, 1, 7), fare(3, 1, 20), fare(2, 4, 3)] == [5, 2, 20, 3]
    """
    grouped = project.code(source, tests).fix()
    plain = project.configure("without = ['grouping', 'memory']").fix()
    assert (grouped.is_whole, grouped.diff, grouped.candidates) == (True, plain.diff, plain.candidates)
    assert runs_of(project, grouped) < 0.7 * runs_of(project, plain)


def test_looking_at_candidates_does_not_use_up_an_iterator(project):
    source = "def fare(stops):\n    zones = iter(stops)\n    total = 0\n    return total - sum(zones)\n"
    result = project.code(source, "def test_it():\n    assert (fare([3, 4]), fare([11])) == (7, 11)\n").fix()
    assert result.status == "fixed"
    assert "sum(zones)" in added(result)[0]


def test_a_slow_set_up_is_not_repeated_for_each_candidate(project, tmp_path):
    (log := tmp_path / "log").mkdir()
    source = "def fare(zones, rate):\n    return int(round(zones)) - abs(divmod(rate, 1)[0])\n"
    tests = f"""
        import time

        def test_it():
            with open("{log}/set-ups", "a") as file:
                file.write(".")
            time.sleep(0.06)
            assert (fare(3, 5), fare(7, 2)) == (8, 9)
    """
    result = project.code(source, tests).configure(f"writable = ['{log}']").fix()
    assert result.status == "fixed"
    assert len((log / "set-ups").read_text()) < result.candidates / 2


def test_locate_puts_first_the_line_at_which_an_edit_helps(project):
    source = """\
        def fare(zones, rate, fee):
            ride = zones * rate
            extra = [fee, fee]
            total = ride + len(extra)
            return max(total, 0)
    """
    tests = "def test_it():\n    assert (fare(3, 5, 4), fare(7, 2, 9), fare(1, 1, 30)) == (23, 32, 61)\n"
    first = project.code(source, tests).json("locate")[1]["suspects"][0]
    assert (first["line"], "`sum` instead of `len`" in first["leads"][0]) == (4, True)


def test_what_is_set_up_once_is_not_blamed_on_the_test_that_is_run_alone(project):
    source = """\
        RATES = {}


        def fare(zones, fee):
            if not RATES:
                RATES["adult"] = 5
            if fee:
                return zones * RATES["adult"] - fee
            return zones * RATES["adult"]
    """
    tests = """
        @pytest.mark.parametrize("zones", range(9))
        def test_plain(zones):
            assert fare(zones, 0) == zones * 5

        def test_with_fee():
            assert fare(3, 4) == 19
    """
    suspects = project.code(source, tests).fix().suspects
    assert "1 of 1 failing tests and 9 passing" in next(one for one in suspects if one.line == 6).witnesses[0]


def test_a_crash_inside_a_comprehension_is_mended_there(project):
    source = "def fare(rides, rate):\n    return sum(abs(ride, rate) for ride in rides)\n"
    tests = """
        import unittest

        class TestFare(unittest.TestCase):
            def test_it(self):
                self.assertEqual((fare([-3, 4], 9), fare([7], 2)), (7, 7))
    """
    assert added(project.code(source, tests).fix()) == ["return sum(abs(ride) for ride in rides)"]


@pytest.mark.parametrize("term", ["+ 1", "- 2"])
def test_a_needless_term_is_dropped_and_not_turned_into_one_that_does_nothing(project, term):
    result = project.write({"tram/fares.py": MENDED.replace("+ fee", f"+ fee {term}")}).fix()
    assert added(result) == ["return zones * rate + fee"]
