"""One process's connection to a fleet's Redis, with everything that is kept there."""

import contextlib
import json
import secrets
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import redis
from redis.backoff import AbstractBackoff
from redis.retry import Retry

from pforge.errors import PForgeError
from pforge.fleet.job_queue import JobQueue
from pforge.fleet.leases import Leases
from pforge.fleet.login import login_for
from pforge.fleet.queues import Queues
from pforge.fleet.roster import Roster
from pforge.fleet.settings import FleetSettings
from pforge.fleet.stream import Stream
from pforge.fleet.tally import Tally
from pforge.storage.blobs import BlobFolder
from pforge.storage.remote import RedisStore

OUTAGE_SECONDS, RETRY_SECONDS = 60, 0.25
FORMAT = 1
KEY, BEAT, BEAT_SECONDS = "pforge:key", "pforge:beat", 15
UNREACHABLE = (redis.ConnectionError, redis.TimeoutError)
TRANSIENT = (*UNREACHABLE, redis.OutOfMemoryError)


class _Backoff(AbstractBackoff):
    """A constant delay between retries, which reports an outage when it has lasted a second."""

    def __init__(self, on_outage: Callable[[], None]) -> None:
        self._on_outage = on_outage

    def compute(self, failures: int) -> float:
        if failures == round(1 / RETRY_SECONDS):
            self._on_outage()
        return RETRY_SECONDS


class FleetConnection:
    def __init__(self, settings: FleetSettings, cache: Path | None, outage: float = OUTAGE_SECONDS) -> None:
        """Commands are retried for `outage` seconds while Redis is down or full. Only `store` needs a `cache`."""
        self.settings, self._cache, retention = settings, cache, settings.retention_seconds
        self.on_outage: Callable[[], None] = lambda: None
        self.redis: Any = redis.Redis.from_url(
            settings.broker_url,
            credential_provider=login_for(settings.broker_url),
            protocol=2,
            socket_timeout=30,
            socket_connect_timeout=3,
            retry=Retry(_Backoff(lambda: self.on_outage()), round(outage / RETRY_SECONDS), TRANSIENT),
        )
        self.leases, self.queues, self.roster = Leases(self.redis), Queues(self.redis), Roster(self.redis)
        self.job_queue, self.stream = JobQueue(self.redis, retention), Stream(self.redis, retention)
        self.tally = Tally(self.redis, retention)

    @cached_property
    def store(self) -> RedisStore:
        assert self._cache
        return RedisStore(self.redis, BlobFolder(self._cache / "objects"), self.settings.retention_seconds)

    def check_format(self) -> None:
        pipeline = self.redis.pipeline().set("pforge:format", FORMAT, nx=True)
        _, found = pipeline.getex("pforge:format", ex=self.settings.retention_seconds).execute()
        if found != b"%d" % FORMAT:
            cause = f"Redis at {self.settings.address} has format {found.decode()}, and this pForge knows {FORMAT}."
            raise PForgeError(cause, "Upgrade pForge.")

    def note_beat(self) -> None:
        """Record that beat is alive, and which projects it watches: the workers do not have PFORGE_WATCH."""
        self.redis.set(BEAT, json.dumps(self.settings.watch), ex=BEAT_SECONDS)

    def has_beat(self) -> bool:
        return bool(self.redis.exists(BEAT))

    def watched(self) -> list[str]:
        projects: list[str] = json.loads(self.redis.get(BEAT) or "[]")
        return projects

    def signing_key(self) -> bytes:
        """The configured key, or else a random key that the first worker stores for the whole fleet."""
        if self.settings.signing_key:
            return self.settings.signing_key.encode()
        key: bytes | None = self.redis.getex(KEY, ex=self.settings.retention_seconds)
        if key is None:
            self.redis.set(KEY, secrets.token_hex(32), nx=True, ex=self.settings.retention_seconds)
        return key or self.signing_key()

    def is_due(self, chore: str, seconds: float) -> bool:
        """A fleet-wide rate limit: true for one caller in each span of `seconds`."""
        return bool(self.redis.set(f"pforge:chore:{chore}", 1, nx=True, px=round(seconds * 1000)))

    def postpone(self, chore: str, seconds: float) -> None:
        self.redis.set(f"pforge:chore:{chore}", 1, px=round(seconds * 1000))

    def is_postponed(self, chore: str) -> bool:
        return bool(self.redis.exists(f"pforge:chore:{chore}"))


def has_room(client: Any) -> bool:
    """Whether Redis accepts writes, tested by a write that changes nothing. `client` must not retry."""
    try:
        client.set("pforge:never-set", "", xx=True)
    except redis.OutOfMemoryError:
        return False
    return True


@contextlib.contextmanager
def open_connection(settings: FleetSettings, outage: float = OUTAGE_SECONDS) -> Iterator[FleetConnection]:
    """A connection for one CLI command, with a temporary cache. It fails at once if Redis is down at the start."""
    with tempfile.TemporaryDirectory(prefix="pforge-visit-") as cache, explained(settings):
        with contextlib.closing((first := FleetConnection(settings, None, outage=0)).redis):
            first.check_format()
        with contextlib.closing((connection := FleetConnection(settings, Path(cache), outage)).redis):
            yield connection


@contextlib.contextmanager
def explained(settings: FleetSettings) -> Iterator[None]:
    """Turn Redis errors into PForgeErrors with a remedy."""
    try:
        yield
    except redis.AuthenticationError:
        remedy = "Put the right one in PFORGE_BROKER_URL, between `redis://:` and `@HOST`."
        if login_for(settings.broker_url):
            remedy += " Only the user who runs `pforge up` needs none."
        raise PForgeError(f"Redis at {settings.address} wants a password, or another one.", remedy) from None
    except redis.OutOfMemoryError:
        remedy = "Raise its `maxmemory`, or free some of it. Jobs that it has taken then go on."
        raise PForgeError(f"Redis at {settings.address} is full.", remedy) from None
    except UNREACHABLE as error:
        remedy = "Start a fleet with `pforge up`, or name another with --broker or PFORGE_BROKER_URL."
        raise PForgeError(f"No Redis answers at {settings.address}: {str(error).rstrip('.')}.", remedy) from None
    except redis.RedisError as error:
        remedy = "pForge needs Redis 6.2 or later, or Valkey, with scripts allowed and memory to spare."
        if "DB index" in str(error):
            remedy = "The number at the end of the URL names a database, and Redis has 0 to 15 unless told otherwise."
        raise PForgeError(f"Redis at {settings.address} refuses: {str(error).rstrip('.')}.", remedy) from None
