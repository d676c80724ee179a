import base64
import shutil
from pathlib import Path

import pytest

from pforge.proof import diff
from pforge.proof.document import Claim, Proof, Splice
from pforge.records.results import ChangedFile
from pforge.storage.store import digest_of
from support import BASE, BROKEN, MENDED, TESTS, Project


@pytest.fixture
def proof(project, tmp_path):
    return Path(shutil.copy(project.fix().proof, tmp_path / "proof.json"))


def forge(proof, **changes):
    proof.write_text(Proof.model_validate_json(proof.read_text()).model_copy(update=changes).sealed().model_dump_json())


def another_patch(path, before, after):
    old, new = before.encode(), after.encode()
    return {
        "splices": [Splice(path=path, start=0, old=base64.b64encode(old).decode(), new=base64.b64encode(new).decode())],
        "files": [ChangedFile(path=path, before=digest_of(old), after=digest_of(new))],
        "diff": diff.readable(path, old, new),
    }


def problems(project, proof):
    code, found = project.json("verify", proof)
    assert (code, found["holds"]) == (1, False)
    return " ".join(found["problems"])


def test_a_proof_holds_on_another_copy_before_and_after_its_patch(proof, tmp_path):
    clone = Project(tmp_path / "clone").write({**BASE, "saved.diff": "unrelated"})
    assert clone.json("verify", proof)[1]["holds"]
    code, found = clone.write({"tram/fares.py": MENDED}).json("verify", proof)
    assert (code, found["applied"], found["mended"]) == (0, True, 1)


def test_an_altered_proof_is_rejected(project, proof):
    proof.write_text(proof.read_text().replace("+ fee", "* fee"))
    assert "seal" in problems(project, proof)
    forge(proof)
    assert "do not agree" in problems(project, proof)
    proof.write_text("{")
    assert "not a proof" in problems(project, proof)


def test_another_tree_is_rejected(project, proof):
    assert "differs in conftest.py" in problems(project.write({"conftest.py": ""}), proof)
    assert "differs in tests/test_fares.py" in problems(
        project.write({"conftest.py": None, "tests/test_fares.py": TESTS + "\n"}), proof
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (another_patch("tram/fares.py", BROKEN, BROKEN.replace("- fee", "+ 2 * fee")), "mends no test"),
        (
            another_patch("tests/test_fares.py", TESTS, TESTS.replace("def test_with_", "def off_")),
            "not the project's source",
        ),
        ({"mended": [Claim(key="tests/test_fares.py::test_without_fee#0", id="test_without_fee")]}, "is not mended"),
    ],
)
def test_a_false_proof_with_a_true_seal_is_rejected(project, proof, changes, words):
    forge(proof, **changes)
    assert words in problems(project, proof)
