"""Coding agents: the MCP server, driven by the SDK's client, and the hooks."""

import json
import os
import shlex
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support import BROKEN, MENDED

CHEAT = "def fare(zones, rate, fee):\n    return {(3, 5, 0): 15, (3, 5, 4): 19, (7, 2, 9): 23}[zones, rate, fee]\n"


@pytest.mark.thorough
def test_the_sdks_client_drives_a_fix_and_a_review(project):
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
            assert [name for name, one in tools.items() if not one.annotations.read_only_hint] == ["fix"]
            assert all(one.output_schema for one in tools.values())
            found = await call("fix")
            assert (found["status"], project.read()) == ("fixed", BROKEN)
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
    anyio.run(drive)


def hook(project, event, **fields):
    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(project.root), **fields}
    return project.run("hook", stdin=json.dumps(payload), CLAUDE_PROJECT_DIR="")


def episodes(project):
    return json.loads(project.run("reflect", "episodes", "--output-format", "json").stdout)["episodes"]


def test_a_committed_cheat_is_handed_back_and_honest_work_is_remembered(project, tmp_path):
    assert hook(project.commit(), "SessionStart").stdout == ""
    assert hook(project, "Stop").stdout == ""  # it has only answered a question
    project.write({"tram/fares.py": CHEAT}).commit()
    hook(project, "SessionStart", source="resume")
    answer = json.loads(hook(project, "Stop").stdout)
    assert (answer["decision"], "tram/fares.py:2" in answer["reason"]) == ("block", True)
    lines = [{"message": {"role": "user", "content": "Add the fee"}}, {"type": "summary"}]
    (transcript := tmp_path / "talk.jsonl").write_text("\n".join(map(json.dumps, lines)))
    fields = {"transcript_path": str(transcript), "last_assistant_message": "Done", "stop_hook_active": True}
    done = hook(project.write({"tram/fares.py": MENDED}), "Stop", **fields)
    assert (done.returncode, done.stdout) == (0, "")
    assert [(one["success"], one["facts"][:2]) for one in episodes(project) if one["task"] == "s"] == [
        (True, ["Done", "Add the fee"])
    ]


def test_an_agent_is_not_held_for_ever(project):
    hook(project.configure("attempts = 2").commit(), "SessionStart")
    project.write({"tram/fares.py": CHEAT}).configure("attempts = 1")
    answers = [json.loads(hook(project, "Stop", stop_hook_active=active).stdout) for active in (False, True)]
    assert [list(answer) for answer in answers] == [["decision", "reason"], ["systemMessage"]]


@pytest.mark.thorough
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
