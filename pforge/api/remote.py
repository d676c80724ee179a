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
from pforge.reflector.events import RuntimeEvent
from pforge.snapshots.tree import Tree
from pforge.storage.remote import RedisStore
from pforge.storage.store import save
from pforge.tasks import names
from pforge.workers.client import FleetApp

WORKER_SECONDS = 15  # workers that were started just now need a moment
CHECK_SECONDS = 1.0


def run_on_fleet(project: Project, bus: EventBus, request: Request) -> Result:
    hub, job = project.hub, str(uuid.uuid4())
    spent = round(time.time() - project.opened_at, 3)  # reading or making an environment is not the job's time
    request = ship(request, Tree.load(project.store, request.tree))
    hub.store.upload(project.store.blobs, blobs_of_request(project.store, request))
    keywords = {"request": save(hub.store, request), "spent": spent}
    _await_workers(hub, bus, needed := agents_for(request.goal))
    position = hub.stream.latest()
    hub.on_outage = lambda: bus.publish(outage(hub))
    try:
        _send(hub, names.OPEN, kwargs=keywords, task_id=job, argsrepr=request.project)
        _follow(hub, bus, job, position, needed)
    except UNREACHABLE:
        remedy = f"The job goes on when Redis is back; `pforge show {job[:8]}`, sent to this fleet, has its result."
        raise PForgeError(f"Redis at {hub.settings.address} has stopped answering.", remedy) from None
    except KeyboardInterrupt:
        with contextlib.suppress(redis.RedisError):
            _cancel(hub, job)
        raise
    adopt(project, job)
    return result_of(project, job)


def cancel(project: Project, prefix: str) -> tuple[str, bool]:
    """The job's id, and whether it was still open."""
    store, job = find_job(project, prefix)
    if Journal(store).state(job).closed:
        return job, False
    if isinstance(store, RedisStore):
        _cancel(project.hub, job)
    else:
        Journal(store).cancel(job)
    return job, True


def _cancel(hub: FleetConnection, job: str) -> None:
    Journal(hub.store).cancel(job)
    _send(hub, names.CANCEL, args=[job])


def _send(hub: FleetConnection, task: str, **options: object) -> None:
    with FleetApp(hub.settings) as app:
        try:
            app.send_task(task, ignore_result=True, **options)
        except OperationalError as error:  # kombu's wrapping of what Redis has said
            raise error.__cause__ or error from None


def _unserved(hub: FleetConnection, needed: list[str]) -> list[str]:
    served = {agent for worker in hub.roster.living() for agent in worker.agents}
    return [agent for agent in needed if agent not in served]


def _await_workers(hub: FleetConnection, bus: EventBus, needed: list[str]) -> None:
    end = time.monotonic() + WORKER_SECONDS
    while missing := _unserved(hub, needed):
        if time.monotonic() > end:
            everyone = missing == needed
            cause = f"No worker at {hub.settings.address} serves {'any queue' if everyone else ', '.join(missing)}."
            raise PForgeError(cause, f"Start one with `{' '.join(['pforge worker', *missing * (not everyone)])}`.")
        _say_waiting(bus, missing)
        time.sleep(0.2)


def _is_full(hub: FleetConnection) -> bool:
    with (
        contextlib.suppress(*UNREACHABLE),
        contextlib.closing(FleetConnection(hub.settings, None, outage=0).redis) as client,
    ):
        return not has_room(client)
    return False


def _say_waiting(bus: EventBus, unserved: list[str]) -> None:
    reason = f"waiting for a worker to serve {', '.join(unserved)}" if unserved else "waiting for a turn on the fleet"
    bus.publish(RuntimeEvent(type="waiting", source="fleet", data={"reason": reason}))


def _follow(hub: FleetConnection, bus: EventBus, job: str, position: int, needed: list[str]) -> None:
    """Events only show the way. It is the journal that says when the job is over."""
    journal, checked_at, was_closed = Journal(hub.store), time.monotonic(), False
    while True:
        events = hub.stream.read(position, CHECK_SECONDS)
        position = events[-1].sequence if events else position
        own = [event for event in events if event.data.get("job") == job]
        for event in own:
            bus.publish(event)
        is_last = any(one.data.get("topic") == "JOB.CLOSED" for one in own)
        if time.monotonic() - checked_at < CHECK_SECONDS and not is_last:
            continue
        checked_at, held, state = time.monotonic(), hub.job_queue.holds(job), journal.state(job)
        if state.closed and (is_last or was_closed):
            return
        if was_closed := bool(state.closed):  # events follow their commit, so the last get a moment to arrive
            continue
        if not held:
            lost = "Redis has lost the job. Run Redis with `appendonly yes`, and send the job again."
            raise PForgeError(hub.store.recall(f"failure:{job}") or lost)
        if not own and _is_full(hub):
            reason = f"waiting for room in Redis at {hub.settings.address}"
            bus.publish(RuntimeEvent(type="waiting", source="fleet", data={"reason": reason}))
        elif not own and ((unserved := _unserved(hub, needed)) or not state.environment):
            _say_waiting(bus, unserved)
