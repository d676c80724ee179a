"""The heartbeat of a worker's main process: it renews held messages, reports to the roster and resizes pools."""

import hmac
import logging
import threading
import time
from typing import Any

import redis
from celery.worker import state
from kombu.exceptions import OperationalError

from pforge.errors import PForgeError
from pforge.fleet import scheduler
from pforge.fleet.connection import FleetConnection
from pforge.fleet.placement import tidy_cache
from pforge.tasks import names
from pforge.workers.client import FleetApp
from pforge.workers.signals import served_by

SETTLING_SECONDS = 3  # the time that a pool gets to change its size and report it
TIDY_SECONDS = 3600


def key_digest(connection: FleetConnection) -> str:
    return hmac.new(connection.settings.signing_key.encode(), b"which key", "sha256").hexdigest()[:8]


class Housekeeping:
    def __init__(self, app: FleetApp, consumer: Any) -> None:
        self._app, self._consumer = app, consumer
        self._connection, self._most = FleetConnection(app.settings, None, outage=0), consumer.pool.num_processes
        self._task_count, self._worked_at, self._tidied_at = 0, time.monotonic(), -float("inf")
        self._jobs: list[str] = []

    def heartbeat(self) -> None:
        connection, held = self._connection, [*state.reserved_requests, *state.requests.values()]
        try:
            connection.queues.renew(request.message.delivery_tag for request in held)
            connection.roster.report(worker := self._describe())
            self._note_jobs()
            self._resize_pools()
            overdue = "self_repair" in worker.agents and not connection.is_postponed("sweep")
            if overdue and connection.is_due("nudge", 5):
                self._app.send_task(names.SWEEP, expires=5, retry=False)  # jobs must not depend on beat
        except (redis.RedisError, OperationalError, PForgeError) as error:
            logging.getLogger("pforge").debug("The worker has missed a heartbeat: %s", error)
        if maintain := getattr(self._consumer.pool, "maintain_pool", None):
            maintain()  # Celery would take 5 s to start a process
        if time.monotonic() - self._tidied_at > TIDY_SECONDS:
            self._tidied_at = time.monotonic()
            threading.Thread(target=tidy_cache, args=[self._app.settings], daemon=True).start()

    def _describe(self) -> scheduler.Worker:
        pool = self._consumer.pool
        task_count = sum(count for name, count in state.total_count.items() if name not in names.QUIET)
        active = [request.name for request in state.active_requests]
        if task_count != self._task_count or any(name not in names.QUIET for name in active):
            self._task_count, self._worked_at = task_count, time.monotonic()
        return scheduler.Worker(
            id=self._app.worker_id,
            name=self._consumer.hostname,
            agents=served_by(self._app),
            processes=pool.num_processes,
            most=self._most,
            resizable=hasattr(pool, "maintain_pool") and not self._consumer.controller.autoscaler,
            working=[names.agent_of(name) for name in active],
            idle=time.monotonic() - self._worked_at > self._app.settings.idle_seconds,
            key=key_digest(self._connection),
        )

    def _note_jobs(self) -> None:
        requests = state.active_requests
        found = {
            request.id if request.name in names.ENTRIES else request.request_dict.get(names.JOB) for request in requests
        }
        if (jobs := sorted(map(str, filter(None, found)))) != self._jobs:
            self._connection.roster.note_jobs(self._app.worker_id, jobs)
            self._jobs = jobs

    def _resize_pools(self) -> None:
        """Each second, the first worker to get here resizes the pools of all workers."""
        if not self._connection.is_due("resize", 0.9):
            return
        changes = scheduler.resize(self._connection.roster.living(), self._connection.queues.backlog())
        for name, change in changes.items():
            self._connection.postpone("resize", SETTLING_SECONDS)
            control = self._app.control.pool_grow if change > 0 else self._app.control.pool_shrink
            control(abs(change), destination=[name])
