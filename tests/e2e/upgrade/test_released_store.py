"""What release 0.1.0 has stored opens whole. `record.py` has made the archive."""

import base64
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from support import BROKEN, MENDED, Project

STATES = {"rejected": "rejected", "applied": "applied", "review": None, "waiting": "pending"}


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("PFORGE_JOBS", "1")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "facts.json").read_text())


def restore(redis, keys):
    write = {
        "string": lambda key, value: redis.set(key, base64.b64decode(value)),
        "list": lambda key, value: redis.rpush(key, *value),
        "hash": lambda key, value: redis.hset(key, mapping=value),
        "zset": redis.zadd,
    }
    for key, (kind, value) in keys.items():
        write[kind](key, value)


def use_everything(project, jobs, group, *broker):
    def answer(*words):
        done = project.run(*words, *broker, "--output-format", "json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    assert "+    return stops[-1]" in answer("show", jobs["waiting"])["diff"]
    assert answer("show", jobs["review"])["decision"] == "accept"
    assert answer("verify", jobs["waiting"])["holds"]
    assert answer("replay", jobs["waiting"])["activations"]["observer"] == 1  # later decisions are made otherwise now
    found = answer("reflect", "search", "test_last", "--group", group)["episodes"]
    assert jobs["waiting"] in [one["task"] for one in found]
    answer("approve", jobs["waiting"])
    assert "stops[-1]" in project.read("tram/stops.py")
    assert (project.run("undo").returncode, "stops[0]" in project.read("tram/stops.py")) == (0, True)
    return {one["job"]: one["patch"] for one in answer("jobs")["jobs"]}


def test_a_projects_store_opens_whole(recorded, tmp_path):
    project, jobs = Project(tmp_path / "local"), recorded["local"]
    listed = use_everything(project, jobs, f"{recorded['folder']}/local")
    assert listed == {jobs[name]: state for name, state in STATES.items()}
    assert project.read() == MENDED
    assert project.run("undo").returncode == 0
    assert project.read() == BROKEN.replace("- fee", "* fee")


def test_a_fleets_store_opens_whole(recorded, fleet, tmp_path):
    project, jobs = Project(tmp_path / "sent"), recorded["sent"]
    shutil.rmtree(project.root / ".pforge")  # so that Redis alone has the jobs
    restore(fleet.hub.redis, recorded["redis"])
    listed = use_everything(project, jobs, f"{recorded['folder']}/sent", "--broker", fleet.url)
    assert (set(listed), listed[jobs["waiting"]]) == (set(jobs.values()), "pending")


def test_any_command_clears_the_ignored_files_that_the_release_has_stored(recorded, tmp_path):
    project = Project(tmp_path / "local")
    Project(project.root / "vendor").commit()
    project.commit()

    def left():
        stored = b"".join(file.read_bytes() for file in project.root.glob(".pforge/**/*") if file.is_file())
        return [secret in stored for secret in (b"plum4817tart", b"fig9034flan")]

    assert left() == [True, True]
    project.run("jobs")
    assert left() == [False, False]
