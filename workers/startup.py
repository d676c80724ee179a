"""A worker's start and shutdown: the checks before it joins a fleet, its heartbeat, and leaving the roster."""

import contextlib
import os
import secrets
import sys
from pathlib import Path
from typing import Any

import redis
from celery import bootsteps, signals

from pforge.errors import PForgeError
from pforge.fleet.connection import TRANSIENT, FleetConnection, explained
from pforge.fleet.settings import check_webhook
from pforge.sandbox.levels import choose_level, keep_environment_private
from pforge.settings import load_settings
from pforge.tasks import names
from pforge.workers import transport
from pforge.workers.client import FleetApp
from pforge.workers.housekeeping import Housekeeping, key_digest


def install(app: FleetApp) -> None:
    def on_init(sender: Any, **_: object) -> None:
        app.worker_id = f"{sender.hostname}/{secrets.token_hex(3)}"
        os.environ["PFORGE_BROKER_URL"] = app.settings.broker_url  # so the sandbox knows what to withhold
        keep_environment_private()
        transport.install()
        try:
            _check_can_join(app)
        except PForgeError as error:
            print(f"pforge: {error}", file=sys.stderr)
            sys.exit(2)

    def on_shutdown(**_: object) -> None:
        with contextlib.suppress(redis.RedisError):
            FleetConnection(app.settings, None, outage=0).roster.remove(app.worker_id)

    def on_revoked(sender: Any, request: Any, **_: object) -> None:
        if sender.name in names.ENTRIES:  # otherwise self-repair would send the call again
            app.fleet_connection.job_queue.withdraw(request.id)

    class Heartbeat(bootsteps.StartStopStep):
        requires = ("celery.worker.consumer.tasks:Tasks",)
        _housekeeping: Housekeeping | None = None
        _timer: Any = None

        def start(self, parent: Any) -> None:
            self._housekeeping = self._housekeeping or Housekeeping(app, parent)
            self._housekeeping.heartbeat()
            self._timer = parent.timer.call_repeatedly(1.0, self._housekeeping.heartbeat)

        def stop(self, parent: Any) -> None:
            if self._timer:
                self._timer.cancel()

    app.steps["consumer"].add(Heartbeat)
    signals.worker_init.connect(on_init, weak=False)
    signals.worker_shutdown.connect(on_shutdown, weak=False)
    signals.task_revoked.connect(on_revoked, weak=False)


def _check_can_join(app: FleetApp) -> None:
    """Raise if this worker is misconfigured. A Redis that is down or full is no error, since the worker waits."""
    choose_level(load_settings(Path(), {}, isolated=True).sandbox)
    check_webhook(app.settings)
    try:
        (app.settings.worker_cache / "objects").mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = f"The worker cannot keep its files in {app.settings.worker_cache}: {error.strerror}."
        raise PForgeError(cause, "Name a folder that it can write to in PFORGE_WORKER_CACHE.") from None
    connection = FleetConnection(app.settings, None, outage=0)
    with contextlib.closing(connection.redis), explained(app.settings):
        try:
            connection.check_format()
            workers = connection.roster.living()
        except TRANSIENT as error:
            if isinstance(error, redis.AuthenticationError):
                raise
            return
    remedy = "Give all workers one PFORGE_SIGNING_KEY, or none."
    for worker in workers:
        if worker.key not in ("", key_digest(connection)):
            raise PForgeError(f"{worker.name} signs with another key.", remedy)
