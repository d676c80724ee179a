import json
import os
import signal
import subprocess

import psutil
import pytest

from support import BROKEN, COMMAND, MENDED, wait_for

# The test leaves a daemon in a session of its own, and then waits.
LINGERS = """
import subprocess, sys, time
def test_it():
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)", "lingering"], start_new_session=True)
    time.sleep(300)
"""


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family_once_lingering(parent):
    try:
        family = parent.children(recursive=True)
        return family if any(member.cmdline()[-1:] == ["lingering"] for member in family) else []
    except psutil.NoSuchProcess:
        return []


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_the_project_whole_and_no_process(project, level, tmp_path, number, code):
    before = project.code(BROKEN, LINGERS).contents()
    (temporary := tmp_path / "tmp").mkdir()
    variables = {**os.environ, "TMPDIR": str(temporary)}
    with psutil.Popen([*COMMAND, "fix", "--apply"], cwd=project.root, env=variables, stderr=subprocess.PIPE) as running:
        family = wait_for(lambda: family_once_lingering(running))
        running.send_signal(number)
        assert running.wait(60) == code
        assert b"Traceback" not in running.stderr.read()
    wait_for(lambda: not any(map(is_running, family)), 30)
    assert project.contents() == before
    assert project.json("jobs")[1]["jobs"][0]["status"] == "unfinished"
    for folder in temporary.iterdir():  # what a killed run leaves, the next one sweeps up
        assert number == signal.SIGKILL
        os.utime(folder, (0, 0))
    project.run("fix", "--", "--no-such-option", TMPDIR=str(temporary))
    assert not list(temporary.iterdir())


def test_two_runs_at_once_write_the_patch_once(project):
    command = [*COMMAND, "fix", "--apply", "--output-format", "json"]
    runs = [subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) for _ in range(2)]
    results = [json.loads(run.communicate()[0]) for run in runs]
    assert ([run.returncode for run in runs], project.read()) == ([0, 0], MENDED)
    assert len({result["job"] for result in results}) == 2
    assert [project.run("undo").returncode, project.run("undo").returncode, project.read()] == [0, 2, BROKEN]
