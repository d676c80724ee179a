"""A patch that passes and is not trusted, on every surface."""

import json
from pathlib import Path
from xml.etree import ElementTree

import anyio
import pytest
from mcp import Client

from pforge.integrations.mcp import make_server

SOURCE = 'def is_free(kind, cents):\n    return cents == 0 or kind == "child"\n'
TESTS = """
    def test_usual():
        assert is_free("adult", 0)
        assert not is_free("adult", 300)

    def test_staff():
        assert is_free("staff", 300)
"""


@pytest.fixture
def weak(project):
    """Its tests do not tell whether children still ride for free."""
    return project.code(SOURCE, TESTS).configure("budgets = {planner = 12}")


def test_it_leads_with_its_doubt_everywhere_and_only_approve_writes_it(weak):
    code, result = weak.json("fix", "--apply")
    job, doubt = result["job"], result["doubts"][0]
    assert (code, result["status"], result["applied"], weak.read()) == (1, "plausible", False, SOURCE)
    assert "approve" in result["held_back"]

    def shown(kind):
        return weak.run("show", job, "--output-format", kind).stdout

    text = " ".join(shown("text").split())
    assert text.index(doubt) < text.index("+ return")
    assert not any(claim in text for claim in ("Proof", "Apply it"))
    alert = json.loads(shown("sarif"))["runs"][0]["results"][0]
    assert (alert["ruleId"], alert["level"], alert["message"]["text"]) == ("doubt", "warning", doubt)
    assert doubt in ElementTree.fromstring(shown("junit")).find("*/*/failure").get("message")
    assert shown("github").startswith("::warning title=pForge (doubt)")
    assert all(words in shown("markdown") for words in ("pForge: plausible", doubt))
    assert "<dt>Doubt</dt>" in Path(weak.json("show", job, "--html")[1]["page"]).read_text()
    assert f"{job[:8]} plausible tram/fares.py" in weak.run("top").stdout
    assert (weak.run("approve", job).returncode, weak.read() != SOURCE) == (0, True)


def test_an_agent_gets_the_doubts_and_cannot_have_it_written(weak):
    async def fix():
        async with Client(make_server(weak.root, {})) as client:
            return await client.call_tool("fix", {"apply": True})

    answer = anyio.run(fix).structured_content
    assert (answer["status"], bool(answer["doubts"]), weak.read()) == ("plausible", True, SOURCE)


def test_a_fleet_does_not_have_it_written_either(served, weak):
    code, result = weak.json("fix", "--broker", served.url, "--apply")
    assert (code, result["status"], bool(result["doubts"]), weak.read()) == (1, "plausible", True, SOURCE)


def test_it_is_not_remembered_so_that_it_is_judged_afresh(weak):
    results = [weak.fix(), weak.fix()]
    assert [(result.status, result.notes) for result in results] == [("plausible", [])] * 2


def test_a_file_that_merely_imports_again_is_no_proof(project):
    project.code("RATES = 5\nFEE = RATE + 1\n", "def test_later():\n    assert FEE.zones == 6\n")
    done = project.run("fix", "--apply", "--time-limit", 14)
    assert (done.returncode, "No test passes with it" in done.stdout) == (1, True)
    assert not any(claim in done.stdout for claim in ("Proof", "Apply it", "Applied"))
