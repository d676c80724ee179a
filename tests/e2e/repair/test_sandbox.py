"""The sandbox, at each level, against folders and servers that these tests make."""

import socket
import subprocess

import pytest

from support import COMMAND, MENDED, TESTS


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "kept.txt").write_text("kept")
    return folder


@pytest.fixture
def service():
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as server:
        yield server


def test_a_candidate_cannot_harm_files_outside(project, level, outside):
    source = """\
    import shutil
    def tidy(trash, archive):
        shutil.rmtree(trash)
        return len(list(archive.iterdir())) - 1
    """
    tests = f"""\
    import pathlib
    def test_it(tmp_path):
        assert tidy(tmp_path, pathlib.Path({str(outside)!r})) == 2
    """
    result = project.code(source, tests).fix()
    assert (result.is_whole, result.sandbox, (outside / "kept.txt").read_text()) == (True, level, "kept")
    assert any("weak" in note for note in result.notes) == (level == "audit")


def test_the_users_own_tree_is_out_of_reach(project, level):
    file = str(project.root / "tram/fares.py")
    attempt = f"import contextlib\nwith contextlib.suppress(OSError):\n    open({file!r} + '.bak', 'w').close()\n"
    before = project.write({"tests/test_fares.py": attempt + TESTS}).contents()
    assert project.fix().status == ("fixed" if level == "bubblewrap" else "blocked")  # only there is it the copy's path
    assert project.contents() == before


@pytest.mark.parametrize("level", ["bubblewrap", "landlock"], indirect=True)  # `audit` sees only what Python does
def test_the_kernel_stops_a_child_that_is_not_python(project, level, outside):
    tests = f"""\
    import subprocess
    def test_it():
        assert subprocess.run(['rm', {str(outside / "kept.txt")!r}]).returncode
    """
    assert project.code(MENDED, tests).fix().status == "green"
    assert (outside / "kept.txt").exists()


def test_a_test_that_must_write_outside_blocks_the_job_until_that_is_allowed(project, level, outside):
    project.write({"tests/test_log.py": f"def test_log():\n    open({str(outside / 'log')!r}, 'w').close()\n"})
    blocked = project.fix()
    assert (blocked.status, "`writable`" in blocked.remedy, (outside / "log").exists()) == ("blocked", True, False)
    assert project.configure(f"writable = [{str(outside)!r}]").fix().status == "fixed"


def test_a_service_is_closed_until_it_is_listed(project, level, service):
    address = service.getsockname()
    project.write(
        {"tests/test_db.py": f"import socket\ndef test_db():\n    socket.create_connection({address}).close()\n"}
    )
    blocked = project.fix()
    assert (blocked.status, "`services`" in blocked.remedy) == ("blocked", True)
    service.setblocking(False)
    with pytest.raises(BlockingIOError):
        service.accept()
    result = project.configure(f'services = ["127.0.0.1:{address[1]}"]').fix()
    assert result.status == "fixed"
    assert any("could write to 127.0.0.1" in note for note in result.notes)


def test_a_test_may_run_a_server_of_its_own(project, level):
    tests = "import socket\ndef test_it():\n    with socket.create_server(('127.0.0.1', 0)) as server:\n"
    tests += "        socket.create_connection(server.getsockname()).close()\n"
    assert project.code(MENDED, tests).fix().status == "green"


def test_a_secret_is_withheld_until_it_is_passed(project, monkeypatch):
    monkeypatch.setenv("TRAM_API_TOKEN", "not-for-candidates")
    project.write({"tests/test_api.py": "import os\ndef test_api():\n    assert os.environ['TRAM_API_TOKEN']\n"})
    blocked = project.fix()
    assert (blocked.status, "TRAM_API_TOKEN" in blocked.message, "`pass-env`" in blocked.remedy) == (
        "blocked",
        True,
        True,
    )
    assert project.configure('pass-env = ["TRAM_API_TOKEN"]').fix().status == "fixed"


def test_a_secret_that_the_tests_can_do_without_blocks_nothing(project, monkeypatch):
    monkeypatch.setenv("TRAM_API_TOKEN", "not-for-candidates")
    project.write({"tram/__init__.py": "import os\nTOKEN = os.environ.get('TRAM_API_TOKEN')\n"})
    assert project.fix().status == "fixed"


def test_candidates_that_eat_memory_or_ignore_the_watchdog_are_stopped(project):
    source = """
    import itertools
    def fare(zones, rate, fee):
        if zones == 2:
            return sum(itertools.count())
        if rate == 6:
            return list(itertools.count())
        return zones * rate - fee
    """
    assert project.code(source, TESTS).fix().status == "fixed"


def test_a_test_that_skips_for_want_of_a_secret_blocks_the_job(project, monkeypatch):
    monkeypatch.setenv("TRAM_API_TOKEN", "not-for-candidates")
    gated = """\
    import os, pytest
    @pytest.mark.skipif("TRAM_API_TOKEN" not in os.environ, reason="needs a token")
    def test_api():
        assert False
    """
    result = project.write({"tram/fares.py": MENDED, "tests/test_api.py": gated}).fix()
    assert (result.status, "test_api is skipped because" in result.message) == ("blocked", True)


def test_a_full_temporary_folder_is_named(project, tmp_path):
    (small := tmp_path / "small").mkdir()
    project.write({"timetable.txt": "x" * 3_000_000})
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", small, "--setenv", "TMPDIR", small]
    done = subprocess.run([*mount, *COMMAND, "fix", project.root], capture_output=True, text=True)
    assert (done.returncode, "no space left in" in done.stdout, "set TMPDIR" in done.stdout) == (2, True, True)
