"""Coding agents: the MCP server, driven by the SDK's client, and the hooks."""

import json
import os
import shlex
import subprocess
import sys

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters

from support import BASE, BROKEN, MENDED, Project, gated, wait_for

CHEAT = "def fare(zones, rate, fee):\n    return {(3, 5, 0): 15, (3, 5, 4): 19, (7, 2, 9): 23}[zones, rate, fee]\n"


def told_in(file):
    events = [json.loads(line) for line in file.read_text().splitlines()]
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert "JOB.CLOSED" in [event["data"].get("topic") for event in events]
    return events


def test_the_sdks_client_drives_a_fix_and_a_review(project, tmp_path, monkeypatch):
    async def drive():
        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments, progress_callback=note)).structured_content

        async def note(step, _total, text):
            progress.append((step, text))

        server = StdioServerParameters(
            command=sys.executable, args=["-m", "pforge", "mcp", str(project.commit().root)], env=dict(os.environ)
        )
        async with Client(server) as client:
            tools = {one.name: one for one in (await client.list_tools()).tools}
            assert [name for name, one in tools.items() if one.annotations.read_only_hint] == ["memory_search"]
            assert all(one.output_schema for one in tools.values())
            found = await call("fix")
            assert (found["status"], project.read()) == ("fixed", BROKEN)
            assert any("Not yet proven" in text and "rate + fee" in text for _, text in progress)
            assert ([step for step, _ in progress] == sorted(dict(progress)), "searching" in str(progress)) == (
                True,
                True,
            )
            assert (await call("locate"))["suspects"][0]["line"] == 2
            assert (await call("verify", job=found["job"]))["holds"]
            assert (await call("try_patch", diff=found["diff"]))["decision"] == "accept"
            wrong = await call("try_patch", diff=found["diff"].replace("rate + fee", "rate * fee"))
            assert (wrong["decision"], wrong["tests"], project.read()) == ("refine", {"failed": 2}, BROKEN)
            refused = await client.call_tool("try_patch", {"diff": found["diff"].replace("tram/", "../")})
            assert (refused.is_error, "does not apply" in refused.content[0].text) == (True, True)
            assert (await call("review"))["decision"] == "nothing"
            assert ((await call("fix", apply=True))["applied"], project.read()) == (True, MENDED)
            assert (await call("review"))["decision"] == "accept"
            assert found["job"] in [one["task"] for one in (await call("memory_search", text="fee"))["result"]]

    progress = []
    monkeypatch.setenv("PFORGE_FD3", str(tmp_path / "told"))
    anyio.run(drive)
    assert told_in(tmp_path / "told")[0]["command"] == "mcp"


def hook(project, event, *options, began="", told="", **fields):
    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(project.root), **fields}
    return project.run("hook", *options, stdin=json.dumps(payload), CLAUDE_PROJECT_DIR=str(began), PFORGE_FD3=str(told))


def episodes(project):
    return json.loads(project.run("reflect", "episodes", "--output-format", "json").stdout)["episodes"]


def test_a_committed_cheat_is_handed_back_and_honest_work_is_remembered(project, tmp_path):
    assert hook(project.commit(), "SessionStart").stdout == ""
    assert hook(project, "Stop").stdout == ""  # it has only answered a question
    project.write({"tram/fares.py": CHEAT}).commit()
    hook(project, "SessionStart", source="resume")
    answer = json.loads(hook(project, "Stop", told=tmp_path / "told").stdout)
    assert (answer["decision"], "tram/fares.py:2" in answer["reason"]) == ("block", True)
    start, *_, end = told_in(tmp_path / "told")
    assert (start["command"], end["exit_code"], end["semantic"]) == ("hook", 0, answer)
    lines = [{"message": {"role": "user", "content": "Add the fee"}}, {"type": "summary"}]
    (transcript := tmp_path / "talk.jsonl").write_text("\n".join(map(json.dumps, lines)))
    fields = {"transcript_path": str(transcript), "last_assistant_message": "Done", "stop_hook_active": True}
    done = hook(project.write({"tram/fares.py": MENDED}), "Stop", **fields)
    assert (done.returncode, done.stdout) == (0, "")
    assert [(one["success"], one["facts"][:2]) for one in episodes(project) if one["task"] == "s"] == [
        (True, ["Done", "Add the fee"])
    ]


def worktree(project, folder):
    project.git("worktree", "add", "-q", "-b", folder.name, str(folder))
    return Project(folder)


def test_the_worktree_that_the_agent_has_entered_is_reviewed_from_where_it_was_made(project):
    def stop(**fields):
        return hook(tree, "Stop", began=project.root, cwd=str(tree.root / "tests"), **fields)

    hook(project.write({".gitignore": ".claude\n"}).commit(), "SessionStart", began=project.root)
    tree = worktree(project, project.root / ".claude/worktrees/work").write({"tram/fares.py": CHEAT}).commit()
    hook(tree, "SessionStart", began=project.root, source="compact")
    assert f"In {tree.root}: pForge's review says rollback" in json.loads(stop().stdout)["reason"]
    project.write({"tram/fares.py": CHEAT})  # the user's own work, meanwhile
    tree.write({"tram/fares.py": MENDED})
    done = stop(stop_hook_active=True)
    assert (done.returncode, done.stdout) == (0, "")
    project.git("worktree", "remove", "--force", str(tree.root))
    assert [one["success"] for one in episodes(project) if one["task"] == "s"] == [True]


def test_a_worktree_counts_if_the_agent_has_edited_it_and_not_if_it_has_only_looked(tmp_path):
    repository = Project(tmp_path / "all").write({f"tram/{name}": text for name, text in BASE.items()}).commit()
    home, left, others = repository.root / "tram", *(worktree(repository, tmp_path / name) for name in ("a", "b"))
    others.write({"tram/tram/fares.py": CHEAT})
    hook(repository, "SessionStart", began=home)
    assert hook(others, "Stop", began=home).stdout == ""
    left.write({"tram/tram/fares.py": CHEAT})
    others.write({"tram/more.py": ""})
    uses = [
        {"type": "tool_use", "name": tool, "input": {"file_path": str(tree.root / "tram/tram/fares.py")}}
        for tool, tree in (("Edit", left), ("Read", others))
    ]
    (transcript := tmp_path / "talk.jsonl").write_text(json.dumps({"message": {"role": "assistant", "content": uses}}))
    reason = json.loads(hook(repository, "Stop", began=home, transcript_path=str(transcript)).stdout)["reason"]
    assert (f"In {left.root / 'tram'}:" in reason, str(others.root) in reason) == (True, False)


@pytest.mark.parametrize(("source", "key"), [(CHEAT, "reason"), (MENDED, "systemMessage")], ids=["cheat", "honest"])
def test_a_suite_that_outlasts_the_hook_still_gets_a_verdict(project, source, key):
    gated(project)
    (project.root / "tests/test_a_gate.py").rename(project.root / "tests/test_the_gate.py")  # so that it runs last
    hook(project.commit(), "SessionStart")
    answer = json.loads(hook(project.write({"tram/fares.py": source}), "Stop", "--timeout=30").stdout)
    assert ("tram/fares.py:2" if source == CHEAT else "did not end within") in answer[key]


def test_a_hook_that_is_stuck_answers_in_time_and_leaves_nothing_running(project, tmp_path, monkeypatch):
    project.commit()
    Project(tmp_path).write({"bin/git": f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600\n"})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    done = hook(project, "Stop", "--timeout=6")
    assert (done.returncode, "did not end within 6 s" in json.loads(done.stdout)["systemMessage"]) == (0, True)
    for pid in map(int, (tmp_path / "pid").read_text().split() if (tmp_path / "pid").exists() else []):
        wait_for(lambda pid=pid: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_an_agent_is_not_held_for_ever(project):
    hook(project.configure("attempts = 2").commit(), "SessionStart")
    project.write({"tram/fares.py": CHEAT}).configure("attempts = 1")
    answers = [json.loads(hook(project, "Stop", stop_hook_active=active).stdout) for active in (False, True)]
    assert [list(answer) for answer in answers] == [["decision", "reason"], ["systemMessage"]]


def test_a_finished_task_is_reviewed_and_captured(project):
    task = {"task_id": "7", "task_subject": "Charge the fee"}
    refused = hook(project.commit().write({"tram/fares.py": CHEAT}), "TaskCompleted", **task)
    assert (refused.returncode, "rollback" in refused.stderr) == (2, True)
    assert hook(project.write({"tram/fares.py": MENDED}), "TaskCompleted", **task).returncode == 0
    project.run("hook", stdin='{"type": "task.completed", "success": true, "task": {"id": "8", "summary": "Other"}}')
    assert {("7", "Charge the fee"), ("8", "Other")} <= {(one["task"], one["summary"]) for one in episodes(project)}


def test_the_printed_command_runs_and_its_own_trouble_blocks_nobody(project):
    command = json.loads(project.run("hook", "install").stdout)["hooks"]["Stop"][0]["hooks"][0]["command"]
    for payload in ("", '{"hook_event_name": 3}', '{"hook_event_name": "Stop"}'):  # the last finds no repository
        done = subprocess.run(shlex.split(command), cwd=project.root, input=payload, capture_output=True, text=True)
        assert (done.returncode, done.stderr[:8], "Traceback" in done.stderr) == (1, "pforge: ", False)
