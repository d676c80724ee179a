"""Too much input, and disks that fail. Each command runs under a cap on memory."""

import os
import shlex
import shutil
import subprocess

import pytest

from support import BROKEN, COMMAND, MENDED, has_level

PFORGE = f"ulimit -d {1 << 20}; {shlex.join(COMMAND)}"
needs_mounts = pytest.mark.skipif(not has_level("bubblewrap"), reason="this machine has no bubblewrap")


def shell(project, script, *mounts):
    wrapper = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts)] if mounts else []
    done = subprocess.run([*wrapper, "sh", "-c", script], cwd=project.root, capture_output=True, text=True, timeout=200)
    assert "Traceback" not in done.stdout + done.stderr
    return done


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("reflect capture < /dev/zero", 2),
        ("reflect capture --episodes /dev/zero", 2),
        ("hook < /dev/zero", 1),
        ("verify /dev/zero", 2),
        ("fix --from-junit /dev/zero", 2),
    ],
)
def test_an_endless_payload_is_refused(project, command, code):
    done = shell(project, f"{PFORGE} {command}")
    assert (done.returncode, "is larger than" in done.stderr) == (code, True)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a/" * 101 + "b.txt": ""}, "nested more than 100 deep"),
        ({"pyproject.toml": "a = " + "[" * 5000 + "]" * 5000}, "pyproject.toml cannot be read"),
        ({"tram/table.py": b"a = 1\n" * 3_000_000}, "table.py is larger than 16 MB"),
    ],
    ids=["folders", "settings", "source"],
)
def test_too_deep_or_too_large_a_project_is_refused(project, files, words):
    done = shell(project.write(files), f"{PFORGE} fix")
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_deep_expression_and_a_flood_of_output_do_not_stop_a_repair(project):
    deep = "\n\ndef total(n):\n    return " + " + ".join(["n"] * 900) + "\n"
    noisy = "from tram.fares import *\ndef test_it():\n    print('x' * 30_000_000)\n    assert total(1) == 900\n"
    project.write({"tram/fares.py": BROKEN + deep, "tests/test_noise.py": noisy})
    assert shell(project, f"{PFORGE} fix --apply").returncode == 0
    assert project.read() == MENDED + deep


@needs_mounts
def test_a_read_only_project_gets_its_patch_and_stays_as_it_is(project, tmp_path):
    before, mounts = project.contents(), ("--ro-bind", project.root, project.root)
    assert "--cache-dir" in shell(project, f"{PFORGE} fix", *mounts).stderr
    cache = f"--cache-dir {tmp_path / 'jobs'}"
    done = shell(project, f"{PFORGE} fix --apply {cache}", *mounts)
    assert (done.returncode, "Read-only" in done.stderr, project.contents()) == (2, True, before)
    (waiting,) = project.json("proposals", *cache.split())[1]["proposals"]
    shell(project, f"{PFORGE} approve {waiting['job']} {cache}", "--bind", project.root, project.root)
    assert project.contents() == {**before, "tram/fares.py": MENDED.encode()}


@needs_mounts
def test_a_full_disk_loses_neither_the_file_nor_the_patch(project, tmp_path):
    job, disk = project.fix().job, tmp_path / "disk"
    shutil.copytree(project.root, disk)
    script = f"""
        cp -a {disk}/. . && cat /dev/zero > .pforge/ballast
        {PFORGE} approve {job}; echo $?; {PFORGE} fix --apply; echo $?; cat tram/fares.py; ls -A tram
        rm .pforge/ballast; {PFORGE} approve {job} >&2; cat tram/fares.py
    """
    done = shell(project, script, "--size", 8 << 20, "--tmpfs", project.root)
    assert done.stdout == f"2\n2\n{BROKEN}__init__.py\nfares.py\n{MENDED}"


def test_a_damaged_store_is_named_and_the_way_out_works(project):
    job = project.fix().job
    for blob in (project.root / ".pforge/objects").iterdir():
        os.truncate(blob, blob.stat().st_size // 2)
    assert (project.run("approve", job).returncode, project.read()) == (2, BROKEN)
    (journal := project.root / ".pforge/journal.sqlite").write_bytes(b"not a database" * 100)
    assert f"{journal} cannot be used" in project.run("fix").stderr
    journal.rename(journal.with_suffix(".old"))
    assert (project.run("fix", "--apply").returncode, project.read()) == (0, MENDED)
