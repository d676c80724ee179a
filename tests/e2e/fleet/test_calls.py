"""`celery call`, `fix --broker`, and the commands that reach a fleet's jobs."""

import ast
import json
import shutil
import sys
from pathlib import Path

import pytest

from fleets import CELERY, free_port
from pforge.messaging.subscriptions import AGENTS
from support import BROKEN, MENDED, Project, gated, wait_for


def test_a_call_gives_the_embedded_patch_and_is_one_command_from_the_tree(served, project, tmp_path):
    """The `celery` script puts the current folder first on the path."""
    elsewhere = Project(tmp_path / "mine").write(dict.fromkeys(["tasks.py", "workers.py", "beat_schedule.py"], "1 / 0"))
    celery = {"command": [Path(sys.executable).with_name("celery"), "-A", "pforge"], "cwd": elsewhere.root}
    before = project.contents()
    job = served.celery(
        "call", "pforge.fix", "--kwargs", json.dumps({"project": str(project.root)}), **celery
    ).stdout.strip()
    result = ast.literal_eval(served.celery("result", job, **celery).stdout)
    assert (project.contents(), (project.root / ".pforge").exists()) == (before, False)
    mine = Project(shutil.copytree(project.root, tmp_path / "clone"))
    embedded = project.fix()
    assert (result["job"], result["status"], result["diff"]) == (job, "fixed", embedded.diff)
    assert (result.keys(), result["candidates"]) == (embedded.model_dump().keys(), embedded.candidates)

    listed = {one["job"]: one for one in served.json("jobs", cwd=mine.root)["jobs"]}[job]
    assert (listed["status"], listed["patch"], listed["fleet"]) == ("fixed", "pending", True)
    assert served.json("show", job[:8], cwd=mine.root)["diff"] == embedded.diff
    assert served.json("verify", job[:8], cwd=mine.root)["holds"]
    assert served.json("replay", job[:8], cwd=mine.root)["same"]
    assert served.pforge("approve", job[:8], cwd=mine.root).returncode == 0
    assert mine.read() == MENDED
    assert (mine.run("undo").returncode, mine.read()) == (0, BROKEN)  # without the fleet
    assert mine.json("replay", job)[1]["same"]


def test_fix_on_a_broker_shows_progress_and_writes_the_patch_here(served, project, tmp_path):
    code, result = project.json("fix", "--broker", served.url, "--apply", PFORGE_FD3=str(tmp_path / "events"))
    assert (code, result["applied"], project.read()) == (0, True, MENDED)
    assert Path(result["proof"]).parent == project.root / ".pforge" / "proofs"
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    topics = [event["data"]["topic"] for event in events if event["type"] == "message"]
    assert (topics[:4], topics[-1]) == (["JOB.OPENED", "ENV.READY", "OBS.TICK", "EFF.UPDATED"], "JOB.CLOSED")
    assert {"observer", "fixer", "spec_oracle"} <= {
        event["source"] for event in events if event["type"] == "task_started"
    }


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"project": None}, "needs `project`"),
        ({"projet": "x"}, "no argument `projet`"),
        ({"self": 1}, "'self'"),
        ({"task": "pforge.recovery.open"}, "cannot take these arguments"),
        ({"time_limit": "soon"}, "`time_limit` cannot be 'soon'"),
        ({"time_limit": -1}, "greater than 0"),
        ({"pytest_args": "-k fee"}, "valid list"),
        ({"ref": "--upload-pack=x"}, "`ref` cannot be"),
        ({"ref": "main"}, "is not in a git repository"),
    ],
)
def test_bad_arguments_give_a_failed_result_that_names_the_cause(served, project, keywords, words):
    given = {name: value for name, value in {"project": str(project.root), **keywords}.items() if value is not None}
    job = served.app.send_task(given.pop("task", "pforge.fix"), kwargs=given, ignore_result=True).id
    assert words in served.result(job)


def test_celery_result_and_show_explain_a_failed_call_without_a_traceback(served, project):
    job = served.call(project.root / "absent")
    for done in (served.celery("result", job), served.pforge("show", job, cwd=project.root)):
        assert done.returncode
        assert "absent is not a folder on the worker" in done.stderr
        assert "Traceback" not in done.stderr


def test_the_arguments_of_a_call_reach_the_job(served, project):
    assert served.fix(project.root, pytest_args=["-k", "without"], time_limit=60)["status"] == "green"


def test_cancel_stops_a_running_job_and_frees_its_worker(served, project):
    gated(project)
    job = served.call(project.root)
    wait_for(lambda: served.state(job).environment)
    assert served.json("cancel", job[:8], cwd=project.root) == {"job": job, "state": "cancelled"}
    assert served.result(job)["stopped"] == "cancelled"
    wait_for(lambda: served.state(job).activations["observer"])
    assert served.json("cancel", job, cwd=project.root)["state"] == "finished"
    assert served.json("replay", job, cwd=project.root)["same"]


def test_a_call_is_listed_and_can_be_cancelled_before_any_worker_has_seen_it(fleet, project):
    job = fleet.call(project.root)
    assert [one["status"] for one in fleet.json("jobs", cwd=project.root)["jobs"]] == ["queued"]
    assert fleet.pforge("cancel", job[:8], cwd=project.root).returncode == 0
    fleet.worker(processes=1)
    assert (fleet.result(job)["stopped"], fleet.state(job).activations["observer"]) == ("cancelled", 0)


def test_time_in_a_queue_is_not_the_jobs(fleet, project):
    fleet.worker("recovery", processes=1)
    job = fleet.call(project.root, time_limit=60)
    wait_for(lambda: fleet.state(job).environment)
    prepared, moment = fleet.state(job).now, fleet.state(job).opened_at
    fleet.worker("observer", processes=1)
    state = wait_for(lambda: (state := fleet.state(job)).round.tick and state)
    started = next(event for event in fleet.events() if event.type == "task_started" and event.source == "observer")
    answered = list(state.sent.values())[-1].at
    assert state.now - prepared <= answered - started.timestamp + 0.01 < answered - moment - prepared


@pytest.mark.parametrize(
    ("broker", "words"),
    [
        ("redis://:hunter22@127.0.0.1:{}", "No Redis answers at 127.0.0.1"),
        ("127.0.0.1:{}", "has to look like redis://"),
        ("amqp://me:hunter22@127.0.0.1:{}", "has to look like redis://"),
        ("redis://:hunter22#x@127.0.0.1:{}", "between `redis://:` and `@HOST`, with %23"),
        ("redis://:x/hunter22@127.0.0.1:{}", "with %23, %2F"),
        ("redis://:6379#hunter22@127.0.0.1:{}", "with %23, %2F"),
        ("redis://127.0.0.1:{}?password=hunter22", "which alone takes options"),
        ("redis://127.0.0.1:port{}", "--broker cannot be"),
    ],
)
def test_a_bad_broker_is_named_without_its_password(project, broker, words):
    done = project.run("fix", "--broker", broker.format(free_port()))
    assert (done.returncode, words in done.stderr, "hunter22" in done.stderr) == (2, True, False)


def test_a_patch_from_another_tree_is_not_written_over_other_code(served, project):
    job = served.fix(project.root)["job"]
    project.write({"tram/fares.py": BROKEN + "# since\n"})
    done = served.pforge("approve", job, cwd=project.root)
    assert (done.returncode, project.read()) == (2, BROKEN + "# since\n")
    project.write({"tram/fares.py": BROKEN, "tram/__init__.py": "# since\n"})
    assert "proven with another tram/__init__.py" in served.pforge("approve", job, cwd=project.root).stdout


def test_another_projects_patch_is_named_as_that_and_leaves_nothing_here(served, project, tmp_path):
    job, other = served.fix(project.root)["job"], Project(tmp_path / "other").write({"pyproject.toml": ""})
    assert {one["job"]: one["patch"] for one in served.json("jobs", cwd=other.root)["jobs"]}[job] == "elsewhere"
    assert f"is for {project.root}" in served.json("approve", job, cwd=other.root)["error"]
    assert (served.json("show", job, cwd=other.root)["status"], (other.root / ".pforge").exists()) == ("fixed", False)


def test_own_jobs_are_listed_while_the_fleet_is_down(fleet, project):
    job = project.fix().job
    assert "names a database" in fleet.json("jobs", "--broker", f"{fleet.url[:-1]}99", cwd=project.root)["remedy"]
    fleet.kill(fleet.redis)
    listed = fleet.json("jobs", cwd=project.root)
    assert ([one["job"] for one in listed["jobs"]], "No Redis answers" in listed["note"]) == ([job], True)
    assert fleet.pforge("jobs", "--fleet", cwd=project.root).returncode == 2


def test_every_agent_can_have_a_worker_of_its_own_started_by_plain_celery(fleet, project):
    fixer = fleet.spawn([*CELERY, "worker", "-Q", "fixer", "-c1", "-n", "plain@here"])
    fixer.name = "plain@here"
    fleet.worker("recovery", "observer", "efficiency_analyst", "predictor", "planner", processes=1)
    fleet.joined(fixer)
    job = fleet.call(project.root)
    status = wait_for(
        lambda: (now := fleet.json("status"))["jobs"] and now["jobs"][0]["awaits"] == ["spec_oracle"] and now
    )
    assert status["unserved"] == list(AGENTS[AGENTS.index("spec_oracle") :])
    assert {queue["agent"]: queue["backlog"] for queue in status["queues"]}["spec_oracle"] == 1
    assert status["efficiency"] == status["jobs"][0]["efficiency"] < 0
    assert f"Start `pforge worker {' '.join(status['unserved'])}`" in fleet.pforge("status").stdout
    fleet.worker("spec_oracle", "summarizer", processes=1)
    assert "+ fee" in fleet.result(job)["diff"]
    searched = {event.data["worker"] for event in fleet.events() if event.source == "fixer"}
    assert [name.partition("/")[0] for name in searched] == ["plain@here"]


@pytest.mark.parametrize(
    ("agent", "variables", "words"),
    [
        ("mender", {}, "`mender` is not an agent"),
        ("fixer", {"PFORGE_TIME_LIMIT": "soon"}, "PFORGE_TIME_LIMIT cannot be"),
        ("fixer", {"PFORGE_IDLE_SECONDS": "-1"}, "PFORGE_IDLE_SECONDS cannot be"),
        ("fixer", {"PFORGE_WORKER_CACHE": "/dev/null/cache"}, "cannot keep its files"),
    ],
)
def test_a_worker_that_could_do_no_job_does_not_start(project, agent, variables, words):
    done = project.run("worker", agent, "--broker", f"redis://127.0.0.1:{free_port()}", **variables)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_a_patch_that_makes_an_import_cycle_is_blamed_rolled_back_and_not_tried_again(served, project):
    price = "def price(zones, rate):\n    return zones * rate\n"
    homes = {"tram/a_tariff.py": f"import tram.fares\n{price}", "tram/prices.py": price}
    project.write({"tram/fares.py": "def fare(zones, rate, fee):\n    return price(zones, rate) + fee\n", **homes})
    result = served.fix(project.root)
    assert (result["stopped"], "+from tram.prices import price" in result["diff"]) == ("proven", True)
    said = [envelope.payload for envelope in served.state(result["job"]).sent.values()]
    refuted = next(one for one in said if one.topic == "SPEC.CHECKED")
    assert [one.constraint for one in refuted.verdict.violations] == ["import-cycle"]
    blame, step_back = (
        next(one for one in said if one.topic == topic) for topic in ("CONFLICT.FOUND", "BACKTRACK.COMPLETED")
    )
    assert blame.blamed == [edit.op_id for edit in step_back.retracted] == [refuted.patch.op_id]
    assert [one.patch.op_id for one in said if one.topic == "SPEC.REQUESTED"].count(refuted.patch.op_id) == 1
