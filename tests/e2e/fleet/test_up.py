"""`pforge up`, and the passwords of its Redis and its Flower."""

import json
import signal
import threading
import urllib.error
from types import SimpleNamespace

import psutil
import pytest
import redis

from fleets import Fleet, Receiver, fetch, free_port, green, samples
from pforge.errors import PForgeError
from pforge.fleet.connection import FleetConnection
from pforge.fleet.login import OwnLogin, login_for
from pforge.fleet.settings import FleetSettings
from pforge.messaging.subscriptions import agents_for
from pforge.passwords import password_folder
from pforge.workers.flower import secure
from support import BROKEN, wait_for


@pytest.fixture
def idle(redis_server, tmp_path, monkeypatch):
    """A fleet of which nothing runs yet. This process is its owner."""
    fleet = Fleet(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", fleet.variables["XDG_STATE_HOME"])
    yield fleet
    fleet.__exit__()


@pytest.fixture
def receiver():
    """It does not answer the first notice while the test runs."""
    with Receiver(held := threading.Event()) as started:
        yield started
        held.set()


def test_up_starts_all_behind_passwords_shows_a_job_revives_and_stops(idle, project, receiver, tmp_path):
    def flower(path):
        return fetch(f"http://127.0.0.1:{fleet.flower_port}/{path}", login)

    for name in ("flowerconfig.py", "platformdirs.py"):
        (tmp_path / name).write_text("raise SystemExit('a file of the project was run')")
    fleet, login = idle, None
    up = fleet.up(
        cwd=tmp_path,
        FLOWER_UNAUTHENTICATED_API="true",
        PFORGE_WATCH="gone",
        PFORGE_LOG_FORMAT="json",
        **receiver.variables,
    )
    refused = fleet.call("/private")
    assert fleet.hub.watched() == [str(tmp_path / "gone")]  # so beat has reported
    family = psutil.Process(up.pid).children(recursive=True)
    listening = {one.laddr for process in family for one in process.net_connections() if one.status == "LISTEN"}
    assert listening == {("127.0.0.1", fleet.port), ("127.0.0.1", fleet.flower_port)}
    assert f"port {fleet.port} cannot be had" in fleet.pforge("up").stderr

    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", fleet.port, retry=None).ping()
    with pytest.raises(urllib.error.HTTPError, match="401"):
        flower("api/tasks")
    password, login = fleet.password(f"redis-{fleet.port}"), fleet.password(f"flower-{fleet.flower_port}")
    assert not any(path.stat().st_mode & 0o077 for path in [password_folder(), *password_folder().iterdir()])

    assert wait_for(lambda: receiver.notices)[0]["status"] == "failed"
    project.write({"tram/fares.py": BROKEN + "# <b>markup</b>\n"})
    job = fleet.celery("call", "pforge.fix", "--kwargs", json.dumps({"project": str(project.root)})).stdout.strip()
    assert "'status': 'fixed'" in fleet.celery("result", job).stdout
    shown = wait_for(lambda: (now := json.loads(flower("api/tasks")))[job]["state"] == "SUCCESS" and now)
    assert (shown[refused]["name"], shown[job]["result"][:22]) == ("pforge.fix", "fixed: tram/fares.py:2")
    page = flower(f"task/{job}")
    assert all(words in page for words in ("Cause", "Trust", "+    return zones * rate + fee", "&lt;b&gt;markup"))
    told = wait_for(lambda: next((notice for notice in receiver.notices if notice["job"] == job), None))
    assert (told["diff"], told["text"]) == (fleet.result(job)["diff"], shown[job]["result"])
    counts = samples(metrics := fetch(f"http://127.0.0.1:{fleet.flower_port}/metrics"))
    assert [counts["pforge_jobs_ended_total", status] for status in ("fixed", "failed", "green")] == [1, 1, 0]
    assert counts["pforge_time_to_patch_seconds_count",] == 1
    assert not any(word in metrics for word in ("private", "tram", job, receiver.url))
    log = (fleet.home / f"cache/up-{fleet.port}/worker.log").read_text()
    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    life = [(entry["event"], entry["job"]) for entry in entries if entry["event"].startswith(("job_", "call_"))]
    assert life == [("call_failed", refused), ("job_started", job), ("job_ended", job)]
    own = [task for task in shown.values() if f"job={job[:8]}" in str(task["args"])]
    assert {task["routing_key"] for task in own} == set(agents_for("fix")) - {"conflict_detector", "backtracker"}
    assert "OBS.TICK" in next(task["result"] for task in own if task["name"] == "pforge.observer.observe")
    workers = wait_for(lambda: '"conf"' in (now := flower("api/workers?refresh=1")) and '"stats"' in now and now)
    assert json.loads(flower("api/queues/length"))["active_queues"]

    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.parent != password_folder()]
    lines = [" ".join(one.cmdline()) for one in family if one.is_running()]
    seen = "".join([workers, *lines, *(path.read_text(errors="replace") for path in files)])
    assert not any(secret in seen for secret in (password, login.partition(":")[2], *receiver.variables.values()))

    psutil.Process(fleet.hub.redis.info("server")["process_id"]).kill()
    wait_for(lambda: "Restarted" in up.said())
    assert fleet.hub.redis.ping()
    assert fleet.pforge("fix", "--fleet", cwd=green(project).root).returncode == 0
    family = psutil.Process(up.pid).children(recursive=True)
    up.send_signal(signal.SIGINT)
    assert up.wait(60) == 130
    assert not psutil.wait_procs(family, 10)[1]


def test_the_password_goes_to_no_other_redis_on_that_port(idle):
    def logins():
        with redis.Redis("127.0.0.1", idle.port, protocol=2) as client:
            return {"cmdstat_auth", "cmdstat_hello"} & client.info("commandstats").keys()

    login = login_for(idle.url)
    idle.start_redis()
    idle.hub.redis.config_set("requirepass", login.password())
    login.note_server(idle.redis.pid)
    assert FleetConnection(idle.hub.settings, None, outage=0).redis.ping()
    idle.kill(idle.redis)
    idle.spawn(idle.redis.args)
    assert wait_for(lambda: not idle.pforge("status").stderr)  # a new command takes it for a Redis without a password
    with pytest.raises(redis.ConnectionError, match="Another server has taken the port"):
        FleetConnection(idle.hub.settings, None, outage=0).redis.ping()
    assert not logins()


@pytest.mark.parametrize("url", ["redis://h.invalid", "redis://:own@127.0.0.1", "rediss://127.0.0.1", "redis://[::1]"])
def test_other_urls_get_no_login(url):
    assert login_for(FleetSettings(broker_url=url).broker_url) is None


def test_localhost_means_the_address_that_up_listens_on():
    assert FleetSettings(broker_url="redis://localhost/2").broker_url == "redis://127.0.0.1:6379/2"


def test_the_password_is_kept_unless_others_could_read_it(idle):
    login = OwnLogin(idle.port)
    file, first = password_folder() / login.file, login.password()
    file.write_bytes(f"\ufeff{first}\r\n".encode())
    assert login.password() == first
    file.chmod(0o644)
    assert (login.password() != first, file.stat().st_mode & 0o777) == (True, 0o600)


def test_a_password_that_cannot_be_kept_is_a_clear_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with pytest.raises(PForgeError, match="A password cannot be kept in"):
        OwnLogin(1).password()


@pytest.mark.parametrize(("address", "given"), [("", None), ("::1", None), ("0.0.0.0", [""]), ("host", ["me:mine"])])
def test_flower_always_has_a_login_and_logs_none(idle, caplog, address, given):
    def started():
        secure(options := SimpleNamespace(address=address, port=port, basic_auth=given, auth="", tasks_columns=""))
        assert options.address == (address or "127.0.0.1")
        return options.basic_auth

    port = free_port()
    (first,), (second,) = started(), started()
    if given == ["me:mine"]:
        assert first == second == "me:mine"
    else:
        assert first != second == idle.password(f"flower-{port}")
    assert second not in caplog.text
