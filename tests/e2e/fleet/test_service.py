"""Beat, the scheduler, the event stream, and compose.yaml."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest
import redis
import yaml

from faults import slipped
from fleets import CELERY, Fleet, fetch, free_port, green, logged
from pforge.api.status import status_of
from pforge.fleet import job_queue, stream
from pforge.fleet.queues import UNACKED
from pforge.messaging.subscriptions import AGENTS
from pforge.reflector.events import RuntimeEvent
from pforge.runtime.registry import AGENT_CLASSES
from support import BROKEN, COMMAND, MENDED, Project, gated, wait_for

CHECKOUT = Path(__file__).parents[3]
PASSWORD = 'the-user"s-own'
DEFAULT_SERVICES = {"redis", "agents", "fixer", "beat", "flower"}


def test_beat_sees_a_new_failure_and_leaves_one_proposal(fleet, project):
    def watched():
        return status_of(fleet.hub).model_dump()["watched"]

    project.write({"tram/fares.py": MENDED})
    fleet.worker(processes=1)
    for _ in range(2):  # a second beat must do no harm
        fleet.spawn([*CELERY, "beat"], PFORGE_WATCH=f"{project.root},/elsewhere", PFORGE_WATCH_SECONDS="0.5")
    seen = wait_for(lambda: (now := watched()) and now[0]["failing"] == 0 and now[1]["problem"] and now)
    assert ("outside the allowed roots" in seen[1]["problem"], fleet.hub.store.jobs()) == (True, [])
    project.write({"tram/fares.py": BROKEN})
    job = wait_for(lambda: watched()[0]["job"])
    assert fleet.result(job)["status"] == "fixed"
    assert (
        [one["job"] for one in fleet.json("proposals", cwd=project.root)["proposals"]]
        == fleet.hub.store.jobs()
        == [job]
    )
    fleet.pforge("approve", job, cwd=project.root)
    wait_for(lambda: watched()[0]["failing"] == 0)
    assert not list(fleet.home.glob("celerybeat*"))


def test_a_pool_shrinks_and_grows_and_a_stopping_worker_hands_back_its_task(fleet, project, tmp_path):
    worker, gate = fleet.worker(processes=2, PFORGE_IDLE_SECONDS="2"), gated(green(project))
    wait_for(lambda: len(psutil.Process(worker.pid).children()) == 1)
    blocked, quick = fleet.call(project.root), fleet.call(green(slipped(tmp_path, 0)).root)
    assert (fleet.result(quick)["status"], fleet.report_of(worker).processes) == ("green", 2)
    wait_for(lambda: fleet.hub.redis.keys("pforge:lease:*observer*"))
    worker.terminate()
    assert (worker.wait(60), [blocked in line for line in logged(worker, "task_handed_back")]) == (0, [True])
    assert (fleet.hub.queues.backlog()["observer"], fleet.hub.redis.keys("pforge:lease:*")) == (1, [])
    gate.touch()
    fleet.worker(processes=1)
    assert (fleet.result(blocked)["status"], fleet.incidents(), fleet.state(blocked).entropy) == ("green", "", 0)


def test_a_project_with_one_job_does_not_wait_behind_anothers_many(fleet, tmp_path):
    greedy, modest = slipped(tmp_path, 0), slipped(tmp_path, 1)
    # All four places are taken. A job gives up its place with age, so these begin in the future.
    ticket = json.dumps([str(greedy.root), time.time() + 3600])
    fleet.hub.redis.hset(job_queue.RUNNING, mapping=dict.fromkeys("abcd", ticket))
    fleet.worker("recovery", "summarizer", processes=1)
    jobs = [*(fleet.call(greedy.root) for _ in range(3)), fleet.call(modest.root)]
    wait_for(lambda: len(fleet.hub.job_queue.waiting()) == len(jobs))
    fleet.hub.job_queue.leave("a")
    fleet.pforge("cancel", jobs[0])  # the end of any job has the free places given out
    assert wait_for(lambda: [one.job for one in fleet.hub.job_queue.running() if one.job in jobs])[0] == jobs[-1]


def test_tests_that_share_something_take_turns_across_workers(fleet, project, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    alone = f"""
        import os, time

        def test_alone():
            os.mkdir("{shared}/mine")
            while not os.path.exists("{shared}/open"):
                time.sleep(0.05)
            os.rmdir("{shared}/mine")
    """
    project.write({"tram/fares.py": MENDED, "tests/test_alone.py": alone})
    project.configure(f'writable = ["{shared}"]\ntest-timeout = 600')
    fleet.worker()
    first, redis = fleet.call(project.root), fleet.hub.redis
    wait_for((shared / "mine").exists)
    (lock,) = redis.keys("pforge:lease:turn:*")
    holder = redis.get(lock).decode()
    with redis.monitor() as monitor:  # until the second job has asked for the lock that the first holds
        second = fleet.call(project.root)
        for command in (seen["command"] for seen in monitor.listen()):
            assert not fleet.stored_result(second)
            if command.startswith("EVALSHA") and lock.decode() in command and holder not in command:
                break
    (shared / "open").touch()
    results = map(fleet.result, [first, second])
    assert [(result["status"], result["flaky"]) for result in results] == [("green", [])] * 2


def test_followers_see_every_event_in_order_though_one_stops_and_redis_restarts(fleet, project):
    def seen(follower):
        return [json.loads(line) for line in follower.said().split("\n")[:-1] if "waiting for Redis" not in line]

    command = [*COMMAND, "status", "--after", "0", "--output-format", "json"]
    steady, slow, worker = fleet.spawn(command), fleet.spawn(command), fleet.worker(processes=1)
    wait_for(lambda: seen(steady) and seen(slow))
    slow.send_signal(signal.SIGSTOP)
    fleet.kill(fleet.redis)
    wait_for(lambda: "waiting for Redis" in steady.said())
    fleet.start_redis()
    assert fleet.fix(green(project).root)["status"] == "green"
    wait_for(lambda: not fleet.hub.redis.exists(UNACKED))  # a task that was in hand at the kill has to come round again
    worker.terminate()
    assert (worker.wait(60), fleet.hub.roster.living_and_dead()) == (0, ([], []))
    slow.send_signal(signal.SIGCONT)
    wait_for(lambda: len(seen(slow)) == len(seen(steady)) == fleet.hub.stream.latest())
    events = seen(slow)
    assert (events, [event["sequence"] for event in events]) == (seen(steady), list(range(1, len(events) + 1)))
    life = [event["type"] for event in events if event["source"] == "observer" and event["type"] != "progress"]
    assert life == [
        "agent_registered",
        "task_started",
        "message",
        "task_succeeded",
        "agent_health_update",
        "agent_unregistered",
    ]
    lasting = {key.split(b":")[1] for key in fleet.hub.redis.scan_iter("pforge:*") if fleet.hub.redis.ttl(key) == -1}
    assert lasting == {b"shelf"}


def test_an_event_that_is_sent_again_after_a_lost_answer_is_kept_once(fleet, monkeypatch):
    send = fleet.hub.redis.evalsha
    monkeypatch.setattr(fleet.hub.redis, "evalsha", lambda *arguments: [send(*arguments), send(*arguments)])
    for _ in range(2):
        fleet.hub.stream.append(RuntimeEvent(type="progress", source="observer"))
    assert [event.sequence for event in fleet.events()] == [1, 2]


def test_a_follower_is_told_of_events_that_are_no_longer_kept(fleet):
    for _ in range(3):
        fleet.hub.stream.append(RuntimeEvent(type="progress", source="observer"))
    fleet.hub.redis.xtrim(stream.EVENTS, 1, approximate=False)
    assert [(event.type, event.sequence) for event in fleet.hub.stream.read(0, 0)] == [("error", 2), ("progress", 3)]
    assert [(event.type, event.sequence) for event in fleet.hub.stream.read(9, 0)] == [("error", 0)]


@pytest.mark.parametrize("level", ["bubblewrap"], indirect=True)  # which mounts the copy over the engine's own code
def test_self_repair_mends_pforges_own_code_on_request(fleet, tmp_path, level):
    copy = tmp_path / "own"
    shutil.copytree(CHECKOUT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    file = copy / "pforge/reflector/layout.py"
    file.write_text(file.read_text().replace("if count != 1", "if count == 1"))
    check = """
        from pforge.reflector.layout import plural

        def test_plural():
            assert [plural(count, "job") for count in range(3)] == ["0 jobs", "1 job", "2 jobs"]
    """
    Project(copy).write({"tests/conftest.py": None, "tests/test_own.py": check})
    fleet.worker(cwd=copy, PFORGE_ALLOWED_ROOTS="/nowhere", PFORGE_SANDBOX=level)
    result = fleet.fix(None, task="pforge.self_repair.mend", pytest_args=["tests/test_own.py"])
    assert (result["project"], "count != 1" in result["diff"]) == (str(copy), True)


@pytest.fixture
def services():
    """As Compose reads the file, with no variable set but the password."""
    text = re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", json.dumps(yaml.safe_load((CHECKOUT / "compose.yaml").read_text())))
    text = re.sub(r"\$\{PFORGE_REDIS_PASSWORD:\?[^}]*\}", lambda _: json.dumps(PASSWORD)[1:-1], text)
    return json.loads(text.replace("$$", "$"))["services"]


def test_compose_serves_every_agent_both_ways_and_gives_keys_only_to_those_that_call_a_model(services):
    served = {"agents": set(AGENTS) - {"fixer"}} | {agent: {agent} for agent in AGENTS}
    for name, agents in served.items():
        words, given = shlex.split(services[name]["command"]), services[name]["environment"]
        assert (words[:2], set(words[2:-4]), words[-2:]) == (["pforge", "worker"], agents, ["--name", f"{name}@%h"])
        assert (words[-4], int(words[-3]) > 0) == ("--concurrency", True)
        assert json.dumps(services[name]["healthcheck"]).replace(name, "fixer") == json.dumps(
            services["fixer"]["healthcheck"]
        )
        calls_model = any("llm.call" in AGENT_CLASSES[agent].capabilities for agent in agents)
        assert ("PFORGE_MODEL" in given, "OPENAI_API_KEY" in given) == (True, calls_model)


def test_compose_accepts_the_file_and_reads_it_as_these_tests_do(services, monkeypatch):
    for name in re.findall(r"\$\{(\w+)", (CHECKOUT / "compose.yaml").read_text()):
        monkeypatch.delenv(name, raising=False)
    ways = (way for way in (["docker", "compose"], ["docker-compose"]) if shutil.which(way[0]))
    way = next((way for way in ways if not subprocess.run([*way, "version"], capture_output=True).returncode), None)
    if not way:
        pytest.skip("Docker Compose is not installed")
    command = [*way, "--env-file", os.devnull, "config", "--format=json"]
    refused = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert (refused.returncode != 0, "PFORGE_REDIS_PASSWORD" in refused.stderr) == (True, True)
    monkeypatch.setenv("PFORGE_REDIS_PASSWORD", PASSWORD)
    assert json.loads(subprocess.check_output(command, cwd=CHECKOUT))["services"].keys() == DEFAULT_SERVICES
    monkeypatch.setenv("COMPOSE_PROFILES", "each-agent")
    read = json.loads(subprocess.check_output(command, cwd=CHECKOUT))["services"]
    assert read.keys() == services.keys() == {*AGENTS, *DEFAULT_SERVICES}
    assert not {"container_name", "ports"} & read["fixer"].keys()  # either would forbid --scale
    for name, service in read.items():
        assert (service["restart"], service["user"] in ("redis", "pforge")) == ("unless-stopped", True)
        assert service["environment"] == services[name]["environment"]
        assert PASSWORD not in " ".join([*service["command"], *service["healthcheck"]["test"]])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(volume["read_only"] for volume in service["volumes"] if volume["type"] == "bind")


def test_the_commands_of_the_compose_file_make_a_healthy_fleet(redis_server, services, project, tmp_path):
    """Only what a container would give them differs: the host names, the ports and the folders."""
    fleet, port = Fleet(tmp_path, password=PASSWORD), free_port()
    places = {
        "@redis:": "@127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        "/projects": str(tmp_path),
        "appendonly yes": "appendonly yes\\nbind 127.0.0.1",
        "6379": str(fleet.port),
        "5555": str(port),
    }
    text = re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], json.dumps(services))
    services = json.loads(text)
    fleet.variables.update(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", no_proxy="*")

    def is_healthy(service):
        kind, *command = service["healthcheck"]["test"]
        variables = {**fleet.variables, **service["environment"]}
        return not subprocess.run(command, shell=kind == "CMD-SHELL", env=variables, capture_output=True).returncode

    try:
        assert not is_healthy(services["redis"])
        fleet.spawn(services["redis"]["command"], **services["redis"]["environment"])
        wait_for(lambda: is_healthy(services["redis"]))
        assert fleet.hub.redis.config_get("appendonly") == {"appendonly": "yes"}
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", fleet.port, retry=None).ping()
        assert not is_healthy(services["beat"])
        for name in DEFAULT_SERVICES - {"redis"}:
            fleet.spawn(shlex.split(services[name]["command"]), **services[name]["environment"])
        assert fleet.fix(green(project).root)["status"] == "green"
        for name in ("redis", "fixer", "beat", "flower"):
            wait_for(lambda name=name: is_healthy(services[name]))
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(f"http://127.0.0.1:{port}/tasks")
        assert "Flower" in fetch(f"http://127.0.0.1:{port}/tasks", login := fleet.password(f"flower-{port}"))
        assert not any(secret in one.said() for secret in (login, PASSWORD) for one in fleet.processes)
    finally:
        fleet.__exit__()
