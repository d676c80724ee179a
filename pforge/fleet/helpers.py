"""Lets idle workers run shares of another worker's suite.

An offer is no part of a job's journal. Whoever makes one runs the share itself unless a living helper has taken it, so
a job never waits for a queue or for a lost worker.
"""

import time
import uuid
from collections.abc import Callable

from pforge.fleet.connection import FleetConnection
from pforge.fleet.leases import POLL_SECONDS, HandedBack
from pforge.records.runs import Share
from pforge.storage.store import save

AGENT = "observer"  # whose queue has the offers
WITHDRAWN = "withdrawn"
Send = Callable[[str, str, str, str], object]  # takes the job, the ticket, the share's digest and the conditions


class FleetHelpers:
    def __init__(self, connection: FleetConnection, worker: str, is_stopping: Callable[[], bool], send: Send) -> None:
        self._connection, self._store, self._worker = connection, connection.store, worker
        self._is_stopping, self._send = is_stopping, send

    def idle(self) -> int:
        """Each other running job is taken to need one process."""
        others = (worker for worker in self._connection.roster.living() if worker.id != self._worker)
        other_jobs = max(len(self._connection.job_queue.running()) - 1, 0)
        return max(sum(worker.processes for worker in others if AGENT in worker.agents) - other_jobs, 0)

    def offer(self, job: str, share: Share, conditions: str) -> str:
        ticket = f"share:{uuid.uuid4().hex}"
        self._send(job, ticket, save(self._store, share), conditions)
        return ticket

    def collect(self, ticket: str, work: Callable[[], str]) -> str:
        while not self._is_stopping():
            with self._connection.leases.if_free(ticket) as is_free:
                if is_free and not (answer := self._store.recall(ticket)):
                    self._store.remember(ticket, WITHDRAWN)
            if is_free:
                return self._store.get(answer).decode() if answer else work()
            time.sleep(POLL_SECONDS)
        raise HandedBack

    def take(self, ticket: str, work: Callable[[], str | None]) -> bool:
        """Answer an offer that is still open. `work` returns None to leave it to the worker that made it."""
        with self._connection.leases.if_free(ticket) as is_free:
            if answer := is_free and not self._store.recall(ticket) and work():
                self._store.remember(ticket, self._store.put(answer.encode()))
            return bool(answer)
