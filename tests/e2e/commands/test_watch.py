"""Watching without a fleet, and cancelling without one."""

import contextlib
import json
import re
import signal
import subprocess

import pytest

from pforge.agents.self_repair_agent import QUIET_SECONDS, Vitals
from pforge.intake.request import make_request
from pforge.reflector.bus import EventBus
from pforge.runtime.activation import Runtime
from pforge.runtime.watcher import Watcher
from pforge.sandbox.pool import EnginePool
from pforge.settings import Settings
from pforge.snapshots.snapshot import fingerprint
from pforge.storage.local import LocalStore
from support import BROKEN, COMMAND, MENDED, gated, wait_for

STOPS = "\n\nSTOPS = 3\n\n\ndef stops():\n    count = STOPS\n    return count\n"
OTHERS = {
    "tram/fares.py": MENDED + STOPS,
    "tram/lines.py": "def name():\n    return 'red'\n",
    "tests/test_stops.py": "from tram import fares\n\n\ndef test_stops():\n    assert fares.stops() == 3\n",
    "tests/test_lines.py": "from tram.lines import name\n\n\ndef test_name():\n    assert name() == 'red'\n",
}


@pytest.fixture
def lookout(project):
    """It has seen four tests pass. Its jobs are only noted."""
    store, root = LocalStore(project.write(OTHERS).root / ".pforge"), project.root
    with contextlib.closing(EnginePool(1)) as pool:
        runtime, opened = Runtime(store, pool, b"key", EventBus()), []
        runtime.start()
        snapshot = lambda: make_request(root, store.blobs, Settings(), [])  # noqa: E731
        made = Watcher(runtime, str(root), lambda: fingerprint(root), snapshot, lambda job, _: opened.append(job))
        assert (made.tick().ran, opened) == (4, [])
        made.runtime, made.opened = runtime, opened
        yield made


@pytest.mark.parametrize(
    ("files", "ran", "failing"),
    [
        ({"tram/fares.py": BROKEN + STOPS}, 2, 1),
        ({"tram/fares.py": MENDED + STOPS.replace("    return", "    count += 0\n    return")}, 1, 0),
        ({"tram/fares.py": MENDED + STOPS.replace("3", "4")}, 3, 1),
        ({"tests/test_lines.py": "def test_other():\n    assert 0\n"}, 1, 1),
        ({"tram/lines.py": OTHERS["tram/lines.py"]}, 0, 0),
        ({"fares.csv": "1"}, 4, 0),
        ({"tram/lines.py": "def name(:\n"}, 1, 1),
    ],
    ids=["K: a body", "K: a new line", "G: a constant", "a test", "saved unchanged", "data", "half typed"],
)
def test_a_tick_runs_only_what_the_change_can_affect(lookout, project, files, ran, failing):
    assert lookout.tick() is None
    project.write(files)
    tick = lookout.tick()
    assert (tick.ran, tick.watched.failing, len(lookout.opened), lookout.tick()) == (ran, failing, failing, None)


def test_self_repair_makes_stale_maps_anew_and_ticks_are_narrow_again(lookout, project):
    def ran_after(comment):
        project.write({"tram/fares.py": MENDED + STOPS.replace("return count", f"return count  # {comment}")})
        return lookout.tick()

    fresh, stale = ran_after("fresh"), ran_after("stale")
    assert [fresh.ran, stale.ran] == [1, 3]
    agent, watched = lookout.runtime.agents["self_repair"], stale.watched
    remedies = [
        agent.diagnose(Vitals(watched.at + wait, stale=[("tram", watched.at)])) for wait in (1, QUIET_SECONDS + 1)
    ]
    assert (watched.stale, remedies[0], remedies[1][0].action) == (True, [], "reindex")
    assert (lookout.tick(whole=True).watched.stale, ran_after("rebuilt").ran) == (False, 1)


def test_a_known_failure_opens_no_second_job_and_a_mended_one_cancels_its_job(lookout, project):
    project.write({"tram/fares.py": BROKEN + STOPS})
    job = lookout.tick().watched.job
    project.write({"README.md": "Trams"})
    assert (lookout.tick().watched.job, lookout.opened, lookout.runtime.journal.is_cancelled(job)) == (
        job,
        [job],
        False,
    )
    project.write({"tram/fares.py": MENDED + STOPS})
    assert (lookout.tick().watched.job, lookout.runtime.journal.is_cancelled(job)) == (None, True)


def test_watch_has_a_proposal_waiting_after_a_bad_save_and_outlives_bad_settings(project):
    def next_of(kind):
        return next(found for line in process.stdout if (found := json.loads(line))["type"] == kind)

    project.write({"tram/fares.py": MENDED})
    with subprocess.Popen(
        [*COMMAND, "watch", "--output-format", "json"], cwd=project.root, stdout=subprocess.PIPE
    ) as process:
        try:
            assert next_of("tick")["failing"] == 0
            project.configure("jobs = 'many'")
            assert "`jobs`" in next_of("tick")["problem"]
            project.configure("").write({"tram/fares.py": BROKEN})
            result = next_of("result")
        finally:
            process.send_signal(signal.SIGINT)
    assert (result["status"], project.read(), process.returncode) == ("fixed", BROKEN, 130)
    assert [one["job"] for one in project.json("proposals")[1]["proposals"]] == [result["job"]]


def test_watch_does_not_take_its_own_log_for_a_save(project, tmp_path):
    def runs():
        return re.findall(r"ran (\d+) test", project.read("log"))

    project.write({"tram/fares.py": MENDED, "tests/test_more.py": "def test_old():\n    assert True\n", "log": ""})
    with subprocess.Popen([*COMMAND, "watch", "--output-file", "log"], cwd=project.root) as process:
        try:
            wait_for(runs)
            # If the log counted as a change, the next run would cover every test, and not just the new one.
            (tmp_path / "new").write_text("def test_new():\n    assert True\n")
            (tmp_path / "new").rename(project.root / "tests/test_more.py")  # so that it is never seen half written
            wait_for(lambda: len(runs()) > 1)
        finally:
            process.send_signal(signal.SIGINT)
    assert runs() == ["3", "1"]


def test_cancel_stops_a_job_in_another_process(project):
    gated(project)
    with subprocess.Popen([*COMMAND, "fix"], cwd=project.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            (job,) = wait_for(lambda: project.json("jobs")[1]["jobs"])
            assert project.run("cancel", job["job"][:8]).returncode == 0
            assert ("The job was cancelled" in process.communicate(timeout=90)[0], process.returncode) == (True, 1)
        finally:
            process.kill()
