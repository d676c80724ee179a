"""Reads and writes journals as typed entries, and parses each entry once."""

import functools
import threading

from pforge.messaging.amp import CANCEL, USER, Entry
from pforge.orchestrator.state import PuzzleState, fold
from pforge.storage.store import Store, parse


class Journal:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._known = functools.lru_cache(maxsize=64)(lambda _job: list[tuple[str, Entry]]())

    def entries(self, job: str) -> list[Entry]:
        with self._lock:
            known = self._known(job)
            texts = self._store.entries(job, max(len(known) - 1, 0))
            if known and texts[:1] != [known[-1][0]]:  # a store that was restarted may have lost its last writes
                known.clear()
                texts = self._store.entries(job)
            known += [(text, parse(Entry, text)) for text in (texts[1:] if known else texts)]
            return [entry for _, entry in known]

    def state(self, job: str) -> PuzzleState:
        return fold(job, self.entries(job))

    def committed(self, job: str, agent: str, cause: str) -> Entry | None:
        text = self._store.committed(job, agent, cause)
        return parse(Entry, text) if text else None

    def commit(self, job: str, entry: Entry, length: int | None = None) -> Entry | None:
        text = self._store.commit(job, entry.agent, entry.cause, entry.model_dump_json(), length)
        return parse(Entry, text) if text else None

    def cancel(self, job: str) -> None:
        """Record the request. Whichever agent is activated next ends the job."""
        self.commit(job, Entry(agent=USER, cause=CANCEL, messages=[]))

    def is_cancelled(self, job: str) -> bool:
        return self._store.committed(job, USER, CANCEL) is not None
