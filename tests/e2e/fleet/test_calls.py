"""`celery call`, `fix --broker`, and the commands that reach a fleet's jobs."""

import ast
import json
import shutil
import sys
from pathlib import Path
from statistics import mean

import pytest

from fleets import CELERY, free_port, green
from pforge.errors import PForgeError
from pforge.fleet.settings import load_fleet_settings
from pforge.messaging.subscriptions import AGENTS
from pforge.orchestrator.journal import Journal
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

    other = Project(tmp_path / "other").write({"pyproject.toml": ""})
    assert {one["job"]: one["patch"] for one in served.json("jobs", cwd=other.root)["jobs"]}[job] == "elsewhere"
    assert f"is for {project.root}" in served.json("approve", job, cwd=other.root)["error"]
    shown = served.json("show", job[:8], cwd=other.root)
    assert (shown["diff"], (other.root / ".pforge").exists()) == (embedded.diff, False)

    listed = {one["job"]: one for one in served.json("jobs", cwd=mine.root)["jobs"]}[job]
    assert (listed["status"], listed["patch"], listed["fleet"]) == ("fixed", "pending", True)
    assert served.json("verify", job[:8], cwd=mine.root)["holds"]
    assert served.json("replay", job[:8], cwd=mine.root)["same"]
    mine.write({"tram/fares.py": BROKEN + "# since\n"})
    assert (served.pforge("approve", job, cwd=mine.root).returncode, mine.read()) == (2, BROKEN + "# since\n")
    mine.write({"tram/fares.py": BROKEN, "tram/__init__.py": "# since\n"})
    done = served.pforge("approve", job[:8], cwd=mine.root)
    assert (done.returncode, mine.read(), "proven with another tram/__init__.py" in done.stdout) == (0, MENDED, True)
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


@pytest.mark.parametrize(
    ("broker", "words"),
    [
        ("127.0.0.1:{}", "has to look like redis://"),
        ("amqp://me:hunter22@127.0.0.1:{}", "has to look like redis://"),
        ("redis://:hunter22#x@127.0.0.1:{}", "between `redis://:` and `@HOST`, with %23"),
        ("redis://:x/hunter22@127.0.0.1:{}", "with %23, %2F"),
        ("redis://:6379#hunter22@127.0.0.1:{}", "with %23, %2F"),
        ("redis://127.0.0.1:{}?password=hunter22", "which alone takes options"),
        ("redis://127.0.0.1:port{}", "--broker cannot be"),
    ],
)
def test_a_bad_broker_is_named_without_its_password(broker, words):
    with pytest.raises(PForgeError) as raised:
        load_fleet_settings(broker.format(6379))
    assert (words in str(raised.value), "hunter22" in str(raised.value)) == (True, False)


def test_a_broker_that_is_down_is_named_without_its_password(project):
    done = project.run("fix", "--broker", f"redis://:hunter22@127.0.0.1:{free_port()}")
    assert (done.returncode, "No Redis answers at" in done.stderr, "hunter22" in done.stderr) == (2, True, False)


def test_own_jobs_are_listed_while_the_fleet_is_down(fleet, project):
    job = green(project).fix().job
    assert "names a database" in fleet.json("jobs", "--broker", f"{fleet.url[:-1]}99", cwd=project.root)["remedy"]
    fleet.kill(fleet.redis)
    listed = fleet.json("jobs", cwd=project.root)
    assert ([one["job"] for one in listed["jobs"]], "No Redis answers" in listed["note"]) == ([job], True)
    assert fleet.pforge("jobs", "--fleet", cwd=project.root).returncode == 2


def test_jobs_wait_with_their_clocks_stopped_while_workers_come_one_by_one(fleet, project):
    """The first call is cancelled before any worker has seen it. Plain Celery starts the fixer."""
    unwanted = fleet.call(project.root)
    assert [one["status"] for one in fleet.json("jobs", cwd=project.root)["jobs"]] == ["queued"]
    assert fleet.pforge("cancel", unwanted[:8], cwd=project.root).returncode == 0
    job = fleet.call(project.root, time_limit=300)
    fleet.worker("recovery", "efficiency_analyst", "predictor", "planner", processes=1)
    waiting = wait_for(lambda: (state := fleet.state(job)).environment and state)

    fleet.spawn([*CELERY, "worker", "-Q", "observer,fixer", "-c1", "-n", "plain@here"])
    state = wait_for(lambda: (state := fleet.state(job)).round.tick and state)
    events = (event for event in fleet.events() if event.data.get("job") == job)
    started = next(event for event in events if event.type == "task_started" and event.source == "observer")
    answered = next(sent for sent in state.sent.values() if sent.sender == "observer").at
    spent = (
        next(entry for entry in Journal(fleet.hub.store).entries(job) if entry.agent == "observer").clock - waiting.now
    )
    assert spent <= answered - started.timestamp + 0.01 < answered - waiting.opened_at - waiting.now

    wait_for(lambda: fleet.hub.queues.backlog()["spec_oracle"], 300)
    status = fleet.json("status")
    (running,) = (one for one in status["jobs"] if one["job"] == job)
    assert (running["awaits"], running["efficiency"] < 0) == (["spec_oracle"], True)
    assert status["efficiency"] == pytest.approx(mean(one["efficiency"] for one in status["jobs"]), abs=0.001)
    assert status["unserved"] == list(AGENTS[AGENTS.index("spec_oracle") :])
    assert {queue["agent"]: queue["backlog"] for queue in status["queues"]}["spec_oracle"] == 1
    said = fleet.pforge("status").stdout
    assert (f"Start `pforge worker {' '.join(status['unserved'])}`" in said, "E is efficiency" in said) == (True, True)
    fleet.worker("spec_oracle", "summarizer", processes=1)
    assert "+ fee" in fleet.result(job)["diff"]
    assert (fleet.result(unwanted)["stopped"], fleet.state(unwanted).activations["observer"]) == ("cancelled", 0)
    searched = {event.data["worker"] for event in fleet.events() if event.source == "fixer"}
    assert [name.partition("/")[0] for name in searched] == ["plain@here"]


@pytest.mark.parametrize(
    ("agent", "variables", "words"),
    [
        ("mender", {}, "`mender` is not an agent"),
        ("fixer", {"PFORGE_TIME_LIMIT": "soon"}, "PFORGE_TIME_LIMIT cannot be"),
        ("fixer", {"PFORGE_WEBHOOK_URL": "http://127.0.0.1/"}, "needs a PFORGE_WEBHOOK_SECRET"),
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
