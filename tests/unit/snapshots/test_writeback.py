import multiprocessing
import os
import signal

import pytest

from pforge.errors import PForgeError
from pforge.records.results import ChangedFile
from pforge.snapshots.writeback import Ledger
from pforge.storage.local import LocalStore

NAMES = ("a.py", "b.py")


@pytest.fixture
def setting(tmp_path):
    store = LocalStore(tmp_path / ".pforge")
    for name in NAMES:
        (tmp_path / name).write_text("old")
    return Ledger(tmp_path, store), [
        ChangedFile(path=name, before=store.put(b"old"), after=store.put(b"new")) for name in NAMES
    ]


def texts(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize("renames", range(6))
def test_a_kill_at_any_step_ends_with_all_the_files_written_or_none(setting, tmp_path, renames):
    ledger, files = setting

    def apply_and_die():
        replace, done = os.replace, iter(range(renames))
        os.replace = lambda *paths: (
            os.kill(os.getpid(), signal.SIGKILL) if next(done, None) is None else replace(*paths)
        )
        ledger.apply("job", files)

    child = multiprocessing.get_context("fork").Process(target=apply_and_die)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    applied = [decision for decision in ledger.decisions().values() if decision.state == "applied"]
    assert texts(tmp_path) == dict.fromkeys(NAMES, "new" if applied else "old")


def test_one_changed_file_stops_the_whole_patch(setting, tmp_path):
    ledger, files = setting
    (tmp_path / "b.py").write_text("mine")
    with pytest.raises(PForgeError, match=r"b\.py has changed"):
        ledger.apply("job", files)
    assert texts(tmp_path) == {"a.py": "old", "b.py": "mine"}


def test_a_file_that_has_become_a_link_is_not_written_through(setting, tmp_path):
    ledger, files = setting
    (tmp_path / "b.py").rename(tmp_path / "elsewhere")
    (tmp_path / "b.py").symlink_to("elsewhere")
    with pytest.raises(PForgeError, match="has changed"):
        ledger.apply("job", files)


def test_stale_bytecode_cannot_pass_for_the_patched_file(setting, tmp_path):
    ledger, files = setting
    before = int((tmp_path / "a.py").stat().st_mtime)
    ledger.apply("job", files)
    assert int((tmp_path / "a.py").stat().st_mtime) != before
