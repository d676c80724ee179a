import json
import os
import pty
import subprocess
import sys

import pytest

import pforge
from support import BASE, BROKEN, COMMAND, CONFIG, MENDED, TESTS


def test_the_report_has_the_diff_the_reason_and_the_proof(project):
    before, done = project.contents(), project.run("fix")
    assert (done.returncode, done.stderr, project.contents()) == (1, "", before)
    for words in (
        "1 of 2 tests fails",
        "tram/fares.py:2 in fare()",
        "+    return zones * rate + fee",
        "gave 11 instead of 19",
    ):
        assert words in done.stdout
    assert "all 2 tests pass in a fresh process" in done.stdout
    assert "\x1b" not in done.stdout


def test_json_has_the_documented_fields_and_fd3_the_events(project):
    code, result = project.json("fix", "--apply", PFORGE_FD3="events")
    assert (code, result["status"], result["applied"], project.read()) == (0, "fixed", True, MENDED)
    assert (result["suspects"][0]["path"], result["suspects"][0]["line"]) == ("tram/fares.py", 2)
    assert result["candidates"] > 1
    assert json.loads(project.read(result["proof"]))["tree"].keys() == BASE.keys()  # and not the command's own output
    events = [json.loads(line) for line in project.read("events").splitlines()]
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"], events[-1]["semantic"]) == ("command_start", "command_end", result)
    assert {"agent_registered", "agent_health_update", "proposal_added", "proposal_resolved"} <= {
        event["type"] for event in events
    }
    assert {event["data"]["task"] for event in events if event["type"] == "task_succeeded"} == {
        "pforge.recovery.prepare", "pforge.observer.observe", "pforge.efficiency_analyst.assess", "pforge.planner.plan",
        "pforge.fixer.search", "pforge.spec_oracle.check", "pforge.summarizer.summarize", "pforge.predictor.predict",
        "pforge.spec_oracle.scrutinize",
    }  # fmt: skip


def test_a_red_suite_exits_1_though_nobody_reads_the_patch(project):
    with subprocess.Popen([*COMMAND, "fix", "--diff"], cwd=project.root, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 1


def test_undo_is_not_suggested_with_a_fleet_which_it_does_not_take(project):
    assert "`pforge undo` takes" in project.run("show", project.fix(apply=True).job, "--fleet").stdout


def test_a_terminal_gets_live_progress(project):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "fix"],
        cwd=project.root,
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    ):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert b"running the tests" in shown
    assert b"Not yet proven, at tram/fares.py:2:" in shown
    assert b"+    return zones * rate + fee" in shown


def test_arguments_after_the_dashes_narrow_the_suite_and_the_proof_says_so(project):
    project.write({"tests/test_wish.py": "def test_wish():\n    assert False\n"})
    done = project.run(
        "fix", "--output-format", "json", "--", "test_fares.py", "-k", "with_fee", cwd=project.root / "tests"
    )
    result = json.loads(done.stdout)
    assert (result["status"], result["passed"]) == ("fixed", 1)
    with open(result["proof"]) as proof:
        assert json.load(proof)["pytest_args"] == ["tests/test_fares.py", "-k", "with_fee"]


def test_locate_ranks_lines_and_offers_no_patch(project):
    code, result = project.json("locate")
    assert (code, result["diff"], result["suspects"][0]["line"]) == (1, "", 2)
    assert result["suspects"][0]["witnesses"] == ["run by 1 of 1 failing tests and 1 passing"]


def test_the_demo_mends_its_example(project, tmp_path):
    done = project.run("demo", tmp_path / "demo")
    assert (done.returncode, "+    tax = to_cents(goods * VAT)" in done.stdout) == (0, True)
    assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path / "demo", capture_output=True).returncode == 0
    assert "already in use" in project.run("demo", tmp_path / "demo").stderr


def test_text_from_the_project_stays_text_and_secrets_stay_out(project):
    secret = "ghp_" + "a1" * 18
    tests = f"def test_it():\n    raise ValueError('[red]x[/red] \\x1b[2J {secret}')"
    done = project.code(MENDED, tests).run("fix", "--color", "always")
    assert "[red]x[/red] \\x1b[2J [redacted]" in done.stdout
    assert secret.encode() not in (project.root / ".pforge/journal.sqlite").read_bytes()


def test_a_cache_folder_elsewhere_leaves_nothing_in_the_project(project, tmp_path):
    done = project.run("fix", "--apply", "--cache-dir", tmp_path / "cache")
    assert (done.returncode, f"`pforge undo --cache-dir {tmp_path}/cache`" in done.stdout) == (0, True)
    assert not (project.root / ".pforge").exists()
    assert project.run("undo", PFORGE_CACHE_DIR=str(tmp_path / "cache")).returncode == 0
    assert project.read() == BROKEN


def test_windows_is_refused_before_anything_needs_posix():
    posing = "import sys, typer; sys.modules.update(fcntl=None, resource=None); import pforge.cli; "
    code = posing + "sys.platform = 'win32'; pforge.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "fix"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "WSL" in done.stderr) == (2, 1, True)


def test_the_users_celery_and_django_settings_are_not_picked_up(project):
    variables = {
        "CELERY_BROKER_URL": "nonsense://",
        "CELERY_RESULT_BACKEND": "nonsense://",
        "CELERY_CONFIG_MODULE": "absent",
        "DJANGO_SETTINGS_MODULE": "absent",
    }
    assert project.json("fix", **variables)[1]["status"] == "fixed"


def test_an_agents_budget_ends_the_job(project):
    project.code(BROKEN, "def test_it():\n    assert fare(3, 5, 4) == 'no'").configure("budgets = {planner = 1}")
    result = project.fix()
    assert (result.status, result.stopped, "planner" in result.message) == ("unfixed", "budget", True)


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({}, ["absent"], "absent is not a folder"),
        ({}, ["--python", "absent"], "no Python interpreter at absent"),
        ({}, ["--python", "/bin/false"], "--python"),
        ({}, ["--time-limit", "0"], "--time-limit cannot be 0"),
        ({}, ["--time-limit", "nan"], "--time-limit cannot be nan"),
        ({}, ["--apply", "--diff"], "Choose one"),
        ({}, ["--from-junit", "pyproject.toml"], "pyproject.toml cannot be read"),
        ({}, ["--output-file", "absent/out"], "absent/out cannot be used"),
        ({}, ["--", "--no-such-option"], "--no-such-option"),
        ({}, ["--", "-k", "absent"], "no tests with `-k absent`"),
        ({"tests/test_fares.py": None}, [], "no tests"),
        ({"pyproject.toml": CONFIG + "addopts = ["}, [], "pyproject.toml cannot be read"),
        ({"pyproject.toml": CONFIG + "[tool.pforge]\ntime-limt = 3"}, [], "Did you mean `time-limit`?"),
        ({".pforge/journal.sqlite": TESTS * 9}, [], "If the file is damaged, move it away"),
    ],
)
def test_bad_input_gets_its_cause_and_no_traceback(project, files, arguments, words):
    done = project.write(files).run("fix", *arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert words in done.stdout + done.stderr


def test_an_error_is_json_when_json_was_asked_for(project):
    assert project.json("fix", "absent") == (
        2,
        {"error": "absent is not a folder.", "remedy": "Name the project's folder."},
    )


def test_an_environment_without_pytest_blocks_the_job(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    result = project.fix()
    assert (result.status, result.message) == (
        "blocked",
        f"pytest is not installed in {project.root}/.venv/bin/python.",
    )


def test_the_python_function_raises_for_bad_arguments(project):
    with pytest.raises(pforge.PForgeError, match="Pass a list"):
        pforge.fix(project.root, pytest_args="-k fee")


def test_help_imports_nothing_heavy():
    check = "import sys, pforge.cli; assert not {'celery', 'pydantic', 'rich', 'pytest'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("words", [["tests/test_fares.py::test_without_fee"], ["tests", "-k", "without"]])
def test_tests_are_named_as_for_pytest(project, words):
    code, result = project.json("fix", *words)
    assert (code, result["status"], result["tests"]) == (0, "green", 1)
