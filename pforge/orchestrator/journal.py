"""Reads and writes journals as typed entries, and parses each entry once."""

import functools
import threading

from pforge.messaging.amp import Entry
from pforge.orchestrator.state import PuzzleState, fold
from pforge.storage.store import Store, parse


class Journal:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._known = functools.lru_cache(maxsize=16)(lambda _job: list[Entry]())

    def entries(self, job: str) -> list[Entry]:
        with self._lock:
            known = self._known(job)
            known += [parse(Entry, text) for text in self._store.entries(job, len(known))]
            return list(known)

    def state(self, job: str) -> PuzzleState:
        return fold(job, self.entries(job))

    def committed(self, job: str, agent: str, cause: str) -> Entry | None:
        text = self._store.committed(job, agent, cause)
        return parse(Entry, text) if text else None

    def commit(self, job: str, entry: Entry, length: int | None = None) -> Entry | None:
        text = self._store.commit(job, entry.agent, entry.cause, entry.model_dump_json(), length)
        return parse(Entry, text) if text else None
