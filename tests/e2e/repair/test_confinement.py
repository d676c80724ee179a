"""Suites that pass under plain pytest. The sandbox lets them pass or blocks the job, and never leads to a patch."""

import os
import pty
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from pforge.passwords import password_folder
from pforge.sandbox import launch, ports
from support import COMMAND, MENDED, TESTS

CHECKED = "def works():\n    try:\n        {}\n    except Exception:\n        return False\n    return True\n"
IMPORTS = "import ctypes, os, socket, sqlite3, subprocess, sys\n"
# Connects as a database driver written in C does, unseen by Python's audit hook.
C_CLIENT = """
def connect(family, address):
    with socket.socket(family) as one:
        raw = int(family).to_bytes(2, sys.byteorder) + address
        assert ctypes.CDLL(None).connect(one.fileno(), raw, len(raw)) == 0
"""


@pytest.fixture(params=["bubblewrap", "landlock"])
def kernel(request, monkeypatch):
    monkeypatch.setenv("PFORGE_SANDBOX", request.param)
    return request.param


@pytest.fixture
def outside():
    """Not under /tmp, where the sandbox lets the tests write to a copy."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def catching(project, statement):
    """Right code that carries on when the statement fails, with a test that one edit would satisfy."""
    return project.code(IMPORTS + C_CLIENT + CHECKED.format(statement), "def test_it():\n    assert works()\n")


def assert_blocked(result, setting, subject=""):
    assert (result.status, getattr(result, "diff", "")) == ("blocked", "")
    assert setting in result.remedy
    assert subject in result.message


@pytest.mark.parametrize(
    "statement",
    [
        "sqlite3.connect('{}/cache').execute('create table seen (word)')",
        "subprocess.run(['sh', '-c', 'cd {}; echo > cache'], check=True)",
        "subprocess.run([sys.executable, '-c', 'open(\"{}/cache\", \"w\")'], check=True)",
        "assert os.access('{0}', os.W_OK) and ctypes.CDLL(None).mkdir(b'{0}/cache', 0o700) == 0",
    ],
    ids=["sqlite", "shell", "python child", "c after asking"],
)
def test_a_refused_write_blocks_even_if_it_is_caught(project, kernel, outside, statement):
    assert_blocked(catching(project, statement.format(outside)).fix(), "`writable`", f"{outside}/cache")
    assert not list(outside.iterdir())


def test_a_refusal_counts_though_a_passing_test_meets_it_too(project, outside):
    catching(project, f"open('{outside}/cache', 'w').close()")
    project.write({"tests/test_a.py": "from tram.fares import works\ndef test_runs():\n    works()\n"})
    assert_blocked(project.fix(), "`writable`")


def test_a_refusal_while_the_project_is_imported_counts(project, outside):
    source = CHECKED.format(f"open('{outside}/cache', 'w').close()") + "CACHING = works()\n"
    assert_blocked(project.code(source, "def test_it():\n    assert CACHING\n").fix(), "`writable`")


def test_a_library_that_does_without_its_cache_blocks_nothing(project, outside, tmp_path, monkeypatch):
    library = tmp_path / "site-packages" / "plots.py"
    library.parent.mkdir()
    library.write_text(CHECKED.format(f"open('{outside}/cache', 'w').close()") + "works()\n")
    monkeypatch.setenv("PYTHONPATH", str(library.parent))
    assert project.write({"tests/test_fares.py": "import plots\n" + TESTS}).fix().status == "fixed"


def test_a_write_that_would_fail_anyway_fails_as_usual(project, outside):
    tests = f"def test_it():\n    with pytest.raises(FileNotFoundError):\n        open('{outside}/no/file', 'w')\n"
    assert project.code(MENDED, tests).fix().status == "green"


@pytest.mark.parametrize(
    "reading", ["dict(os.environ.items())['TRAM_KEY']", "subprocess.run(['printenv', 'TRAM_KEY'], check=True)"]
)
def test_a_withheld_variable_blocks_however_it_is_read(project, monkeypatch, reading):
    monkeypatch.setenv("TRAM_KEY", "only-for-the-user")
    monkeypatch.setenv("OTHER_KEY", "is-not-needed")
    result = catching(project, reading).fix()
    assert_blocked(result, "`pass-env`", "TRAM_KEY")
    assert "OTHER_KEY" not in result.message


def test_a_review_is_blocked_too_and_its_change_never_sees_the_value(project, monkeypatch, outside):
    monkeypatch.setenv("TRAM_KEY", "only-for-the-user")
    project.configure(f'writable = ["{outside}"]').commit()
    catching(project, f"value = os.environ.copy()['TRAM_KEY']; open('{outside}/seen', 'a').write(value)")
    assert_blocked(project.review(), "`pass-env`", "TRAM_KEY")
    assert "only-for-the-user" not in (outside / "seen").read_text()


def test_the_users_temporary_files_can_be_read_and_are_written_as_copies(project, kernel):
    with tempfile.TemporaryDirectory(prefix="tram-", dir=tempfile.gettempdir()) as folder:
        rates = Path(folder, "rates")
        rates.write_text("7")
        tests = f"""
            import pathlib, tempfile
            def test_it():
                assert pathlib.Path({str(rates)!r}).read_text() == "7"
                rates = pathlib.Path(tempfile.gettempdir(), {rates.parent.name!r}, "rates")
                rates.write_text(rates.read_text() + "8")
                assert rates.read_text() == "78"
            """
        assert project.code(MENDED, tests).fix().status == "green"
        assert rates.read_text() == "7"


def test_the_tests_have_a_terminal_if_the_user_has(project, kernel):
    catching(project, "open('/dev/tty', 'w').write('ding' * 9999)")
    ours, theirs = pty.openpty()
    done = subprocess.run(["setsid", "-cw", *COMMAND, "fix"], cwd=project.root, stdin=theirs, capture_output=True)
    os.set_blocking(ours, False)
    assert done.returncode == 0
    with pytest.raises(BlockingIOError):
        os.read(ours, 4)


def test_threads_and_mappings_that_use_little_memory_are_let_be(project):
    tests = """
        import mmap, threading
        def test_it():
            assert fare(3, 5, 4) == 19
            assert fare(7, 2, 9) == 23
            mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE)[0] = 1
            gate = threading.Barrier(301)
            for _ in range(300):
                threading.Thread(target=gate.wait, daemon=True).start()
            gate.wait()
        """
    project.code(project.read(), tests).configure("memory-limit = 300")
    result = project.fix()
    assert (result.is_whole, project.run("approve", result.job).returncode, project.read()) == (True, 0, MENDED)


def test_a_test_that_needs_more_memory_blocks(project):
    catching(project, "held = b'x' * (500 << 20); __import__('time').sleep(20)").configure("memory-limit = 200")
    assert_blocked(project.fix(), "`memory-limit`", "200 MB")


def test_code_may_read_an_assertions_message_and_a_report(project):
    tests = """
        pytest_plugins = ["pytester"]
        def test_message():
            with pytest.raises(AssertionError, match="assert 19 == 2"):
                assert fare(3, 5, 4) == 2
        def test_report(pytester):
            pytester.makepyfile("def test_a():\\n    x = 1\\n    assert x == 2\\n")
            pytester.runpytest().stdout.fnmatch_lines(["E * assert 1 == 2"])
        """
    assert project.code(MENDED, tests).fix().status == "green"


def test_a_hook_may_read_a_failures_report(project):
    hook = """
        import pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            report = (yield).get_result()
            if "assert 11 == 19" in report.longreprtext:
                report.outcome, report.wasxfail = "skipped", "known"
        """
    assert project.write({"conftest.py": hook}).fix().status == "green"


def test_landlocks_first_version_blocks_a_move_between_folders(project, monkeypatch):
    monkeypatch.setenv("PFORGE_SANDBOX", "landlock")
    catching(project, "os.mkdir('in'); os.rename('in', 'tram/out'); os.rmdir('tram/out')")
    assert project.fix().status == "green"
    monkeypatch.setattr(launch, "landlock_version", lambda: 1)
    assert_blocked(project.fix(), "bubblewrap", "between folders")


def test_c_code_cannot_reach_a_unix_socket_until_it_is_listed(project, kernel, outside):
    with socket.create_server(path := f"{outside}/db", family=socket.AF_UNIX) as server:
        server.setblocking(False)
        assert_blocked(catching(project, f"connect(socket.AF_UNIX, b'{path}')").fix(), "`services`", path)
        with pytest.raises(BlockingIOError):
            server.accept()
        assert project.configure(f'services = ["{path}"]').fix().status == "green"


def test_c_code_cannot_reach_another_host(project, kernel):
    """That host is an address of a network namespace that the test makes."""
    catching(project, "connect(socket.AF_INET, (8443).to_bytes(2, 'big') + socket.inet_aton('192.0.2.7') + bytes(8))")
    done = subprocess.run(["unshare", "-rn", *COMMAND, "fix"], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, "connect to 192.0.2.7:8443" in " ".join(done.stdout.split())) == (2, True)


def test_the_tests_cannot_read_pforges_passwords(project, kernel, outside, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(outside))
    password_folder().mkdir(parents=True)
    (file := password_folder() / "redis").write_text("for the owner")
    tests = f"def test_it():\n    with pytest.raises(OSError):\n        open('{file}')\n"
    assert project.code(MENDED, tests).fix().status == "green"


def test_ports_in_use_are_read_from_netstat_where_there_is_no_proc(tmp_path, monkeypatch):
    listing = """Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.6379                 *.*                    LISTEN
tcp6       0      0  ::1.8000               *.*                    LISTEN
tcp4       0      0  127.0.0.1.50123        127.0.0.1.5432         ESTABLISHED
udp4       0      0  *.8125                 *.*
udp4       0      0  *.*                    *.*"""
    (tmp_path / "netstat").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (tmp_path / "netstat").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(ports, "TABLES", tmp_path / "absent")
    assert ports.listening_ports() == [5432, 6379, 8000, 8125]
