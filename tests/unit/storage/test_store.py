"""The store's contract."""

import itertools
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pforge.errors import PForgeError
from pforge.fleet.connection import FleetConnection
from pforge.messaging.amp import Entry
from pforge.orchestrator.journal import Journal
from pforge.storage.local import LocalStore
from pforge.storage.store import parse


@pytest.fixture(params=["local", "redis"])
def connect(request, tmp_path):
    """Each call is another process's way to the same store."""
    if request.param == "local":
        return lambda: LocalStore(tmp_path / "store")
    fleet, numbers = request.getfixturevalue("fleet"), itertools.count()
    return lambda: FleetConnection(fleet.hub.settings, tmp_path / f"cache{next(numbers)}").store


@pytest.fixture
def store(connect):
    return connect()


def test_a_blob_comes_back_byte_for_byte_and_is_readable_by_engines(connect):
    digest = connect().put(b"\xff\r\n")
    assert connect().get(digest) == (connect().folder([digest]) / digest).read_bytes() == b"\xff\r\n"


def test_a_damaged_blob_is_never_handed_out_and_heals_when_it_is_stored_again(store):
    digest = store.put(b"whole")
    store.collect([], 0)
    (store.folder([]) / digest).write_bytes(b"wrong")
    with pytest.raises(PForgeError, match="damaged"):
        store.get(digest)
    assert store.get(store.put(b"whole")) == b"whole"


def test_only_blobs_that_are_both_old_and_unwanted_are_collected(connect):
    kept, other = map(connect().put, (b"kept", b"other"))
    assert [connect().collect([kept], seconds) for seconds in (600, 0)] == [0, 1]
    assert connect().get(kept) == b"kept"
    with pytest.raises(PForgeError):
        connect().get(other)


def test_a_note_replaces_the_last_of_its_name(connect):
    for text in ("old", "new"):
        connect().remember("name", text)
    assert (connect().recall("name"), connect().recall("other")) == ("new", None)


def test_the_first_commit_for_an_agent_and_a_cause_stands(store):
    assert [store.commit("job", "fixer", "m1", entry) for entry in ("first", "second")] == ["first", "first"]
    assert (store.entries("job"), store.committed("job", "planner", "m1")) == (["first"], None)


def test_a_conditional_commit_fails_once_the_journal_has_grown(store):
    store.commit("job", "fixer", "m1", "a")
    assert store.commit("job", "planner", "m2", "stale", 0) is None
    assert store.commit("job", "planner", "m2", "fresh", 1) == "fresh"
    assert store.entries("job", 1) == ["fresh"]


def test_a_journal_holds_the_first_commit_of_each_kind_in_order_whoever_writes_and_reads(connect):
    journals = [Journal(connect()) for _ in range(2)]
    commit = st.tuples(st.sampled_from(journals), st.sampled_from("ab"), st.sampled_from("xyz"), st.integers(-1, 3))

    @given(st.lists(commit, max_size=10))
    def check(commits):
        job, expected = uuid.uuid4().hex, {}
        for number, (journal, agent, cause, length) in enumerate(commits):
            entry = Entry(agent=agent, cause=cause, messages=[], deltas={"waste": number})
            if length in (-1, len(expected)):
                expected.setdefault((agent, cause), entry)
            assert journal.commit(job, entry, None if length < 0 else length) == expected.get((agent, cause))
            assert journal.entries(job) == list(expected.values())

    check()


def test_of_racing_conditional_commits_one_wins(store, connect):
    def race(number):
        return connect().commit("job", "planner", f"m{number}", str(number), 0)

    with ThreadPoolExecutor(8) as threads:
        assert list(filter(None, threads.map(race, range(8)))) == store.entries("job")
    assert (len(store.entries("job")), store.jobs()) == (1, ["job"])


def test_a_newer_format_is_refused_with_the_remedy(tmp_path):
    store = LocalStore(tmp_path)
    with sqlite3.connect(store.path / "journal.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(PForgeError, match="Upgrade"):
        LocalStore(store.path)
    with pytest.raises(PForgeError, match="Upgrade"):
        parse(Entry, '{"version": 2}')


def test_a_fleet_of_a_newer_format_is_refused_with_the_remedy(fleet):
    fleet.hub.redis.set("pforge:format", 2)
    for command in ("status", "worker"):
        done = fleet.pforge(command)
        assert (done.returncode, "Upgrade pForge" in done.stderr) == (2, True)


def test_counters_move_together_or_not_at_all(connect):
    def charge(_):
        return connect().count(10, {"job": None, "vendor": 50})

    with ThreadPoolExecutor(6) as threads:
        assert sorted(map(str, threads.map(charge, range(9)))) == ["None"] * 5 + ["vendor"] * 4
    assert [connect().count(1, {"job": limit}) for limit in (50, 51)] == ["job", None]


def test_a_shelf_keeps_the_first_text_of_each_name(connect):
    assert [connect().add_to_shelf(*place, text) for *place, text in ("ax1", "ax2", "bx3")] == [True, False, True]
    assert connect().read_shelf("a") == ["1"]
