"""What a project specifies beside its tests."""

import json
import time

import pytest

from pforge.api.project import Project
from pforge.api.repair import own_workspace, request_for
from pforge.engine.code.source import Source
from pforge.engine.spec import signatures
from pforge.orchestrator.journal import Journal
from pforge.recovery.preparation import equip
from pforge.validation.specification import conformity
from support import BROKEN, CONFIG, MENDED, added

FLASK = """\
import flask
app = flask.Flask(__name__)
@app.get("/fares/<int:zone>")
def one(zone): return ""
"""
FASTAPI = """\
import fastapi
app = fastapi.FastAPI()
@app.get("/fares/{zone}")
def one(zone: int): return ""
"""
OPENAPI = """\
openapi: 3.0.3
info: {title: Tram, version: "1"}
paths:
  /fares/{id}:
    get:
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses: {"200": {description: A fare}}
"""
# The tests cannot tell `>` from `>=`. The example can, and it holds in the broken code too.
LIMIT = "def is_senior(age):\n    return age < 65\n"
LIMIT_TESTS = "def test_it():\n    assert is_senior(66) and is_senior(90) and not is_senior(64) and not is_senior(7)\n"
LIMIT_EXAMPLE = ">>> from tram.fares import *\n>>> is_senior(65) != is_senior(64)\nTrue\n"


def judged(project, change, deadline=None):
    with Project(project.root, {}) as opened:
        request = request_for(opened, [])
        project.write(change)
        with own_workspace(opened, request) as workspace:
            return conformity(equip(workspace), request.tree, request_for(opened, []).tree, deadline)


def witnesses(project, change):
    return sorted((one.constraint, one.witness) for one in judged(project, change).violations)


def test_examples_count_in_both_formats_and_only_if_they_held_before(project):
    start = "from tram.fares import fare"
    documents = {
        "README.md": f"\ufeff# Tram\r\n```pycon\r\n>>> {start}\r\n>>> fare(1, 2, 3)\r\n5\r\n```\r\n>>> 1\r\n2\r\n",
        "docs/use.rst": f"Use\n\n.. code-block:: python\n\n    {start}\n    assert fare(1, 1, 1) == 2\n",
        "docs/chance.md": ">>> import os; os.urandom(9)\nb''\n",
        "CHANGES.md": f">>> {start}\n>>> fare(1, 2, 3)\n5\n",
    }
    assert witnesses(project.write({**documents, "tram/fares.py": MENDED}), {"tram/fares.py": BROKEN}) == [
        ("docs", "README.md:4: the example `fare(1, 2, 3)` gives -1 instead of 5"),
        ("docs", "docs/use.rst:6: the example `assert fare(1, 1, 1) == 2` raises AssertionError"),
    ]


def test_an_example_that_no_longer_ends_is_a_witness(project):
    project.write({"README.md": ">>> from tram.fares import fare\n>>> fare(1, 1, 1)\n0\n"})
    endless = {"tram/fares.py": "def fare(*_):\n    while True: pass\n"}
    assert witnesses(project, endless) == [("docs", "README.md:2: the example `fare(1, 1, 1)` does not end")]


@pytest.mark.parametrize("app", [FLASK, FASTAPI], ids=["flask", "fastapi"])
def test_the_document_and_the_application_have_to_agree(project, app):
    project.write({"tram/web.py": app, "openapi.yaml": OPENAPI})
    assert [text for _, text in witnesses(project, {"tram/web.py": app.replace(".get", ".post")})] == [
        "openapi.yaml:1: GET /fares/{id} is documented and not served",
        f"openapi.yaml:1: POST /fares/{'<int:zone>' if app == FLASK else '{zone}'} is served and not documented",
    ]


def test_the_document_has_to_stay_valid_and_one_without_an_application_is_noted(project):
    project.write({"openapi.yaml": OPENAPI})
    found = judged(project, {"openapi.yaml": OPENAPI.replace("info:", "about:")})
    assert any("'info' is a required property" in one.witness for one in found.violations)
    assert "name it under `app`" in found.notes[0]


def test_only_new_complaints_of_the_projects_own_tools_count(project):
    old = "import os\n\n\ndef fare(zones: int) -> int:\n    return zones\n"
    tools = '\n[tool.ruff.lint]\nselect = ["F"]\n\n[tool.mypy]\n'
    project.write({"pyproject.toml": CONFIG + tools, "tram/fares.py": old})
    project.write({"tram/old.py": "import io\n"})
    harmless = {"tram/old.py": None, "tram/moved.py": "import io\n", "tests/test_new.py": "ZONES: int = ''\n"}
    new = "import re\n" + old.replace("return zones", "return str(zones)")
    found = witnesses(project, {"tram/fares.py": new, **harmless})
    assert [(rule, text.split(" ")[:2]) for rule, text in found] == [
        ("lint", ["tram/fares.py:1:", "ruff:"]),
        ("types", ["tram/fares.py:6:", "mypy:"]),
    ]


def test_a_command_counts_if_it_passed_before_and_writes_nothing_to_the_project(project):
    commands = ["touch made && ! grep -q '+ fee' tram/fares.py", "echo no; false"]
    found = judged(project.configure(f"commands = {json.dumps(commands)}"), {"tram/fares.py": MENDED})
    assert [one.witness for one in found.violations] == [f"`{commands[0]}` exits with 1"]
    assert ("without the change too" in found.notes[0], (project.root / "made").exists()) == (True, False)


def test_a_check_can_be_skipped_and_one_that_has_no_time_is_not_called_done(project):
    project.configure('commands = ["true"]\nskip-checks = ["docs"]').write({"README.md": ">>> 1\n1\n"})
    found = judged(project, {"tram/fares.py": MENDED}, time.time())
    assert (found.checked, found.unfinished) == ([], ["`true`"])


@pytest.mark.parametrize(
    ("after", "demanded", "said"),
    [
        ("def f(a, b=1, c=2): ...", "", None),
        ("def f(a, b): ...", "", "now needs `b`"),
        ("def f(a, c=1): ...", "", "no longer takes `b`"),
        ("def f(a, c=1): ...", "f() got an unexpected keyword argument 'c'", None),
        ("def f(a, *, b=1): ...", "", "no longer takes `b` in the same place"),
        ("async def f(a, b=1): ...", "", "is called in another way, with or without `await`"),
        ("def g(a, b=1): ...", "", "is gone"),
    ],
)
def test_a_public_signature_is_kept_unless_the_tests_demand_another(after, demanded, said):
    before = Source("tram/a.py", b"def f(a, b=1): ...\ndef _own(a): ...")
    found = signatures.broken(before, Source("tram/a.py", after.encode()), demanded)
    assert [text for _, text in found] == [f"the public f() {said}"] * bool(said)


def test_a_patch_that_spoils_an_example_is_backtracked_for_one_that_does_not(project):
    project.code(LIMIT, LIMIT_TESTS).write({"README.md": LIMIT_EXAMPLE})
    unchecked = project.configure('skip-checks = ["docs"]').fix()
    result = project.configure("").fix()
    assert (added(unchecked), added(result)) == (["return age > 65"], ["return age >= 65"])
    assert result.checks == ["the examples in README.md"]
    with Project(project.root, {}) as opened:
        assert Journal(opened.store).state(result.job).activations["backtracker"] >= 1


def test_a_failing_example_is_a_gap_if_that_is_asked_for(project):
    example = "```\n>>> from tram.fares import fare\n>>> fare(3, 5, 4), fare(7, 2, 9)\n(19, 23)\n\n```\n"
    project.code(BROKEN, "def test_it():\n    assert fare(3, 5, 0) == 15\n").write({"README.md": example})
    assert project.fix().status == "green"
    result = project.fix(docs=True, apply=True)
    assert (project.read(), [test.id for test in result.mended]) == (MENDED, ["README.md::examples"])
    assert project.json("verify", result.job)[1]["holds"]


def test_a_review_names_what_a_change_has_made_worse(project):
    project.write({"README.md": ">>> from tram.fares import fare\n>>> fare(1, 1, 1)\n0\n"}).commit()
    result = project.write({"tram/fares.py": MENDED}).review()
    assert (result.decision, [(one.rule, one.path) for one in result.findings]) == ("refine", [("docs", "README.md")])
