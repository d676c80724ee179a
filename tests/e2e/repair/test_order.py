"""Tests that fail only after others, and failures of a report that show only under other conditions."""

from support import added

CURRENCY = "import os\n\n\ndef currency():\n    return os.environ.get('TRAM_CURRENCY') or 'EUR'\n"
ABROAD = "import os\n\n\ndef test_abroad():\n    os.environ['TRAM_CURRENCY'] = 'USD'\n"
AT_HOME = "def test_at_home():\n    assert currency() == 'EUR'\n"


def report(tmp_path, *names):
    """Of a run in which the last of these tests has failed."""
    cases = "".join(f'<testcase classname="tests.{name[0]}" name="{name[1]}"/>' for name in names)
    (file := tmp_path / "report.xml").write_text(f"<testsuite>{cases[:-2]}><failure/></testcase></testsuite>")
    return file


def test_the_flag_writes_the_clean_ups_of_all_polluters_and_never_expects_the_polluted_value(project):
    project.code(CURRENCY, AT_HOME).write({"tests/test_a.py": ABROAD, "tests/test_b.py": ABROAD})
    result = project.fix(update_tests=True, apply=True)
    assert (result.exit_code, [file.path for file in result.files]) == (0, ["tests/test_a.py", "tests/test_b.py"])


def test_a_default_that_calls_share_is_mended_in_the_source(project):
    source = "def board(rider, riders=[]):\n    riders.append(rider)\n    return len(riders)\n"
    tests = "def test_one():\n    assert board('Ada') == 1\ndef test_other():\n    assert board('Bo') == 1\n"
    result = project.code(source, tests).fix(apply=True)
    assert (result.exit_code, added(result)) == (
        0,
        ["def board(rider, riders=None):", "if riders is None:", "riders = []"],
    )


def test_the_reports_order_shows_the_polluter_and_its_clean_up_is_offered_and_not_written(project, tmp_path):
    before = project.code(CURRENCY, AT_HOME).write({"tests/test_z.py": ABROAD}).contents()
    failed = report(tmp_path, ("test_z", "test_abroad"), ("test_fares", "test_at_home"))
    code, result = project.json("fix", "--apply", "--from-junit", failed)
    assert (code, result["status"], result["fault"], result["candidates"]) == (1, "plausible", "order", 0)
    assert result["cause"].endswith("changes the environment variable TRAM_CURRENCY (at tests/test_z.py:5).")
    assert result["reproduce"] == "pytest tests/test_z.py::test_abroad tests/test_fares.py::test_at_home"
    assert ("+    monkeypatch.setenv('TRAM_CURRENCY', 'USD')" in result["diff"], project.contents()) == (True, before)
    assert project.run("verify", result["job"]).returncode == 0


def test_a_reported_failure_is_mended_under_the_time_zone_that_shows_it(project, tmp_path):
    source = "import time\n\n\ndef hour(stamp):\n    return time.localtime(stamp).tm_hour\n"
    project.code(source, "def test_hour():\n    assert [hour(0), hour(7200), hour(50000)] == [0, 2, 13]\n")
    _, result = project.json("fix", "--from-junit", report(tmp_path, ("test_fares", "test_hour")), TZ="UTC0")
    assert (result["fault"], result["reproduce"]) == ("chance", "TZ=EST5EDT pytest tests/test_fares.py::test_hour")
    assert "+    return time.gmtime(stamp).tm_hour" in result["diff"]
    assert (result["status"], "the tests under other conditions" in result["checks"]) == ("plausible", True)
