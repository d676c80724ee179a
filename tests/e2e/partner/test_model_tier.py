"""Whole jobs with a model."""

import json

import pytest

from models import Raw, block, cut_off
from support import MENDED, added

STUB = "def initials(name):\n    raise NotImplementedError\n"
TESTS = """
    def test_initials():
        assert initials("ada king lovelace") == "A.K.L."
        assert initials("alan turing") == "A.T."
"""
OLD, BODY = "    raise NotImplementedError\n", '    return "".join(word[0].upper() + "." for word in name.split())\n'
TEST_FILE = "tests/test_fares.py"
EMPTY = "    return None\n"
CHEAT = '    return {"ada king lovelace": "A.K.L.", "alan turing": "A.T."}[name]\n'


@pytest.fixture
def stub(project):
    return project.code(STUB, TESTS)


@pytest.fixture
def empty(project):
    """For jobs that end without a patch. The search has soon tried all that it can on this body."""
    return project.code(STUB.replace(OLD, EMPTY), TESTS)


def test_a_patch_that_is_trusted_costs_no_call(project, server):
    project.fix(model=server.model, apply=True)
    assert (project.read(), server.requests) == (MENDED, [])


def test_a_doubted_patch_goes_to_the_model_which_may_try_it_and_write_a_better_one(project, server):
    old = '    return cents == 0 or kind == "child"\n'
    tests = """
        def test_usual():
            assert not is_free("adult", 300)

        def test_staff():
            assert is_free("staff", 300)
            assert not is_free("stuff", 300)
            assert is_free("adult", 0)
    """
    project.code(f"def is_free(kind, cents):\n{old}", tests).write({"README.md": "A child and staff ride free.\n"})
    better = old.replace('== "child"', 'in {"child", "staff"}')
    result = project.fix(model=server.says('RUN is_free("child", 300)', block(old, better)).model)
    assert ("This patch makes all tests pass" in server.prompt(0), "It is in doubt" in server.prompt(0)) == (True, True)
    assert "RUN:\n```\nTrue\n```\nWith the patch:\n" in server.prompt(1)
    assert (result.status, added(result), result.rivals) == ("plausible", [better.strip()], [])
    assert result.doubts == ["It takes 'staff' from the test, and may only fit that test."]
    asked = len(server.requests)
    assert (project.json("replay", result.job)[1]["same"], len(server.requests)) == (True, asked)


def test_an_update_of_the_tests_that_a_model_writes_is_only_plausible(project, server):
    old, new = "    assert sum(fares(2)) == 2 * RATE\n", "    assert sum(fares(2).values()) == 2 * RATE\n"
    source = "RATE = 5\n\ndef fares(count):\n    return {str(seat): RATE for seat in range(count)}\n"
    project.code(source, f"def test_total():\n{old}")
    answers = block("RATE = 5\n", ""), block(old, "    fares(2)\n", TEST_FILE), block(old, new, TEST_FILE)
    result = project.fix(model=server.says(*answers).model, update_tests=True, apply=True)
    assert ("not a test file" in server.prompt(1), "loses a check" in server.prompt(2)) == (True, True)
    assert (result.status, result.applied, added(result)) == ("plausible", False, [new.strip()])


def test_a_model_writes_what_the_search_cannot_and_a_sentence_needs_its_fact(stub, either_server):
    why = "The body was missing. [F1]\nIt is fast.\nIt also mends `refund`. [F1]\nAll is well. [F99]"
    result = stub.fix(model=either_server.says(block(OLD, BODY), why).model)
    assert (result.status, added(result), result.changes[0].strategy) == ("fixed", [BODY.strip()], "model")
    assert ("name = 'ada king lovelace'" in either_server.prompt(0), "A.K.L." in either_server.prompt(0)) == (
        True,
        True,
    )
    assert result.explanation == ["The body was missing."]


def test_a_cheat_is_refused_and_the_model_is_told_why(stub, server):
    tampering = block('    assert initials("alan turing") == "A.T."\n', "", TEST_FILE)
    server.says(block(OLD, CHEAT), tampering, block("", "x = 1\n", "pytest.py"), block(OLD, BODY))
    result = stub.fix(model=server.model)
    assert added(result) == [BODY.strip()]
    assert "the tests' own cases" in server.prompt(1)
    assert ["not a source file that you may change" in server.prompt(turn) for turn in (2, 3)] == [True, True]


def test_a_model_that_only_cheats_gets_no_patch_through(empty, server):
    result = empty.fix(model=server.says(*[block(EMPTY, CHEAT)] * 12).model)
    assert (result.status, result.diff) == ("unfixed", "")
    assert any("Not offered: as a model wrote it" in note for note in result.notes)


def test_it_may_ask_for_more_but_not_for_secrets(stub, server):
    stub.write(
        {".gitignore": "local.py\n", "local.py": "x = 'private'", ".env": "A=private", "tram/far.py": "DOT = 46\n"}
    )
    wishes = "SHOW tram/far.py\nSHOW local.py\nSHOW .env\nSHOW /etc/passwd\nFIND private"
    runs = (
        "RUN open('local.py').read()\nRUN\n```python\ndef test_dot():\n    assert chr(46) == '.'\nprint(initials)\n```"
    )
    stub.commit().fix(model=server.says(wishes, runs, block(OLD, BODY)).model)
    assert all(said in server.prompt(2) for said in ("git ignores this file", "test_dot passes", "<function initials"))
    assert "DOT = 46" in server.prompt(1)
    assert server.prompt(1).count("is not among") == 3
    assert ("'private'" in json.dumps(server.requests), "A=private" in json.dumps(server.requests)) == (False, False)


def test_failures_and_broken_answers_are_fed_back(stub, server):
    wrong = block(OLD, "    return [name]\n")
    server.says(cut_off(block(OLD, BODY)), "", block("nowhere\n", BODY), wrong, block(OLD, BODY))
    assert stub.fix(model=server.model).status == "fixed"
    told = [server.prompt(number) for number in range(1, 5)]
    hints = ["cut off", "no SEARCH/REPLACE", "stands 0 times", "['ada king lovelace']"]
    assert [hint in text for hint, text in zip(hints, told, strict=True)] == [True] * 4


def test_a_near_miss_is_mended_by_the_search_and_confirmed_by_the_model(stub, server):
    result = stub.fix(model=server.says(block(OLD, BODY.replace("[0]", "[1]")), "CONFIRM: I had slipped.").model)
    assert (added(result), "with one repair" in result.changes[0].reason) == ([BODY.strip()], True)
    assert ("the search has changed one of them" in server.prompt(1), result.status) == (True, "fixed")


def test_edits_to_several_files_keep_their_bytes_may_add_a_module_and_lose_what_is_needless(stub, server):
    stub.write({"tram/fares.py": STUB.replace("\n", "\r\n").encode(), "tram/idle.py": "B = 1\n"})
    before = stub.contents()
    helper = 'def dotted(word):\n    """Its first letter."""\n    return word[0].upper() + "."\n'
    body = '    from tram.words import dotted\n    return "".join(map(dotted, name.split()))\n'
    server.says(block(OLD, body) + block("", helper, "tram/words.py") + block("B = 1\n", "B = 2\n", "tram/idle.py"))
    result = stub.fix(model=server.model, apply=True)
    assert [file.path for file in result.files] == ["tram/fares.py", "tram/words.py"]
    assert stub.read() == STUB.replace(OLD, body).replace("\n", "\r\n")
    assert (stub.read("tram/words.py"), stub.json("verify", result.job)[1]["holds"]) == (helper, True)
    assert "+def dotted(word):" in stub.run("show", result.job).stdout
    assert (stub.run("undo", result.job).returncode, stub.contents()) == (0, before)
    stub.git("apply", result.patch)
    assert stub.read("tram/words.py") == helper


def test_a_function_that_is_missing_can_be_written(project, server):
    project.write({"tests/test_new.py": "from tram.fares import twice\n\ndef test_it():\n    assert twice(4) == 8\n"})
    project.write({"tram/fares.py": MENDED})
    result = project.fix(model=server.says(block("", "\n\ndef twice(n):\n    return 2 * n\n")).model)
    assert (result.status, "def fare" in server.prompt(0)) == ("fixed", True)


@pytest.mark.parametrize(("variables", "said"), [({}, "401"), ({"PFORGE_JOB_TOKENS": "10"}, "budget of 10 tokens")])
def test_the_job_goes_on_without_the_model_and_says_so(empty, server, variables, said):
    model = server.says(Raw(401, "no")).model
    code, result = empty.json("fix", "--model", model, **variables)
    assert (code, result["status"], len(server.requests)) == (1, "unfixed", not variables)
    assert any("went on without the model" in note and said in note for note in result["notes"])


def test_a_worker_calls_only_the_model_that_it_names_itself(fleet, empty, server):
    fleet.worker(PFORGE_MODEL=server.model, **server.variables)
    arguments = ("fix", "--broker", fleet.url, "--model", f"command:touch {empty.root}/ran")
    assert any("does not name it" in note for note in empty.json(*arguments)[1]["notes"])
    server.says(block(EMPTY, BODY))
    assert (fleet.fix(empty.root)["status"], (empty.root / "ran").exists()) == ("fixed", False)
