"""The Celery app for sending tasks to a fleet. `service.py` adds what workers, beat and Flower need."""

import contextlib
import os
import ssl
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import click
from celery.app.amqp import AMQP
from celery.loaders.base import BaseLoader
from celery.result import AsyncResult
from celery.utils import uuid
from kombu import Connection

from pforge.errors import PForgeError
from pforge.fleet.connection import OUTAGE_SECONDS, RETRY_SECONDS, FleetConnection, explained
from pforge.fleet.job_queue import RecordedCall
from pforge.fleet.login import login_for
from pforge.fleet.queues import SENT, TRANSPORT_OPTIONS
from pforge.fleet.settings import FleetSettings
from pforge.records.redaction import redact
from pforge.tasks import names
from pforge.workers.app import App, NoConfigLoader

CALL_OUTAGE_SECONDS = 5


class FleetApp(App):
    def __init__(self, settings: FleetSettings, loader: type[BaseLoader] = NoConfigLoader) -> None:
        super().__init__(settings.broker_url, loader, amqp=_Messages)
        self.settings, self.backend_cls = settings, settings.broker_url
        self.AsyncResult = self.subclass_with_self(_Result)  # type: ignore[misc]
        self.worker_id = ""  # in a worker, set before the pool forks
        self._fleet_connections: dict[int, FleetConnection] = {}
        url = urlsplit(settings.broker_url)
        # By default, kombu accepts any certificate.
        tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED, **dict(parse_qsl(url.query))} if url.scheme == "rediss" else None
        intervals = {"interval_start": 0, "interval_step": RETRY_SECONDS, "interval_max": RETRY_SECONDS}
        self.conf.update(
            broker_transport_options=TRANSPORT_OPTIONS,
            broker_use_ssl=tls,
            redis_backend_use_ssl=tls,
            redis_backend_credential_provider=login_for(settings.broker_url),
            task_publish_retry_policy={"max_retries": round(OUTAGE_SECONDS / RETRY_SECONDS), **intervals},
            task_send_sent_event=True,  # Flower learns a task's queue from this event
            result_serializer="json",
            result_accept_content=["json"],
            result_expires=settings.retention_seconds,
            result_backend_always_retry=True,
            result_backend_max_retries=60,
            result_backend_max_sleep_between_retries_ms=1000,
        )

    def _connection(self, url: str, *arguments: Any, **options: Any) -> Connection:
        """Celery makes every connection to the broker here, and has no setting for a credential provider."""
        connection: Any = super()._connection(url, *arguments, **options)  # type: ignore[misc]
        connection.credential_provider = login_for(url)
        return connection  # type: ignore[no-any-return]

    @property
    def fleet_connection(self) -> FleetConnection:
        if os.getpid() not in self._fleet_connections:
            self._fleet_connections[os.getpid()] = FleetConnection(self.settings, None, CALL_OUTAGE_SECONDS)
        return self._fleet_connections[os.getpid()]

    def send_task(self, name: str, args: Any = None, kwargs: Any = None, *rest: Any, **options: Any) -> Any:
        """Record the call of an entry task first, so that it can be listed, cancelled, and sent again if it is lost."""
        if name in names.ENTRIES:
            options = {**options, "task_id": options.get("task_id") or uuid(), "kwargsrepr": redact(repr(kwargs or {}))}
            call = RecordedCall(name, list(args or ()), dict(kwargs or {}))
            with _as_click_errors(), explained(self.settings):
                self.fleet_connection.job_queue.note_call(options["task_id"], call)
        return super().send_task(name, args, kwargs, *rest, **options)


class _Messages(AMQP):
    def as_task_v2(self, task_id: str, name: str, *arguments: Any, **options: Any) -> Any:
        message: Any = super().as_task_v2(task_id, name, *arguments, **options)
        message.headers[SENT] = round(time.time(), 1)
        return message._replace(sent_event=None) if name in names.QUIET else message


class _Result(AsyncResult):  # type: ignore[type-arg]
    def get(self, *arguments: Any, **options: Any) -> Any:
        with _as_click_errors():
            return super().get(*arguments, **options)


@contextlib.contextmanager
def _as_click_errors() -> Iterator[None]:
    """Make `celery call` and `celery result` print the error's message instead of a traceback."""
    try:
        yield
    except PForgeError as error:
        context = click.get_current_context(silent=True)
        if context and context.info_name in ("call", "result"):
            raise click.ClickException(str(error)) from None
        raise
