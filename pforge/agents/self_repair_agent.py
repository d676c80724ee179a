"""Diagnoses faults of the fleet, and collects unused blobs. `tasks/self_repair.py` carries out what it decides."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from pforge.agents.base_agent import BaseAgent, check_seal
from pforge.errors import PForgeError
from pforge.messaging.capabilities import Refused
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.references import blobs_of
from pforge.orchestrator.state import PuzzleState
from pforge.storage.store import Store

STARVED_SECONDS = 20  # a low-priority message that has waited so long is sent again at the high priority
QUIET_SECONDS = 20  # how long a watched project must be unchanged before its whole suite is run again
GRACE_SECONDS = 3600  # young blobs are spared, since a blob is stored before anything refers to it


class Vitals(NamedTuple):
    now: float
    running: Sequence[PuzzleState] = ()
    called: Collection[str] = ()  # the ids of calls that are not yet jobs
    in_flight: Collection[str] = ()  # calls and deliveries that are queued at the high priority, or running
    deferred: Collection[str] = ()  # deliveries that are queued at the low priority
    dead: Sequence[str] = ()  # workers that have stopped reporting
    cold: Sequence[str] = ()  # workers whose caches have not been warmed
    stale: Sequence[tuple[str, float]] = ()  # watched projects, each with the time of its last change


class Intervention(NamedTuple):
    action: Literal["resend", "hurry", "recall", "finish", "abandon", "bury", "warm", "reindex"]
    subject: str  # the delivery, job, worker or project to act on; for "abandon", the reason
    job: str = ""


class SelfRepairAgent(BaseAgent):
    name = "self_repair"

    def diagnose(self, vitals: Vitals) -> list[Intervention]:
        with self.working():
            quiet = (project for project, at in vitals.stale if vitals.now - at > QUIET_SECONDS)
            return [
                *(Intervention("bury", worker) for worker in vitals.dead),
                *(Intervention("recall", job, job) for job in vitals.called if job not in vitals.in_flight),
                *(needed for state in vitals.running for needed in self._for_job(state, vitals)),
                *(Intervention("warm", worker) for worker in vitals.cold),
                *(Intervention("reindex", project) for project in quiet if not vitals.running),
            ]

    def collect(self, store: Store, keep: Collection[str] = (), grace: float = GRACE_SECONDS) -> int:
        """Remove the blobs that no job refers to, and say how many."""
        with self.working():
            journal, needed = Journal(store), set(keep)
            for job in store.jobs():
                state = journal.state(job)  # a journal that cannot be read stops the collection
                with contextlib.suppress(PForgeError):  # a job that has lost blobs has no use for the rest
                    needed |= blobs_of(store, state)
            return store.collect(needed, grace)

    def _for_job(self, state: PuzzleState, vitals: Vitals) -> Iterator[Intervention]:
        if state.closed or not state.opened:
            yield Intervention("finish", state.job, state.job)
        for subscription, envelope in state.pending():
            delivery = subscription.delivery(envelope.id)
            if delivery in vitals.deferred:
                if vitals.now - envelope.at > STARVED_SECONDS:
                    yield Intervention("hurry", delivery, state.job)
            elif delivery not in vitals.in_flight:
                try:
                    check_seal(self._authority, envelope)
                except Refused as refusal:  # the message would be refused again
                    yield Intervention("abandon", str(refusal), state.job)
                else:
                    yield Intervention("resend", delivery, state.job)
