"""One worker process: its agents, its engines, and the heartbeat that keeps its leases alive."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import redis

from pforge.fleet import log
from pforge.fleet.connection import FleetConnection
from pforge.fleet.leases import RENEWAL_SECONDS, HandedBack
from pforge.fleet.placement import Placer
from pforge.fleet.settings import FleetSettings
from pforge.fleet.webhook import WebhookReflector
from pforge.records.environment import Placement
from pforge.records.request import Request
from pforge.reflector.bus import EventBus
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent
from pforge.reflector.headless import HeadlessReflector
from pforge.runtime.activation import Runtime
from pforge.sandbox.pool import EnginePool
from pforge.settings import load_settings

ENGINES, REST_SECONDS = 4, 30


class StreamReflector(HeadlessReflector):
    """Passes this process's events on to whoever follows the fleet."""

    def __init__(self, connection: FleetConnection, worker: str) -> None:
        super().__init__()
        self._connection, self._worker = connection, worker

    def on_agent_event(self, event: RuntimeEvent) -> None:
        with contextlib.suppress(redis.RedisError):  # the bus would drop a reflector that raises, for good
            self._connection.stream.append(event.model_copy(update={"data": {**event.data, "worker": self._worker}}))
            if isinstance(event, AgentHealthEvent):
                self._connection.roster.note_health(self._worker, os.getpid(), event)


class WorkerProcess:
    def __init__(self, settings: FleetSettings, worker: str, is_stopping: Callable[[], bool]) -> None:
        self.connection = FleetConnection(settings, settings.worker_cache)
        self.worker, self.is_stopping = worker, is_stopping
        self.placer = Placer(self.connection)
        bus = EventBus(StreamReflector(self.connection, worker))
        self.runtime = Runtime(self.connection.store, EnginePool(ENGINES, spares=False), b"", bus, self._host)
        self.runtime.models = [load_settings(Path(), {}, isolated=True).model or ""]
        self._jobs: list[str] = []
        self._leaving = threading.Event()
        self._joining = threading.Lock()
        threading.Thread(target=self._heartbeat, name="pforge-heartbeat", daemon=True).start()
        if settings.webhook_url:
            bus.join(webhook := WebhookReflector(self.connection))
            threading.Thread(target=webhook.serve, args=[self._leaving], name="pforge-webhook", daemon=True).start()

    def join(self, agents: Sequence[str]) -> None:
        """Start the agents in the background: Celery kills a process that is slow to start, and Redis may be down."""
        threading.Thread(target=self._start, args=[agents], daemon=True).start()

    def ready(self, agent: str) -> Runtime:
        """Start the agent if need be, and reread the signing key, which changes if Redis has lost its data."""
        self.runtime.authority.key = self.connection.signing_key()
        self._start([agent])
        return self.runtime

    @contextlib.contextmanager
    def serving(self, job: str) -> Iterator[None]:
        """Inside this block, the heartbeat stops the job's engines if the job is cancelled."""
        self._jobs.append(job)
        try:
            yield
        finally:
            self._jobs.remove(job)

    def incident(self, event: str, text: str, **data: object) -> None:
        log.warning(event, text, **data)
        self.connection.roster.note_incident(text)
        self.runtime.bus.publish(RuntimeEvent(type="error", source="self_repair", data={"error": text, **data}))

    def leave(self) -> None:
        self._leaving.set()
        self.runtime.pool.close()
        with contextlib.suppress(redis.RedisError):
            FleetConnection(self.connection.settings, None, outage=0).redis.ping()  # fails at once if Redis is down
            self.runtime.stop()

    @contextlib.contextmanager
    def _host(self, request: Request) -> Iterator[Placement]:
        """Whatever an agent has concluded while its engines were being closed is unsound, and must not be committed."""
        with self.placer.host(request) as placement:
            if self.is_stopping():
                raise HandedBack
            try:
                yield placement
            finally:
                if self.runtime.pool.closed:
                    raise HandedBack

    def _start(self, agents: Sequence[str]) -> None:
        with self._joining:
            self.runtime.start(agents)

    def _heartbeat(self) -> None:
        while not self._leaving.wait(RENEWAL_SECONDS):
            if self.is_stopping():
                self.runtime.pool.close()  # which ends any wait for an engine
            with contextlib.suppress(redis.RedisError):
                self.connection.leases.renew()
                for job in filter(self.runtime.journal.is_cancelled, list(self._jobs)):
                    self.runtime.pool.interrupt(job)
            self.runtime.pool.rest(REST_SECONDS)
