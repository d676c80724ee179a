import json
import os
import pty
import subprocess

import pytest

from pforge.errors import PForgeError
from pforge.intent.scope import selection
from support import BROKEN, COMMAND, MENDED

FILES = {
    "src/shop/billing.py": b"",
    "src/shop/untested.py": b"",
    "tests/test_invoices.py": b"from shop.billing import total\ndef test_total(): ...",
    "tests/unit/test_cart.py": b"import shop.cart\nclass TestCart: ...",
}
OTHER = {"tests/test_other.py": "def test_other():\n    assert 1 == 2\n"}


def at_a_terminal(project, typed, *arguments):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=project.root, env={**os.environ, "TERM": "xterm"}, **streams
    ) as run:
        os.write(ours, typed.encode())
        run.wait(100)
    said = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return run.returncode, said


@pytest.mark.parametrize(
    ("target", "arguments"),
    [
        ("billing.py", ["tests/test_invoices.py"]),
        ("/srv/shop/src/shop/billing.py", ["tests/test_invoices.py"]),
        ("test_cart.py::TestCart", ["tests/unit/test_cart.py::TestCart"]),
        ("test_total", ["tests/test_invoices.py"]),
        ("./tests/unit/", ["tests/unit/test_cart.py"]),
        ("tests", []),
        ("untested.py", []),
    ],
)
def test_a_target_stands_for_its_tests(target, arguments):
    assert selection([target], "/srv/shop", list(FILES), FILES.get) == arguments


def test_a_target_that_is_not_there_is_not_guessed_at():
    with pytest.raises(PForgeError, match=r"Did you mean billing\.py"):
        selection(["biling.py"], "/srv/shop", list(FILES), FILES.get)


def test_the_router_narrows_a_job_and_nothing_is_written_unconfirmed(project):
    code, answer = project.write(OTHER).json("ask", "fix the failing tests in fares.py")
    assert (code, answer["intent"], answer["target"]["paths"]) == (1, "fix", ["fares.py"])
    assert (answer["command"], answer["result"]["status"]) == (["fix", "--", "tests/test_fares.py"], "fixed")
    refused = project.run("ask", "approve", "it", stdin="y\n")
    assert (refused.returncode, "--yes" in refused.stdout, project.read()) == (2, True, BROKEN)
    assert (at_a_terminal(project, "\n", "ask", "approve it")[0], project.read()) == (2, BROKEN)
    code, said = at_a_terminal(project, "y\n", "ask", "approve it")
    assert (code, "tram/fares.py:2" in said, project.read()) == (0, True, MENDED)
    assert (project.run("ask", "--yes", "undo the last patch").returncode, project.read()) == (0, BROKEN)


def test_an_unclear_request_gets_a_question_even_with_yes(project):
    code, answer = project.json("ask", "--yes", "do the thing")
    assert (code, answer["intent"], answer["command"], bool(answer["question"])) == (2, None, [], True)
    code, said = at_a_terminal(project, "6\n", "ask", "")
    assert (code, "No jobs yet" in said) == (0, True)


def test_a_dry_run_only_reads(project):
    code, answer = project.json("ask", "--dry-run", "tidy the project and apply the changes")
    assert (code, answer["command"], answer["result"]) == (0, ["tidy", "--apply"], None)
    assert not (project.root / ".pforge").exists()


def test_a_fleet_answers_opens_a_job_and_never_writes(served, project):
    project.write(OTHER)
    texts = ["fix the tests in fares.py and apply the patch", "undo that", "hmm"]
    jobs = [served.call(project.root, task="pforge.ask", text=text) for text in texts]
    fixed, undone, unclear = map(served.result, jobs)
    assert (fixed["apply"], fixed["result"]["status"], project.read()) == (False, "fixed", BROKEN), json.dumps(fixed)
    assert (undone["command"], undone["result"], unclear["intent"]) == (["undo"], None, None)
    assert "needs `project`" in served.fix(None, task="pforge.ask", text="fix the failing tests")
    assert not served.hub.job_queue.calls().keys() & set(jobs)
