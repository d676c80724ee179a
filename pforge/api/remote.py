"""Sends a job to a fleet, and follows it there."""

import contextlib
import time
import uuid

import redis
from kombu.exceptions import OperationalError

from pforge.api.history import adopt, find_job, result_of
from pforge.api.project import Project
from pforge.api.status import outage
from pforge.errors import PForgeError
from pforge.fleet.connection import UNREACHABLE, FleetConnection, has_room
from pforge.fleet.shipping import ship
from pforge.messaging.subscriptions import agents_for
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.references import blobs_of_request
from pforge.records.request import Request
from pforge.records.results import Result
from pforge.reflector.bus import EventBus
from pforge.reflector.events import RuntimeEvent, waiting
from pforge.snapshots.tree import Tree
from pforge.storage.remote import RedisStore
from pforge.storage.store import save
from pforge.tasks import names
from pforge.workers.client import FleetApp

WORKER_SECONDS = 15  # workers that were started just now need a moment
CHECK_SECONDS = 1.0


def run_on_fleet(project: Project, bus: EventBus, request: Request) -> Result:
    connection, job = project.connection, str(uuid.uuid4())
    spent = round(time.time() - project.opened_at, 3)  # reading or making an environment is not the job's time
    request = ship(request, Tree.load(project.store, request.tree))
    connection.store.upload(project.store.blobs, blobs_of_request(project.store, request))
    keywords = {"request": save(connection.store, request), "spent": spent}
    _await_workers(connection, bus, needed := agents_for(request.goal))
    position = connection.stream.latest()
    connection.on_outage = lambda: bus.publish(outage(connection))
    try:
        _send(connection, names.OPEN, kwargs=keywords, task_id=job, argsrepr=request.project)
        _follow(connection, bus, job, position, needed)
    except UNREACHABLE:
        remedy = f"The job goes on when Redis is back; `pforge show {job[:8]}`, sent to this fleet, has its result."
        raise PForgeError(f"Redis at {connection.settings.address} has stopped answering.", remedy) from None
    except KeyboardInterrupt:
        with contextlib.suppress(redis.RedisError):
            _cancel(connection, job)
        raise
    adopt(project, job)
    return result_of(project, job)


def cancel(project: Project, prefix: str) -> tuple[str, bool]:
    """The job's id, and whether it was still open."""
    store, job = find_job(project, prefix)
    if Journal(store).state(job).closed:
        return job, False
    if isinstance(store, RedisStore):
        _cancel(project.connection, job)
    else:
        Journal(store).cancel(job)
    return job, True


def _cancel(connection: FleetConnection, job: str) -> None:
    Journal(connection.store).cancel(job)
    _send(connection, names.CANCEL, args=[job])


def _send(connection: FleetConnection, task: str, **options: object) -> None:
    with FleetApp(connection.settings) as app:
        try:
            app.send_task(task, ignore_result=True, **options)
        except OperationalError as error:  # kombu's wrapping of what Redis has said
            raise error.__cause__ or error from None


def _unserved(connection: FleetConnection, needed: list[str]) -> list[str]:
    served = {agent for worker in connection.roster.living() for agent in worker.agents}
    return [agent for agent in needed if agent not in served]


def _await_workers(connection: FleetConnection, bus: EventBus, needed: list[str]) -> None:
    end = time.monotonic() + WORKER_SECONDS
    while missing := _unserved(connection, needed):
        if time.monotonic() > end:
            if missing == needed:
                queues, command = "any queue", "pforge worker"
            else:
                queues, command = ", ".join(missing), f"pforge worker {' '.join(missing)}"
            cause = f"No worker at {connection.settings.address} serves {queues}."
            raise PForgeError(cause, f"Start one with `{command}`.")
        bus.publish(_waiting_for(missing))
        time.sleep(0.2)


def _is_full(connection: FleetConnection) -> bool:
    with (
        contextlib.suppress(*UNREACHABLE),
        contextlib.closing(FleetConnection(connection.settings, None, outage=0).redis) as client,
    ):
        return not has_room(client)
    return False


def _waiting_for(unserved: list[str]) -> RuntimeEvent:
    wanted = f"a worker to serve {', '.join(unserved)}" if unserved else "a turn on the fleet"
    return waiting(f"waiting for {wanted}")


def _follow(connection: FleetConnection, bus: EventBus, job: str, position: int, needed: list[str]) -> None:
    """Pass the job's events on until it ends. Events may be lost, so the journal decides when it has ended."""
    journal, checked_at, was_closed = Journal(connection.store), time.monotonic(), False
    while True:
        events = connection.stream.read(position, CHECK_SECONDS)
        position = events[-1].sequence if events else position
        job_events = [event for event in events if event.data.get("job") == job]
        for event in job_events:
            bus.publish(event)
        is_last = any(event.data.get("topic") == "JOB.CLOSED" for event in job_events)
        if time.monotonic() - checked_at < CHECK_SECONDS and not is_last:
            continue
        checked_at, held, state = time.monotonic(), connection.job_queue.holds(job), journal.state(job)
        if state.closed and (is_last or was_closed):
            return
        if was_closed := bool(state.closed):  # events follow their commit, so the last get a moment to arrive
            continue
        if not held:
            lost = "Redis has lost the job. Run Redis with `appendonly yes`, and send the job again."
            raise PForgeError(connection.store.recall(f"failure:{job}") or lost)
        if not job_events and _is_full(connection):
            bus.publish(waiting(f"waiting for room in Redis at {connection.settings.address}"))
        elif not job_events and ((unserved := _unserved(connection, needed)) or not state.environment):
            bus.publish(_waiting_for(unserved))
