"""The embedded store: SQLite and plain files in one folder, by default the project's `.pforge/`."""

import contextlib
import fcntl
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from pforge.errors import PForgeError
from pforge.records.base import Record
from pforge.storage.claims import ClaimedBlobs
from pforge.storage.files import write_atomically
from pforge.storage.store import parse

FORMAT = 1
GROWTH = 4 << 20  # the store is garbage-collected again when it has grown by this many bytes
MARKERS = {
    ".gitignore": b"*\n",
    "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n# pForge keeps its jobs and proofs here.\n",
}
SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS journal (
    job TEXT NOT NULL, position INTEGER NOT NULL, agent TEXT NOT NULL, cause TEXT NOT NULL, entry TEXT NOT NULL,
    PRIMARY KEY (job, position), UNIQUE (job, agent, cause)
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS shelves (shelf TEXT, name TEXT, text TEXT NOT NULL, PRIMARY KEY (shelf, name));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Cleared(Record):
    """The store as its last garbage collection left it."""

    version: Literal[1] = 1
    size: int
    doubles: set[str]  # the blobs of ignored files that stayed, since other files have the same bytes


class LocalStore:
    def __init__(self, path: Path, make_aside: Callable[[], Path] | None = None) -> None:
        """`make_aside` gives a folder outside the project, for the bytes of ignored files."""
        self.path, self._make_aside = path, make_aside
        self._lock = threading.RLock()
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.exclusively():
                self._set_up()
        except OSError as error:
            remedy = "Name a folder that you can write to with --cache-dir."
            raise PForgeError(f"pForge cannot keep its files in {path}: {error.strerror}.", remedy) from None

    def _set_up(self) -> None:
        self.blobs = ClaimedBlobs(self.path / "objects", self._make_aside)
        for name, content in MARKERS.items():
            if not (self.path / name).exists():
                write_atomically(self.path / name, content)
        with self._guarded():
            self._database = sqlite3.connect(
                self.path / "journal.sqlite", timeout=30, isolation_level=None, check_same_thread=False
            )
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._database.executescript(SCHEMA)
            elif version != FORMAT:
                cause = f"{self.path} has format {version}, and this pForge knows {FORMAT}."
                raise PForgeError(cause, "Upgrade pForge.")
            self._database.execute("PRAGMA synchronous = NORMAL")

    @contextlib.contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep every other pForge process that uses this folder waiting."""
        with open(self.path / "lock", "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextlib.contextmanager
    def atomically(self) -> Iterator[None]:
        """One SQLite transaction."""
        with self._guarded(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        self.blobs.release()
        with self._lock:
            self._database.close()

    def needs_clearing(self) -> bool:
        if not (text := self.recall("cleared")):
            return True
        last = parse(Cleared, text)
        return bool(self.blobs.doubles - last.doubles) or (self.blobs.is_used and self._size() > last.size + GROWTH)

    def note_cleared(self) -> None:
        self.remember("cleared", Cleared(size=self._size(), doubles=self.blobs.doubles).model_dump_json())

    def forget(self, job: str) -> None:
        self._query("DELETE FROM journal WHERE job = ?", job)
        for file in (f"reviews/{job}.json", f"pages/{job}.html"):
            (self.path / file).unlink(missing_ok=True)

    def put(self, data: bytes) -> str:
        return self.blobs.put(data)

    def get(self, digest: str) -> bytes:
        if (data := self.blobs.find(digest)) is None:
            remedy = "Run `pforge fix` again. Of an old job, only the result, the patch and the proof are kept."
            raise PForgeError(f"{self.blobs.path / digest} is missing or damaged.", remedy)
        return data

    def folder(self, digests: Iterable[str]) -> Path:
        return self.blobs.path

    def aside(self) -> Path:
        return self.blobs.aside().path

    def collect(self, keep: Iterable[str], seconds: float) -> int:
        return self.blobs.collect(keep, seconds)

    def remember(self, name: str, text: str) -> None:
        self._query("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, text)

    def recall(self, name: str) -> str | None:
        return next(iter(self._query("SELECT text FROM notes WHERE name = ?", name)), None)

    def count(self, amount: int, limits: Mapping[str, int | None]) -> str | None:
        with self.atomically():
            for name, limit in limits.items():
                value = sum(map(int, self._query("SELECT value FROM counters WHERE name = ?", name)))
                if limit is not None and value + amount > limit:
                    return name
            self._database.executemany(
                "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = value + excluded.value",
                [(name, amount) for name in limits],
            )
        return None

    def add_to_shelf(self, shelf: str, name: str, text: str) -> bool:
        with self._guarded():
            cursor = self._database.execute("INSERT OR IGNORE INTO shelves VALUES (?, ?, ?)", (shelf, name, text))
            return cursor.rowcount > 0

    def read_shelf(self, shelf: str) -> list[str]:
        return self._query("SELECT text FROM shelves WHERE shelf = ?", shelf)

    def commit(self, job: str, agent: str, cause: str, entry: str, length: int | None = None) -> str | None:
        with self._guarded():
            self._database.execute(
                "INSERT OR IGNORE INTO journal SELECT :job, size, :agent, :cause, :entry"
                " FROM (SELECT count(*) AS size FROM journal WHERE job = :job) WHERE size = coalesce(:length, size)",
                {"job": job, "agent": agent, "cause": cause, "entry": entry, "length": length},
            )
            return self.committed(job, agent, cause)

    def committed(self, job: str, agent: str, cause: str) -> str | None:
        found = self._query("SELECT entry FROM journal WHERE job = ? AND agent = ? AND cause = ?", job, agent, cause)
        return found[0] if found else None

    def entries(self, job: str, start: int = 0) -> list[str]:
        return self._query("SELECT entry FROM journal WHERE job = ? AND position >= ? ORDER BY position", job, start)

    def jobs(self) -> list[str]:
        return self._query("SELECT job FROM journal WHERE position = 0 ORDER BY rowid")

    def _size(self) -> int:
        pages, free, size = (
            int(self._query(f"PRAGMA {name}")[0]) for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size + sum(self.blobs.sizes().values())

    def _query(self, query: str, *parameters: object) -> list[str]:
        """Run a statement, and return the first column of its rows."""
        with self._guarded():
            return [row[0] for row in self._database.execute(query, parameters)]

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            remedy = (
                "Check that the disk has room. If the file is damaged, move it away: the list of jobs and the memory"
                " go with it, while `pforge undo` still works and the files in proofs/ and patches/ stay."
            )
            raise PForgeError(f"{self.path / 'journal.sqlite'} cannot be used: {error}.", remedy) from None
