import asyncio
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from pforge.api.monitor import Monitor
from pforge.api.project import Project as Opened
from pforge.api.repair import repair
from pforge.cli.dashboard.app import Dashboard, Question
from pforge.messaging.subscriptions import AGENTS
from pforge.reflector.bus import EventBus
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.flux import FluxReflector
from pforge.reflector.headless import HeadlessReflector
from pforge.reflector.log import LogReflector, Tail
from support import BASE, BROKEN, COMMAND, MENDED, Project, gated, wait_for

REMARK = "# [bold]x[/] [@click=app.quit]y \x1b[2J\n"


@pytest.fixture(scope="module")
def one_run(tmp_path_factory):
    """A project after a real job, with what another reflector heard of it, and a copy to restore it from."""
    project, heard = Project(tmp_path_factory.mktemp("top") / "tram").write(BASE), HeadlessReflector()
    project.write({"tram/fares.py": REMARK + BROKEN})
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PFORGE_", "PYTEST_XDIST"))]:
            patch.delenv(name)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        with Opened(project.root, {"python": sys.executable}) as opened:
            result = repair(opened, EventBus(heard))
    assert result.status == "fixed", result.message
    project.job, project.heard = result.job, heard
    return project, shutil.copytree(project.root, project.root.with_name("kept"))


@pytest.fixture
def proposed(one_run):
    project, kept = one_run
    shutil.rmtree(project.root)
    shutil.copytree(kept, project.root)
    return project


@contextlib.contextmanager
def monitoring(project, broker=None):
    with Opened(project.root, {}, broker=broker) as opened, Monitor(opened) as monitor:
        yield monitor


class Screen:
    def __init__(self, pilot):
        self.app, self.press = pilot.app, pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def shows(self, *texts):
        end = time.monotonic() + 90
        while not all(text in self.text for text in texts):
            assert time.monotonic() < end, self.text
            await asyncio.sleep(0.15)


def look_at(project, script, size=(80, 24), broker=None):
    async def run(monitor):
        async with Dashboard(monitor, EventBus()).run_test(size=size, notifications=True) as pilot:
            await script(Screen(pilot))

    with monitoring(project, broker) as monitor:
        asyncio.run(run(monitor))


def logged(project):
    with contextlib.closing(Tail(project.root / ".pforge")) as tail:
        return tail.read()


def test_it_has_the_events_that_the_terminal_had(proposed):
    with monitoring(proposed) as monitor:
        snapshot = monitor.look()
    told = [(one.sequence, one.type, one.source) for one in proposed.heard.events]
    assert [(one.sequence, one.type, one.source) for one in snapshot.events] == told
    assert snapshot.prompt == proposed.heard.get_prompt_state()
    first, *_, last = snapshot.jobs[0].measures
    assert first.efficiency < last.efficiency


def test_backlog_phase_and_prompt_follow_the_job(proposed):
    flux, moments = FluxReflector(), []
    for event in proposed.heard.events:
        flux.on_agent_event(event)
        if health := flux.health("observer"):
            moments.append((health.phase, flux.backlog("observer")))
        if event.type == "task_started":
            assert flux.get_prompt_state().badge == f"[{event.source}...]"
    assert list(dict.fromkeys(moments))[:3] == [("warmup", 0), ("warmup", 1), ("active", 0)]
    assert (("quiescent", 0) in moments, moments[-1]) == (True, ("retired", 0))


def test_a_small_terminal_has_pages_and_approves_only_after_a_yes(proposed):
    async def script(screen):
        await screen.shows("[1 proposal] tram", proposed.job[:8], "E -0.0", "H 0.00", *AGENTS)
        await screen.press("3")
        await screen.shows("JOB.CLOSED status=fixed")
        await screen.press("2")
        await screen.shows("+    return zones * rate + fee")
        await screen.press("a")
        await screen.shows(f"Write {proposed.job[:8]} to tram/fares.py?", r"# [bold]x[/] [@click=app.quit]y \x1b[2J")
        await screen.press("enter", "a")
        assert isinstance(screen.app.screen, Question)
        await screen.press("n")
        assert proposed.read() == REMARK + BROKEN
        await screen.press("a", "y")
        await screen.shows("Applied", "No patch is waiting.")

    look_at(proposed, script)
    assert (proposed.read(), logged(proposed)[-1].data["state"]) == (REMARK + MENDED, "applied")
    assert (proposed.run("undo").returncode, proposed.read()) == (0, REMARK + BROKEN)
    assert [one.type for one in logged(proposed)[-3:]] == ["command_start", "proposal_resolved", "command_end"]


def test_a_wide_terminal_shows_everything_as_it_happens_and_rejects(proposed):
    async def script(screen):
        await screen.shows("Agents", "+    return zones * rate + fee", "No place is marked yet.")
        log, marks = LogReflector(proposed.root / ".pforge"), {"tram/[b]fares.py::fare": -0.7}
        data = {"job": proposed.job, "marks": marks}
        log.on_agent_event(RuntimeEvent(type="pheromone_emitted", source="predictor", data=data))
        log.on_agent_event(RuntimeEvent(type="error", source="fixer", data={"error": "[/] \x1b]0;title\x07"}))
        await screen.shows("│ tram/[b]fares.py", "-0.70 ━", r"error [/] \x1b]0;title\x07", "[⚠ fixer: [/]")
        await screen.press("r", "y")
        await screen.shows("rejected tram/fares.py", "proposal_resolved state=rejected", "No patch is waiting.")

    look_at(proposed, script, (170, 44))
    assert proposed.read() == REMARK + BROKEN


def test_a_file_that_changes_while_it_asks_is_not_written(proposed):
    async def script(screen):
        await screen.shows("[1 proposal]")
        await screen.press("a")
        await screen.shows("Write")
        proposed.write({"tram/fares.py": BROKEN + "# mine\n"})
        await screen.press("y")
        await screen.shows("tram/fares.py has changed", "stale")

    look_at(proposed, script)
    assert proposed.read() == BROKEN + "# mine\n"


def test_without_a_terminal_it_prints_a_snapshot(proposed):
    data = {"error": "caf\udce9.py \x1b[2J"}
    LogReflector(proposed.root / ".pforge").on_agent_event(RuntimeEvent(type="error", source="cli", data=data))
    code, snapshot = proposed.json("top")
    assert (code, [one["job"] for one in snapshot["proposals"]]) == (0, [proposed.job])
    assert [one["agent"] for one in snapshot["agents"]] == list(AGENTS)
    assert any(event.get("phase") == "quiescent" for event in snapshot["events"])
    printed = proposed.run("top").stdout
    assert f"{proposed.job[:8]} fixed tram/fares.py" in printed
    assert "\x1b" not in printed


def test_a_job_is_seen_from_before_its_start_until_it_is_killed(project):
    gated(project)
    with monitoring(project) as monitor:
        assert (monitor.look().jobs, (project.root / ".pforge").exists()) == ([], False)
        process = subprocess.Popen([*COMMAND, "fix"], cwd=project.root, stdout=subprocess.DEVNULL)
        try:
            wait_for(lambda: monitor.look().prompt.agent == "observer")
            (job,) = monitor.look(afresh=True).jobs
            assert (job.status, job.progress.startswith("running the tests")) == ("running", True)
        finally:
            process.kill()
            process.wait()
        snapshot = monitor.look()
    assert (snapshot.jobs[0].status, snapshot.prompt.state) == ("interrupted", "quiet")
    assert {one.phase for one in snapshot.agents} <= {"retired", None}


def test_it_follows_a_fleet_and_approves_its_patch(served, project):
    async def script(screen):
        await screen.shows("1 worker")
        job = served.call(project.root)
        await screen.shows(f"{job[:8]} fixed", "E -0.0")
        await screen.press("2", "home", "a")  # the patches of other tests fit this project too
        await screen.shows(f"Write {job[:8]}")
        await screen.press("y")
        await screen.shows("Applied")

    look_at(project, script, broker=served.url)
    with monitoring(project, served.url) as monitor:
        assert {"task_started", "proposal_added", "proposal_resolved"} <= {one.type for one in monitor.look().events}
    assert project.read() == MENDED


def test_it_outlasts_a_broker_that_goes_away(fleet, project):
    with monitoring(project, fleet.url) as monitor:
        assert monitor.look().prompt.alarm == "no workers"
        fleet.kill(fleet.redis)
        assert monitor.look().note.startswith("No Redis answers")
        fleet.start_redis()
        assert (monitor.look().note, (project.root / ".pforge").exists()) == ("", False)


def numbered(number):
    return RuntimeEvent(type="progress", source="observer", sequence=number)


def test_the_log_is_bounded_and_a_reader_misses_nothing_at_a_rotation(tmp_path):
    writers, read = [LogReflector(tmp_path, largest=1000) for _ in range(2)], []
    with contextlib.closing(Tail(tmp_path)) as tail:
        for number in range(100):
            writers[number % 2].on_agent_event(numbered(number))
            read += tail.read() if number % 5 == 4 else []
    assert [event.sequence for event in read] == list(range(100))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 2500


def test_damaged_newer_and_unfinished_lines_are_passed_over(tmp_path):
    whole, newer = numbered(1).model_dump_json(), json.dumps({"version": 2})
    (tmp_path / "events.jsonl").write_text(f'{{"vers\n[]\n{newer}\n{newer}\n{whole}\n{whole[:9]}')
    with contextlib.closing(Tail(tmp_path)) as tail:
        warning, event = tail.read()
        assert ("Upgrade" in warning.data["error"], event.sequence) == (True, 1)
        with (tmp_path / "events.jsonl").open("a") as file:
            file.write(whole[9:] + "\n")
        assert tail.read() == [event]


@pytest.mark.parametrize("obstacle", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("elsewhere"), None])
def test_a_log_that_cannot_be_written_harms_nothing(tmp_path, obstacle, caplog):
    if obstacle:
        obstacle(tmp_path / "events.jsonl")
    before, folder = sorted(tmp_path.iterdir()), tmp_path if obstacle else tmp_path / "missing"
    EventBus(LogReflector(folder)).publish(numbered(1))
    assert (sorted(tmp_path.iterdir()), Tail(folder).read(), caplog.text) == (before, [], "")
