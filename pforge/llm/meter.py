"""The budget meter: tokens by job, and by vendor and day. All who share a store share its counts."""

from datetime import UTC, datetime
from typing import NamedTuple

from pforge.settings import Settings
from pforge.storage.store import Store


class Unavailable(Exception):
    """The job goes on without the model."""


class Reservation(NamedTuple):
    counters: tuple[str, str]
    tokens: int


class Meter:
    def __init__(self, store: Store, job: str, settings: Settings) -> None:
        self._store, self._job, self.settings = store, job, settings

    def check_spend(self, vendor: str, tokens: int) -> Reservation:
        """Sets aside the most that a call can cost, so that calls at the same moment cannot overspend together."""
        job, day = f"spend:job:{self._job}", f"spend:vendor:{vendor}:{datetime.now(UTC):%F}"
        limits = {job: self.settings.job_tokens, day: self.settings.vendor_tokens}
        if full := self._store.count(tokens, limits):
            whose = ("this job's budget", "JOB") if full == job else (f"today's budget for {vendor}", "VENDOR")
            raise Unavailable(f"{whose[0]} of {limits[full]:,} tokens is spent (see PFORGE_{whose[1]}_TOKENS)")
        return Reservation((job, day), tokens)

    def record_spend(self, reservation: Reservation, tokens: int) -> None:
        self._store.count(tokens - reservation.tokens, dict.fromkeys(reservation.counters))
