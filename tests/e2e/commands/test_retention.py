"""The cache folder stays small, and keeps what the user may come back for."""

import os
import subprocess
import sys

import pytest

from pforge.api import retention
from pforge.api.project import Project
from pforge.storage.local import LocalStore
from support import BROKEN, COMMAND, MENDED, gated, wait_for

DATA = 5 << 20
LOGIN = "LOGIN = 'fig9034flan'\n"


@pytest.fixture(autouse=True)
def one_engine(plain_environment, monkeypatch):
    monkeypatch.setenv("PFORGE_JOBS", "1")


def size_of(project):
    return sum(file.stat().st_size for file in (project.root / ".pforge").rglob("*"))


def clear_out(project):
    with Project(project.root, {}) as opened:
        retention.clear_out(opened.root, opened.store, opened.ledger)


def test_a_changing_data_file_is_kept_once(project):
    jobs = [project.write({"rides.bin": os.urandom(DATA)}).fix().job for _ in range(3)]
    assert size_of(project) < 1.5 * DATA
    assert project.json("replay", jobs[0])[1]["same"]


def test_old_jobs_go_but_for_proposals_undo_proofs_and_memory(project, monkeypatch):
    applied, green = project.fix(apply=True), project.fix()
    waiting = project.write({"tram/fares.py": MENDED.replace("+ fee", "* fee")}).fix()
    monkeypatch.setattr(retention, "LISTED_JOBS", 0)
    clear_out(project)
    assert {one["job"] for one in project.json("jobs")[1]["jobs"]} == {waiting.update, waiting.job, applied.job}
    assert green.job in project.run("reflect", "episodes", "--output-format", "json").stdout
    assert "zones * rate + fee" in project.run("show", waiting.job, "--output-format", "sarif").stdout
    assert project.json("verify", waiting.job)[1]["holds"]
    assert (project.run("approve", waiting.job).returncode, project.read()) == (0, MENDED)
    assert (project.run("undo", applied.job).returncode, project.read()) == (0, BROKEN)


def test_a_running_job_loses_nothing(project):
    gate = gated(project)
    with subprocess.Popen([*COMMAND, "fix", "--apply"], cwd=project.root, stdout=subprocess.DEVNULL) as job:
        try:
            wait_for(lambda: project.json("jobs")[1]["jobs"])
            clear_out(project)
        finally:
            gate.touch()
    assert (job.returncode, project.read()) == (0, MENDED)


def test_a_blob_stays_while_the_process_that_stored_it_lives(project):
    script = (
        "import pathlib; from pforge.storage.local import LocalStore;"
        "store = LocalStore(pathlib.Path('.pforge')); print(store.put(b'in no job yet'), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root, text=True, **pipes) as other:
        digest, store = other.stdout.readline().strip(), LocalStore(project.root / ".pforge")
        clear_out(project)
        assert store.blobs.find(digest)
        other.kill()
    clear_out(project)
    assert not store.blobs.find(digest)


def is_stored(project, text):
    return any(text.encode() in file.read_bytes() for file in project.root.glob(".pforge/objects/*"))


@pytest.mark.parametrize("more", ["", "PORT = 1\n"])
def test_a_file_that_comes_to_be_ignored_leaves_the_store(project, more):
    project.write({"local.py": LOGIN}).fix()
    assert is_stored(project, LOGIN)
    project.write({".gitignore": "local.py\n", "local.py": LOGIN + more}).fix()
    assert not is_stored(project, LOGIN)


def test_a_review_keeps_no_committed_version_of_a_file_that_is_ignored_now(project):
    project.write({"tram/fares.py": MENDED, ".env": LOGIN}).commit().git("rm", "--cached", ".env")
    project.write({".env": f"{LOGIN}PORT = 1\n"})
    for _ in range(2):  # a new store is cleared out in any case
        assert project.review().decision == "accept"
        assert not is_stored(project, LOGIN)


def test_the_remedy_for_a_damaged_journal_keeps_undo(project):
    job, journal = project.fix(apply=True).job, project.root / ".pforge/journal.sqlite"
    journal.write_bytes(b"not a database" * 100)
    assert "move it away" in project.run("undo").stderr
    journal.unlink()
    assert project.json("jobs")[1]["jobs"] == []  # which also clears out what no job needs
    assert (project.run("undo", job[:8]).returncode, project.read()) == (0, BROKEN)
