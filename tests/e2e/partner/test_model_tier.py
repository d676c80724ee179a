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
EMPTY = "    return None\n"
CHEAT = '    return {"ada king lovelace": "A.K.L.", "alan turing": "A.T."}[name]\n'


@pytest.fixture
def stub(project):
    return project.code(STUB, TESTS)


@pytest.fixture
def empty(project):
    """For jobs that end without a patch. The search has soon tried all that it can on this body."""
    return project.code(STUB.replace(OLD, EMPTY), TESTS)


def test_the_search_goes_first_and_a_sentence_needs_its_fact(project, server):
    server.says("The fee was subtracted. [F1]\nIt is fast.\nIt also mends `refund`. [F1]\nAll is well. [F99]")
    result = project.fix(model=server.model, apply=True)
    assert (project.read(), len(server.requests), result.explanation) == (MENDED, 1, ["The fee was subtracted."])


def test_a_model_writes_what_the_search_cannot(stub, either_server):
    result = stub.fix(model=either_server.says(block(OLD, BODY)).model)
    assert (result.status, added(result), result.changes[0].strategy) == ("fixed", [BODY.strip()], "model")
    assert ("name = 'ada king lovelace'" in either_server.prompt(0), "A.K.L." in either_server.prompt(0)) == (
        True,
        True,
    )
    assert stub.json("verify", result.job)[1]["holds"]
    asked = len(either_server.requests)
    assert (stub.json("replay", result.job)[1]["same"], len(either_server.requests)) == (True, asked)


def test_a_cheat_is_refused_and_the_model_is_told_why(stub, either_server):
    tampering = block('    assert initials("alan turing") == "A.T."\n', "", "tests/test_fares.py")
    either_server.says(block(OLD, CHEAT), tampering, block(OLD, BODY))
    result = stub.fix(model=either_server.model)
    assert added(result) == [BODY.strip()]
    assert "the tests' own cases" in either_server.prompt(1)
    assert "not a source file that you may change" in either_server.prompt(2)


def test_a_model_that_only_cheats_gets_no_patch_through(empty, server):
    result = empty.fix(model=server.says(*[block(EMPTY, CHEAT)] * 12).model)
    assert (result.status, result.diff) == ("unfixed", "")
    assert any("Not offered: as a model wrote it" in note for note in result.notes)


def test_it_may_ask_for_more_but_not_for_secrets(stub, server):
    stub.write(
        {".gitignore": "local.py\n", "local.py": "x = 'private'", ".env": "A=private", "tram/far.py": "DOT = 46\n"}
    )
    wishes = "SHOW tram/far.py\nSHOW local.py\nSHOW .env\nSHOW /etc/passwd\nFIND private"
    stub.commit().fix(model=server.says(wishes, block(OLD, BODY)).model)
    assert "DOT = 46" in server.prompt(1)
    assert server.prompt(1).count("is not among") == 3
    assert ("'private'" in json.dumps(server.requests), "A=private" in json.dumps(server.requests)) == (False, False)


def test_failures_and_broken_answers_are_fed_back(stub, either_server):
    wrong = block(OLD, "    return [name]\n")
    either_server.says(cut_off(block(OLD, BODY)), "", block("nowhere\n", BODY), wrong, block(OLD, BODY))
    assert stub.fix(model=either_server.model).status == "fixed"
    told = [either_server.prompt(number) for number in range(1, 5)]
    hints = ["cut off", "no SEARCH/REPLACE", "stands 0 times", "['ada king lovelace']"]
    assert [hint in text for hint, text in zip(hints, told, strict=True)] == [True] * 4


def test_a_near_miss_is_mended_by_the_search(stub, server):
    result = stub.fix(model=server.says(block(OLD, BODY.replace("[0]", "[1]"))).model)
    assert (added(result), "with one repair" in result.changes[0].reason) == ([BODY.strip()], True)


def test_edits_to_several_files_keep_their_bytes_and_lose_what_is_needless(stub, server):
    stub.write(
        {"tram/fares.py": STUB.replace("\n", "\r\n").encode(), "tram/words.py": "A = 1\n", "tram/idle.py": "B = 1\n"}
    )
    helper = 'def dotted(word):\n    """Its first letter."""\n    return word[0].upper() + "."\n'
    body = '    from tram.words import dotted\n    return "".join(map(dotted, name.split()))\n'
    server.says(block(OLD, body) + block("", helper, "tram/words.py") + block("B = 1\n", "B = 2\n", "tram/idle.py"))
    result = stub.fix(model=server.model, apply=True)
    assert [file.path for file in result.files] == ["tram/fares.py", "tram/words.py"]
    assert stub.read() == STUB.replace(OLD, body).replace("\n", "\r\n")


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
