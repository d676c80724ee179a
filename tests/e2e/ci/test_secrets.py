"""Planted secrets reach no output, no archive of the project, no model and no Redis."""

import subprocess
import sys
import tarfile

import pytest

from models import block
from support import CONFIG, MENDED, Project, added

SECRETS = (b"plum4817tart", b"fig9034flan", b"lime2265pie", b"date7781cake")
FILES = {
    "pyproject.toml": f'{CONFIG}\n[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n',
    ".gitignore": ".env\nlogin.txt\n",
    ".env": "DB_PASSWORD=plum4817tart\nPARTNER=fig9034flan\nUNUSED=date7781cake\n",
    "login.txt": "lime2265pie",
    "tests/test_login.py": """
        import pytest
        from tram.fares import fare

        ENV = dict(line.split("=") for line in open(".env").read().split())

        @pytest.mark.parametrize("partner", [ENV["PARTNER"]])
        def test_receipt(partner):
            assert f"{partner}: {fare(3, 5, 4)}" == f"{partner}: 19"

        def test_login():
            if fare(7, 2, 9) != 23:
                raise OSError(f"{ENV['DB_PASSWORD']} is refused, as is password={open('login.txt').read()}")
    """,
}


@pytest.fixture(autouse=True)
def one_engine(plain_environment, monkeypatch):
    monkeypatch.setenv("PFORGE_JOBS", "1")


def found_in(data):
    return [secret for secret in SECRETS if secret in data]


def sdist_of(project, tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path / "dist"]
    subprocess.run(command, cwd=project.root, check=True, capture_output=True)
    with tarfile.open(next((tmp_path / "dist").iterdir())) as archive:
        assert any(name.endswith(".pforge/journal.sqlite") for name in archive.getnames())
        return b"".join(archive.extractfile(member).read() for member in archive if member.isfile())


def test_a_fix_leaves_no_secret_in_an_output_a_prompt_or_an_sdist(project, server, tmp_path):
    stub = "def fare(zones, rate, fee):\n    return 0\n"
    project.write(FILES | {"tram/fares.py": stub}).commit()
    done = project.run("fix", "--apply", "--model", server.says(block(stub, MENDED), "It is mended. [F1]").model)
    job = project.json("jobs")[1]["jobs"][0]["job"]
    shown = [done, project.run("show", job, "--html", "--output-file", tmp_path / "page")]
    for form in ("text", "json", "sarif", "junit", "github", "markdown"):
        shown.append(project.run("show", job, "--output-format", form))
    said = "".join(one.stdout + one.stderr for one in shown) + (tmp_path / "page").read_text() + server.prompt(0)
    assert (project.read(), found_in(said.encode()), "[redacted] is refused" in said) == (MENDED, [], True)
    assert project.json("verify", job)[1]["holds"]
    assert found_in(sdist_of(project, tmp_path)) == []


def test_a_fix_on_a_fleet_leaves_no_secret_in_redis(project, served, tmp_path):
    project.write(FILES)  # there is no repository
    result = served.json("fix", "--broker", served.url, cwd=project.root)
    assert (result["status"], len(result["mended"])) == ("fixed", 3)
    assert found_in(served.everything()) + found_in(sdist_of(project, tmp_path)) == []


def test_what_a_submodule_ignores_reaches_neither_a_model_nor_redis(project, server, served):
    private = 'def check(fare):\n    login = "lime2265pie"\n    assert fare == sorted(login[:2])\n'
    Project(project.root / "vendor").write({".gitignore": "local.py\n"}).commit().write({"local.py": private})
    source = "from vendor import local\n\ndef fare(zones):\n    local.check(zones)\n"
    project.code(source, "def test_fare():\n    fare(3)\n").commit()
    project.fix(model=server.says(*["I give up."] * 12).model)
    served.json("fix", "--broker", served.url, cwd=project.root)
    assert "local.check(zones)" in server.prompt(0)
    assert found_in(server.prompt(0).encode() + served.everything()) == []


def test_the_search_reads_a_message_as_it_was(project):
    source = "def address(word):\n    return 'password=' + word + ';prt=5432'\n"
    tests = """
        def test_address():
            word = open(".env").read().partition("=")[2]
            assert address(word) == f"password={word};port=5432"
            assert address(word * 2) == f"password={word * 2};port=5432"
    """
    result = project.code(source, tests).write({".env": "DB_PASSWORD=plum4817tart"}).fix()
    assert added(result) == ["return 'password=' + word + ';port=5432'"]


def test_a_model_sees_a_dummy_password_and_edits_a_line_whose_key_it_saw_masked(project, server):
    key = "ghp_" + "a1" * 12
    source = f'def login(name):\n    return dict(password="hunter22", key="{key}", name=None)\n'
    tests = """
        def test_login():
            assert [login(one)["name"] for one in ("ada king", "alan turing")] == ["A.K.", "A.T."]
    """
    old = '    return dict(password="hunter22", key="[redacted]", name=None)\n'
    new = old.replace("None", '"".join(word[0].upper() + "." for word in name.split())')
    result = project.code(source, tests).fix(model=server.says(block(old, new)).model)
    assert (added(result), old in server.prompt(0)) == ([new.strip().replace("[redacted]", key)], True)


def test_a_review_keeps_no_secret_of_a_transcript(project, tmp_path):
    project.write(FILES).commit().write({"tram/fares.py": MENDED})
    (tmp_path / "talk.jsonl").write_text('{"role": "assistant", "content": "The partner is fig9034flan."}\n')
    assert project.json("review", "--transcript", tmp_path / "talk.jsonl")[1]["decision"] == "accept"
    stored = sdist_of(project, tmp_path)
    assert (found_in(stored), b"The partner is [redacted]." in stored) == ([], True)
