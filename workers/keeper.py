"""What a worker's main process does each second, however busy its pool is."""

import contextlib
import hmac
import logging
import os
import secrets
import sys
import threading
import time
from pathlib import Path
from typing import Any

import redis
from celery import bootsteps, signals
from celery.worker import state
from kombu.exceptions import OperationalError

from pforge.errors import PForgeError
from pforge.fleet.hub import UNREACHABLE, Hub, explained
from pforge.fleet.sites import tidy_cache
from pforge.orchestrator import scheduler
from pforge.sandbox.levels import choose_level, keep_environment_private
from pforge.settings import load_settings
from pforge.tasks import names
from pforge.workers import transport
from pforge.workers.client import FleetApp
from pforge.workers.signals import served_by

SETTLING_SECONDS = 3  # for a pool to change, and to report it
TIDY_SECONDS = 3600


class Identity:
    """It is set before the pool forks."""

    id = ""


def install(app: FleetApp, identity: Identity) -> None:
    def on_init(sender: Any, **_: object) -> None:
        identity.id = f"{sender.hostname}/{secrets.token_hex(3)}"
        os.environ["PFORGE_BROKER_URL"] = app.settings.broker_url  # so the sandbox knows what to withhold
        keep_environment_private()
        transport.install()
        try:
            _check_fit(app)
        except PForgeError as error:
            print(f"pforge: {error}", file=sys.stderr)
            sys.exit(2)

    def on_shutdown(**_: object) -> None:
        with contextlib.suppress(redis.RedisError):
            Hub(app.settings, None, outage=0).roster.remove(identity.id)

    def on_revoked(sender: Any, request: Any, **_: object) -> None:
        if sender.name in names.ENTRIES:  # or self-repair would take the call for lost
            app.hub.line.withdraw(request.id)

    class Step(bootsteps.StartStopStep):
        requires = ("celery.worker.consumer.tasks:Tasks",)
        _keeper: Keeper | None = None
        _timer: Any = None

        def start(self, parent: Any) -> None:
            self._keeper = self._keeper or Keeper(app, identity.id, parent)
            self._keeper.beat()
            self._timer = parent.timer.call_repeatedly(1.0, self._keeper.beat)

        def stop(self, parent: Any) -> None:
            if self._timer:
                self._timer.cancel()

    app.steps["consumer"].add(Step)
    signals.worker_init.connect(on_init, weak=False)
    signals.worker_shutdown.connect(on_shutdown, weak=False)
    signals.task_revoked.connect(on_revoked, weak=False)


def _check_fit(app: FleetApp) -> None:
    """A Redis that is not up yet is waited for, but one that could never take this worker is not."""
    choose_level(load_settings(Path(), {}, isolated=True).sandbox)
    try:
        (app.settings.worker_cache / "objects").mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = f"The worker cannot keep its files in {app.settings.worker_cache}: {error.strerror}."
        raise PForgeError(cause, "Name a folder that it can write to in PFORGE_WORKER_CACHE.") from None
    hub = Hub(app.settings, None, outage=0)
    with contextlib.closing(hub.redis), explained(app.settings):
        try:
            hub.check_format()
            others = [worker.name for worker in hub.roster.living() if worker.key not in ("", _key_digest(hub))]
        except UNREACHABLE as error:
            if isinstance(error, redis.AuthenticationError):
                raise
        else:
            for name in others:
                raise PForgeError(
                    f"{name} signs with another key.", "Give all workers one PFORGE_SIGNING_KEY, or none."
                )


def _key_digest(hub: Hub) -> str:
    return hmac.new(hub.settings.signing_key.encode(), b"which key", "sha256").hexdigest()[:8]


class Keeper:
    def __init__(self, app: FleetApp, worker: str, consumer: Any) -> None:
        self._app, self._id, self._consumer = app, worker, consumer
        self._hub, self._most = Hub(app.settings, None, outage=0), consumer.pool.num_processes
        self._taken, self._worked_at, self._tidied_at = 0, time.monotonic(), -float("inf")

    def beat(self) -> None:
        try:
            self._hub.queues.renew(
                one.message.delivery_tag for one in [*state.reserved_requests, *state.requests.values()]
            )
            self._hub.roster.report(worker := self._describe())
            self._resize_pools()
            if "self_repair" in worker.agents and not self._hub.is_put_off("sweep") and self._hub.is_due("nudge", 5):
                self._app.send_task(names.SWEEP, expires=5, retry=False)  # jobs must not depend on beat
        except (redis.RedisError, OperationalError, PForgeError) as error:
            logging.getLogger("pforge").debug("The keeper has missed a beat: %s", error)
        if maintain := getattr(self._consumer.pool, "maintain_pool", None):
            maintain()  # Celery would take 5 s to start a process
        if time.monotonic() - self._tidied_at > TIDY_SECONDS:
            self._tidied_at = time.monotonic()
            threading.Thread(target=tidy_cache, args=[self._app.settings], daemon=True).start()

    def _describe(self) -> scheduler.Worker:
        pool = self._consumer.pool
        taken = sum(count for name, count in state.total_count.items() if name not in names.QUIET)
        if taken != self._taken or any(one.name not in names.QUIET for one in state.active_requests):
            self._taken, self._worked_at = taken, time.monotonic()
        return scheduler.Worker(
            id=self._id,
            name=self._consumer.hostname,
            agents=served_by(self._app),
            processes=pool.num_processes,
            most=self._most,
            resizable=hasattr(pool, "maintain_pool") and not self._consumer.controller.autoscaler,
            working=[names.agent_of(one.name) for one in state.active_requests],
            idle=time.monotonic() - self._worked_at > self._app.settings.idle_seconds,
            key=_key_digest(self._hub),
        )

    def _resize_pools(self) -> None:
        """One worker at a time is the scheduler for all."""
        if not self._hub.is_due("resize", 0.9):
            return
        for name, change in scheduler.resize(self._hub.roster.living(), self._hub.queues.backlog()).items():
            self._hub.put_off("resize", SETTLING_SECONDS)
            control = self._app.control.pool_grow if change > 0 else self._app.control.pool_shrink
            control(abs(change), destination=[name])
