"""Suites with habits that mislead a tool that runs tests in its own way."""

import textwrap

import pytest

from support import BROKEN, CONFIG, MENDED, TESTS, added

ROWS = "[(3, 5, 4, 19), (7, 2, 9, 23)]"
IMPORT = "import pytest\nfrom tram.fares import fare\n"
SUITES = {
    "subtests": f"""\
        import unittest
        class T(unittest.TestCase):
            def test_rows(self):
                for *row, due in {ROWS}:
                    with self.subTest(row):
                        self.assertEqual(fare(*row), due)
        """,
    "pytest's own subtests": f"""\
        def test_rows(subtests):
            for *row, due in {ROWS}:
                with subtests.test(row=row):
                    assert fare(*row) == due
        """,
    "ids that change": f"""\
        import uuid
        @pytest.mark.parametrize('row', {ROWS}, ids=lambda _: uuid.uuid4().hex)
        def test_row(row):
            assert fare(*row[:3]) == row[3]
        """,
    "a test that needs the one before": f"""\
        rows = []
        def test_fill():
            rows.extend({ROWS})
        def test_pay():
            assert [fare(*row[:3]) for row in rows] == [19, 23]
        """,
    "a module fixture that calls the code": """\
        @pytest.fixture(scope='module')
        def dues():
            return [fare(3, 5, 4), fare(7, 2, 9)]
        def test_dues(dues):
            assert dues == [19, 23]
        """,
    "parameters that the test uses up": f"""\
        @pytest.mark.parametrize('rows', [{ROWS}])
        def test_rows(rows):
            while rows:
                *row, due = rows.pop()
                assert fare(*row) == due
        """,
    "a plugin's fixture after the failing check": """\
        import logging
        def test_logs(caplog):
            assert [fare(3, 5, 4), fare(7, 2, 9)] == [19, 23]
            logging.warning('paid')
            assert 'paid' in caplog.text
        """,
    "files left in the project": """\
        import os
        def test_receipt():
            os.mkdir('receipts')
            os.chdir('receipts')
            assert [fare(3, 5, 4), fare(7, 2, 9)] == [19, 23]
        """,
    "a temporary folder": """\
        def test_receipt(tmp_path):
            (tmp_path / 'receipt').mkdir()
            assert [fare(3, 5, 4), fare(7, 2, 9)] == [19, 23]
        """,
    "much more work once the check passes": """\
        def test_many():
            for n in range(1, 300_000):
                assert fare(n, 2, 9) == 2 * n + 9
        """,
    "hypothesis": """\
        from hypothesis import given, settings, strategies as s
        @settings(deadline=None, max_examples=30)
        @given(s.integers(2, 99), s.integers(1, 99))
        def test_fee(rate, fee):
            assert fare(3, rate, fee) == 3 * rate + fee
        """,
}


@pytest.mark.parametrize("tests", SUITES.values(), ids=SUITES)
def test_the_right_patch_is_found(project, tests):
    before = project.write({"tests/test_fares.py": IMPORT + textwrap.dedent(tests)}).contents()
    assert project.fix(apply=True).applied
    assert project.contents() == {**before, "tram/fares.py": MENDED.encode()}


def test_a_suite_that_uses_xdist_is_split_among_the_engines_and_does_not_stop_early(project):
    project.write({"pyproject.toml": CONFIG + 'addopts = "-x -p xdist -n 2"\nfilterwarnings = ["error"]\n'})
    apart = "import sys\ndef test_apart():\n    assert not hasattr(sys, 'was_here')\n    sys.was_here = True\n"
    result = project.write({"tests/test_fares.py": TESTS + apart, "tests/test_later.py": apart}).fix(jobs=2)
    assert (result.status, result.passed) == ("fixed", 4)


def test_doctests_are_tests_and_stay_as_they_are(project):
    documented = BROKEN.replace(":\n", ':\n    """\n    >>> fare(3, 5, 4), fare(7, 2, 9)\n    (19, 23)\n    """\n')
    project.write({"tram/fares.py": documented, "tests/test_fares.py": None})
    assert project.fix(pytest_args=["--doctest-modules"], apply=True).status == "fixed"
    assert project.read() == documented.replace("- fee", "+ fee")


def test_code_that_runs_in_a_child_process_is_reached(project, level):
    command = "[sys.executable, '-c', 'from tram.fares import fare; print(fare(3, 5, 4), fare(7, 2, 9))']"
    tests = f"""\
    import subprocess, sys
    def test_it():
        assert subprocess.check_output({command}).split() == [b'19', b'23']
    """
    assert added(project.write({"tests/test_fares.py": tests}).fix()) == ["return zones * rate + fee"]


def test_optimized_python_does_not_hide_a_failure(project, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    assert project.fix().status == "fixed"


def test_an_assertion_keeps_objects_alive_as_long_as_pytest_does(project):
    tests = """\
        import weakref
        class A: pass
        def test_it():
            a = A()
            ref = weakref.ref(a)
            assert ref() is a
            assert id(ref()) == id(a)
            assert id(A()) != id(A())
            del a
            assert not ref()
        """
    assert project.write({"tests/test_fares.py": tests}).fix().status == "green"


def test_a_test_that_kills_the_interpreter_does_not_hide_the_others(project):
    result = project.write({"tests/test_a.py": "import os\ndef test_dies():\n    os._exit(3)\n"}).fix()
    assert (result.status, [test.id for test in result.failing]) == ("partial", ["tests/test_a.py::test_dies"])


def test_a_slow_test_is_not_an_endless_one(project):
    source = """\
    import time
    def churn():
        end = time.process_time() + 1.3
        while time.process_time() < end:
            pass
    """
    assert project.code(source, "def test_it():\n    assert churn() is None").fix().status == "green"


def test_a_test_that_only_the_tracer_slows_is_not_an_endless_one(project):
    tests = "def test_it():\n    while __import__('sys').gettrace():\n        pass"
    assert project.code(MENDED, tests).configure("test-timeout = 6").fix().status == "green"


def test_a_slow_test_does_not_make_the_whole_suite_run_again(project, tmp_path):
    tests = f"""
        import time
        def test_counts():
            with open("{tmp_path}/out/runs", "a") as runs:
                runs.write("x")
        def test_churns():
            end = time.process_time() + 1.5
            while time.process_time() < end:
                pass
    """
    (tmp_path / "out").mkdir()
    project.code(MENDED, tests).configure(f'writable = ["{tmp_path}/out"]')
    assert (project.fix().status, (tmp_path / "out/runs").read_text()) == ("green", "x")


def test_a_suite_that_does_not_fit_the_limit_is_unconfirmed_until_verified(project, tmp_path):
    slow = "import os, time\n@__import__('pytest').mark.parametrize('n', range(40))\n"
    slow += "def test_wait(n):\n    time.sleep(float(os.environ['PAUSE']))\n"
    project.write({"tests/test_a_slow.py": slow})
    report = tmp_path / "report.xml"
    report.write_text('<testsuite><testcase classname="tests.test_fares" name="x"><failure/></testcase></testsuite>')
    code, result = project.json("fix", "--apply", "--time-limit", 25, "--from-junit", report, PAUSE="1")
    assert (code, result["status"], project.read()) == (1, "unconfirmed", BROKEN)
    assert project.run("verify", result["job"], PAUSE="0").returncode == 0


def test_a_long_chain_of_elif_is_no_obstacle(project):
    branches = "".join(f"    elif code == {code}:\n        return {code % 7}\n" for code in range(600))
    project.write({"tram/fares.py": f"{project.read()}def zone(code):\n    if code < 0:\n        return 0\n{branches}"})
    assert project.fix().status == "fixed"


def test_pytests_own_complaint_about_setup_cfg_is_passed_on(project):
    result = project.write({"pyproject.toml": "", "setup.cfg": "[pytest]\n"}).fix()
    assert (result.status, "[tool:pytest]" in result.message) == ("blocked", True)
