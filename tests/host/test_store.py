"""The store's contract."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from pforge.errors import PForgeError
from pforge.messaging.amp import Entry
from pforge.storage.local import LocalStore
from pforge.storage.store import parse


@pytest.fixture
def store(tmp_path):
    return LocalStore(tmp_path / "store")


def test_a_blob_comes_back_byte_for_byte_and_is_readable_by_engines(store):
    digest = store.put(b"\xff\r\n")
    assert store.get(digest) == (store.folder([digest]) / digest).read_bytes() == b"\xff\r\n"


def test_a_damaged_blob_is_noticed_and_heals_when_it_is_stored_again(store):
    digest = store.put(b"whole")
    (store.folder([]) / digest).write_bytes(b"wrong")
    with pytest.raises(PForgeError, match="damaged"):
        store.get(digest)
    assert store.get(store.put(b"whole")) == b"whole"


def test_the_first_commit_for_an_agent_and_a_cause_stands(store):
    assert [store.commit("job", "fixer", "m1", entry) for entry in ("first", "second")] == ["first", "first"]
    assert (store.entries("job"), store.committed("job", "planner", "m1")) == (["first"], None)


def test_a_conditional_commit_fails_once_the_journal_has_grown(store):
    store.commit("job", "fixer", "m1", "a")
    assert store.commit("job", "planner", "m2", "stale", 0) is None
    assert store.commit("job", "planner", "m2", "fresh", 1) == "fresh"
    assert store.entries("job", 1) == ["fresh"]


def test_of_racing_conditional_commits_one_wins(store):
    def race(number):
        return LocalStore(store.path).commit("job", "planner", f"m{number}", str(number), 0)

    with ThreadPoolExecutor(8) as threads:
        assert list(filter(None, threads.map(race, range(8)))) == store.entries("job")
    assert (len(store.entries("job")), store.jobs()) == (1, ["job"])


def test_a_newer_format_is_refused_with_the_remedy(store):
    with sqlite3.connect(store.path / "journal.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(PForgeError, match="Upgrade"):
        LocalStore(store.path)
    with pytest.raises(PForgeError, match="Upgrade"):
        parse(Entry, '{"version": 2}')
