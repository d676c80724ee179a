"""`pforge tidy`, from the finding to the undoing."""

import json

import pytest

from pforge.engine.code.source import Source
from pforge.engine.tidy import removals
from pforge.engine.tidy.style import habits
from pforge.tidy.style import Style
from support import MENDED

DEAD = "\n\ndef _unused(zones):\n    return zones\n"
NEAT = "".join(
    f'def stop_{number}(name, zone=1):\n    label = "stop " + name\n    return dict(label=label, zone=zone), "x"\n\n\n'
    for number in range(8)
).removesuffix("\n\n")
ODD = {
    "single": NEAT.replace('"', "'"),
    "tabs": NEAT.replace("    ", "\t"),
    "narrow": NEAT.replace("    ", "  "),
    "crlf": NEAT.replace("\n", "\r\n"),
    "cramped-comma": NEAT.replace(", ", ","),
    "packed": NEAT.replace("\n\n\n", "\n"),
    "camel": NEAT.replace("stop_", "stopAt"),
}
LINES = {f"tram/line_{name}.py": NEAT for name in "abcde"}


@pytest.fixture
def green(project):
    return project.write({"tram/fares.py": MENDED})


def proposed(result):
    return {one["name"] for one in result["pieces"] if not one["kept"]}


def misfits(texts):
    style = Style({path: habits(Source(path, text.encode())) for path, text in texts.items()})
    return {path: set(found.habits) for path in texts if (found := style.deviation(path)).is_misfit}


@pytest.mark.parametrize("habit", ODD)
def test_a_misfit_is_one_that_differs_from_its_own_project(habit):
    assert misfits({**LINES, "odd.py": ODD[habit]}) == {"odd.py": {habit}}
    assert misfits({**dict.fromkeys(LINES, ODD[habit]), "odd.py": NEAT}) == {"odd.py": {habit}}


def test_what_a_formatter_writes_for_types_is_no_habit():
    typed = "def stop(zones: dict[str, int] = ZONES): ...\n\n\n" * 30
    assert misfits({**LINES, "typed.py": typed + NEAT}) == {}


def test_a_project_of_two_minds_has_no_misfit():
    assert misfits({**LINES, **{f"other/{path}": ODD["single"] for path in LINES}}) == {}


@pytest.mark.parametrize(
    ("after", "objection"),
    [
        ("import os\ndef f(): return ( os.sep )\n", ""),
        ("def f(): return os.sep\ndef _g(): pass\n", "`os` is still used"),
        ("import os\ndef f(): return os.pathsep\n", "it changes what the code does"),
        ("import os\ndef f(:\n", "it does not parse"),
    ],
)
def test_a_tidying_may_only_remove_and_lay_out(after, objection):
    before = Source("a.py", b"import os\ndef f(): return os.sep\ndef _g(): pass\n")
    assert removals.objection(before, Source("a.py", after.encode())) == objection


def test_a_proposal_is_proven_written_and_undone(green):
    untidy = {
        "tram/fares.py": f"import os\n\n\n{MENDED}{DEAD}",
        "tram/fares.py.orig": "x",
        "tram/odd.py": ODD["single"],
    }
    before = green.write({**LINES, **untidy}).contents()
    (green.root / "tram/fares.py.orig").chmod(0o600)
    code, result = green.json("tidy")
    assert (code, proposed(result), green.contents()) == (1, {"os", "_unused", "fares.py.orig", "tram/odd.py"}, before)
    assert "100% of its strings are in single quotes, against 0%" in green.run("show", result["job"]).stdout
    assert green.run("approve", result["job"]).returncode == 0
    assert (green.read(), green.read("tram/odd.py"), "tram/fares.py.orig" in green.contents()) == (MENDED, NEAT, False)
    assert green.json("verify", result["job"])[1]["holds"]
    assert green.json("replay", result["job"])[1]["same"]
    assert (green.run("undo").returncode, green.contents()) == (0, before)
    assert (green.root / "tram/fares.py.orig").stat().st_mode & 0o777 == 0o600
    green.run("reject", result["job"])
    code, again = green.json("tidy")
    assert (code, {one["kept"] for one in again["pieces"]}) == (0, {"you have rejected that"})


def test_a_piece_that_the_suite_needs_is_blamed_and_the_others_go(green):
    counting = "def test_it():\n    with open('tram/fares.py') as file:\n        assert file.read().count('def') == 2\n"
    green.write({"tram/fares.py": f"import os\nimport re\n\n\n{MENDED}{DEAD}", "tests/test_size.py": counting})
    code, result = green.json("tidy", "--apply")
    assert (code, proposed(result), green.read()) == (0, {"os", "re"}, MENDED + DEAD)
    assert "test_it" in result["pieces"][-1]["kept"]


def test_a_red_suite_proves_nothing(project):
    done = project.write({"tram/fares.py.orig": "x"}).run("tidy", "--apply")
    assert (done.returncode, "Run `pforge fix` first" in done.stdout, project.read("tram/fares.py.orig")) == (
        1,
        True,
        "x",
    )


def test_a_model_can_keep_a_piece(green, server):
    green.write({"tram/fares.py": f"import os\n\n\n{MENDED}{DEAD}"})
    result = green.json("tidy", "--model", server.says("KEEP 2: a hook\nKEEP 99").model)[1]
    assert [(one["name"], one["kept"]) for one in result["pieces"]] == [
        ("os", ""),
        ("_unused", "the model would keep it: a hook"),
    ]


def test_a_fleet_tidies_and_its_proposal_removes_a_file_here(served, green):
    green.write({**LINES, "tram/fares.py.bak": "x", "tram/odd.py": ODD["tabs"]})
    result = served.fix(green.root, task="pforge.tidy")
    assert proposed(result) == {"fares.py.bak", "tram/odd.py"}, json.dumps(result)
    assert served.pforge("approve", result["job"], cwd=green.root).returncode == 0
    assert ("tram/fares.py.bak" in green.contents(), green.read("tram/odd.py")) == (False, NEAT)
