"""The reflector that posts a signed notice to PFORGE_WEBHOOK_URL when a job ends.

It only puts the job's id into an outbox in Redis. A thread in each worker process posts from there, so no task waits
for the receiver, and a notice outlives the process that made it.
"""

import asyncio
import contextlib
import hmac
import threading
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import redis

from pforge.errors import PForgeError
from pforge.fleet import log
from pforge.fleet.connection import FleetConnection
from pforge.memory import past_jobs
from pforge.orchestrator.journal import Journal
from pforge.reflector import notice
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.headless import HeadlessReflector

OUTBOX = "pforge:outbox:1"  # job ids, by when they are due; the number is the version
TRIES = "pforge:outbox-tries:"
PAUSES = (5, 30, 120, 600, 1800)  # seconds before each retry
ANSWER_SECONDS, CLAIM_SECONDS, POLL_SECONDS = 10.0, 30, 5
ADD = """
if not redis.call('SET', KEYS[2], 0, 'NX', 'EX', ARGV[2]) then return end
redis.call('ZADD', KEYS[1], 0, ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
# Takes the first job that is due, and hides it from other processes for a while.
CLAIM = """
local job = redis.call('ZRANGEBYSCORE', KEYS[1], 0, ARGV[1], 'LIMIT', 0, 1)[1]
if job then redis.call('ZADD', KEYS[1], ARGV[2], job) end
return job
"""


class WebhookReflector(HeadlessReflector):
    def __init__(
        self, connection: FleetConnection, pauses: Sequence[float] = PAUSES, seconds: float = ANSWER_SECONDS
    ) -> None:
        super().__init__()
        self._connection, self._pauses, self._seconds = connection, pauses, seconds
        self._add, self._claim = map(connection.redis.register_script, (ADD, CLAIM))
        self._added = threading.Event()

    def on_agent_event(self, event: RuntimeEvent) -> None:
        if event.type == "job_ended":
            job, life = event.data["job"], self._connection.settings.retention_seconds
            with contextlib.suppress(redis.RedisError):  # the job then does not leave its queue, and is ended again
                self._add([OUTBOX, TRIES + job], [job, life])
            self._added.set()

    def serve(self, leaving: threading.Event) -> None:
        """The body of the thread."""
        while not leaving.is_set():
            self._added.clear()
            with contextlib.suppress(redis.RedisError):
                if self.post_next():
                    continue
            self._added.wait(POLL_SECONDS)

    def post_next(self) -> bool:
        """Try one notice. False if none is due."""
        client, now = self._connection.redis, time.time()
        if not (claimed := self._claim([OUTBOX], [now, now + CLAIM_SECONDS])):
            return False
        job, life = claimed.decode(), self._connection.settings.retention_seconds
        attempt, _ = client.pipeline().incr(TRIES + job).expire(TRIES + job, life).execute()
        try:
            problem = asyncio.run(self._post(self._notice(job).model_dump_json().encode()))
        except PForgeError as error:
            problem = error.cause
        if problem and attempt <= len(self._pauses):
            client.zadd(OUTBOX, {job: time.time() + self._pauses[attempt - 1]})
            log.warning("webhook_failed", f"{problem} It is tried again.", job=job, attempt=attempt)
            return True
        client.zrem(OUTBOX, job)
        if problem:
            log.warning("webhook_abandoned", f"{problem} That was the last try.", job=job, attempt=attempt)
        else:
            log.info("webhook_delivered", "The webhook has the notice.", job=job, attempt=attempt)
        return True

    def _notice(self, job: str) -> notice.Notice:
        store = self._connection.store
        if failure := store.recall(f"failure:{job}"):
            return notice.of_failure(job, failure)
        if not (closed := Journal(store).state(job).closed):
            raise PForgeError("Redis no longer has the job's result.")
        return notice.of_result(past_jobs.result_of(store, closed))

    async def _post(self, body: bytes) -> str:
        """Returns what went wrong, without the URL. It is async so that one deadline covers the whole exchange."""
        import httpx2  # slow to import, and most fleets have no webhook

        url, secret = self._connection.settings.webhook_url, self._connection.settings.webhook_secret
        moment = str(int(time.time()))
        signature = hmac.new(secret.encode(), f"{moment}.".encode() + body, "sha256").hexdigest()
        headers = {"Content-Type": "application/json", "PForge-Timestamp": moment, "PForge-Signature": signature}
        is_local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")  # no proxy could reach it
        try:
            async with (
                httpx2.AsyncClient(timeout=None, trust_env=not is_local) as client,
                asyncio.timeout(self._seconds),
                client.stream("POST", url, content=body, headers=headers) as answer,  # its body is never read
            ):
                return "" if answer.is_success else f"The webhook has answered {answer.status_code}."
        except TimeoutError:
            return f"The webhook has not answered within {self._seconds:g} s."
        except Exception as error:  # even a bad proxy or certificate file must not end the thread
            return f"The webhook cannot be reached ({type(error).__name__})."
