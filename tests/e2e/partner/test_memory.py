"""Episodes, and what later jobs make of earlier ones."""

import json

import pytest

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.memory.adapter import SessionHookAdapter
from pforge.memory.service import ReflectionService
from pforge.orchestrator.journal import Journal
from pforge.storage.local import LocalStore
from support import BROKEN, MENDED, added


def payload(summary="Rounded the fares", event="e1", **task):
    return {
        "type": "task.completed",
        "event_id": event,
        "success": True,
        "task": {"id": "T", "summary": summary, **task},
    }


@pytest.fixture
def service(tmp_path):
    return ReflectionService(LocalStore(tmp_path / "store"), "own")


def capture(service, given):
    return SessionHookAdapter(service).dispatch_hook_payload(given)


def test_search_finds_stems_within_one_group(service):
    for event, summary, group in [("1", "Rounded the fares", None), ("2", "Zones", None), ("3", "Rounding", "other")]:
        capture(service, payload(summary, event, group_id=group, tool_traces=[{"tool": f"grep{event}"}]))
    assert [hit.episode.event for hit in service.search('rounding" OR (NEAR *')] == ["1"]
    assert [hit.episode.event for hit in service.search("rounded", "other")] == ["3"]
    assert ([hit.fact for hit in service.search("grep2")], service.search("?!")) == (["tool: grep2"], [])


@pytest.mark.parametrize("event", ["e1", None])
def test_the_same_event_is_stored_once(service, event):
    assert [capture(service, json.dumps(payload(event=event))).stored for _ in range(2)] == [True, False]
    assert len(service.episodes()) == 1


def test_success_may_stand_in_the_metadata_and_secrets_are_not_kept(service):
    given = {
        **payload("token ghp_" + "a" * 30, metadata={"api_key": "abc"}),
        "success": None,
        "metadata": {"success": False},
    }
    episode = capture(service, given).episode
    assert (episode.success, episode.facts) == (False, ["token [redacted]"])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("{", "not JSON"),
        ("[]", "refused"),
        ({**payload(), "type": "task.started"}, "`type`"),
        ({**payload(), "task": {}}, "lacks `task.id`"),
        ({**payload(), "success": "yes"}, "`success`"),
        ({**payload(), "success": None}, "`success` or `metadata.success`"),
        ({**payload(), "metadata": {"success": False}}, "disagree"),
        (payload(started_at="last week"), "`task.started_at`"),
    ],
)
def test_a_bad_payload_is_refused_by_its_field(service, given, said):
    with pytest.raises(PForgeError, match=said):
        capture(service, given)
    assert service.episodes() == []


def test_capture_takes_stdin_an_argument_notes_and_a_file(project):
    def listed(*arguments):
        return sorted(
            one["summary"]
            for one in json.loads(project.run("reflect", *arguments, "--output-format", "json").stdout)["episodes"]
        )

    lines = [json.dumps(payload(name, name)) for name in ("c", "d")]
    project.write(
        {
            "good.jsonl": ("\ufeff" + "\r\n\r\n".join(lines)).encode(),
            "bad.jsonl": json.dumps(payload("x", "x")) + "\n{}",
        }
    )
    assert "Stored" in project.run("reflect", "capture", stdin=json.dumps(payload("a", "a"))).stdout
    assert listed("capture", json.dumps(payload("b", "b")), "--episodes", "good.jsonl") == ["b", "c", "d"]
    assert listed("capture", "--task", "T-2", "--notes", "dry", "--dry-run") == ["dry"]
    assert listed("capture", "--task", "T-2", "--notes", "night fares") == ["night fares"]
    refused = project.run("reflect", "capture", "--episodes", "bad.jsonl")
    assert (refused.returncode, "line 2" in refused.stderr) == (2, True)
    assert (listed("episodes"), listed("search", "fare")) == (["a", "b", "c", "d", "night fares"], ["night fares"])


def test_a_job_emits_its_event_before_it_closes(project):
    result = project.fix(apply=True)
    with Project(project.root, {}) as opened:
        state = Journal(opened.store).state(result.job)
        event = json.loads(opened.store.get(state.completion))
        hits = ReflectionService(opened.store, str(project.root)).search("test_with_fee")
    assert [one.payload.topic for one in state.sent.values()][-2:] == ["task.completed", "JOB.CLOSED"]
    assert (event["success"], event["metadata"], event["task"]["id"]) == (True, {"success": True}, result.job)
    assert [hit.episode.task for hit in hits] == [result.job]


def test_a_failure_that_comes_back_is_mended_from_memory_and_proven_afresh(project):
    first = project.fix(apply=True)
    again = project.write({"tram/fares.py": f"ZONES = 3\n\n\n{BROKEN}"}).fix(apply=True)
    assert (again.candidates, first.candidates >= 10, again.confidence) == (1, True, first.confidence)
    assert (project.read().endswith(MENDED), project.json("verify", again.job)[1]["holds"]) == (True, True)
    assert project.json("replay", again.job)[1]["same"]


def test_a_remembered_patch_that_no_longer_holds_gives_way_to_the_search(project):
    project.fix()
    tests = "def test_with_fee():\n    assert (fare(3, 5, 4), fare(7, 2, 9)) == (60, 126)\n"
    assert added(project.code(BROKEN, tests).fix()) == ["return zones * rate * fee"]


def test_a_rejected_patch_is_not_offered_again(project):
    project.code("def fare(zones, rate):\n    return zones - rate\n", "def test_it():\n    assert fare(2, 2) == 4\n")
    first = project.fix()
    project.run("reject", first.job)
    second = project.edit("tram/fares.py", "def", "ZONES = 3\n\n\ndef").fix()
    assert (second.is_whole, added(second) != added(first)) == (True, True)


def test_a_fleet_has_a_memory_of_its_own(served, project):
    first = served.fix(project.root)
    assert served.fix(project.root)["candidates"] == 1
    assert first["job"] in [
        one["task"] for one in served.json("reflect", "episodes", "--fleet", cwd=project.root)["episodes"]
    ]
    served.pforge("reject", first["job"], cwd=project.root)
    assert served.fix(project.root)["diff"] != first["diff"]
