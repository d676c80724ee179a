"""The self-repair agent's tasks, and the warming of engines."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from celery import Celery
from celery.utils.nodenames import worker_direct

from pforge.agents.self_repair_agent import QUIET_SECONDS, Intervention, SelfRepairAgent, Vitals
from pforge.errors import PForgeError
from pforge.orchestrator.references import blobs_of_request
from pforge.runtime.registry import AGENT_CLASSES
from pforge.runtime.watcher import Watched, last_seen
from pforge.sandbox.pool import takes_turns
from pforge.tasks import names
from pforge.tasks.agents import send
from pforge.tasks.dispatch import Dispatcher

SWEPT_SECONDS = 10
SECOND_LOOK_SECONDS = 0.3
RECENT_JOBS = 5


def register(app: Celery, dispatcher: Callable[[], Dispatcher]) -> None:
    def sweep() -> None:
        Upkeep(dispatcher()).sweep()

    def collect() -> str:
        return Upkeep(dispatcher()).collect()

    def warm_caches() -> str:
        return Upkeep(dispatcher()).warm_caches()

    def warm_engine(job: str) -> str:
        return _warm_engine(dispatcher(), job)

    bodies: dict[str, Callable[..., object]] = {
        names.SWEEP: sweep,
        names.COLLECT: collect,
        names.WARM_CACHES: warm_caches,
        names.WARM_ENGINE: warm_engine,
    }
    for name, body in bodies.items():
        app.task(name=name, shared=False, lazy=False, acks_late=False, send_events=name not in names.QUIET)(body)


class Upkeep:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._hub, self._app = dispatcher, dispatcher.hub, dispatcher.app
        self._runtime = dispatcher.member.ready("self_repair")
        agent = self._runtime.agents["self_repair"]
        assert isinstance(agent, SelfRepairAgent)
        self._agent = agent

    def sweep(self) -> None:
        self._hub.put_off("sweep", SWEPT_SECONDS)
        with self._hub.leases.if_free("sweep") as free:
            remedies = self._agent.diagnose(self._vitals()) if free else []
            if remedies:  # a message is in no queue for the moment that it takes to pass from one hand to the next
                time.sleep(SECOND_LOOK_SECONDS)
                remedies = [remedy for remedy in self._agent.diagnose(self._vitals()) if remedy in remedies]
            for remedy in remedies:
                getattr(self, f"_{remedy.action}")(remedy)
            self._dispatcher.admit()
        if remedies:
            self._runtime.tick("self_repair")
            self._dispatcher.report("; ".join(f"{one.action} {one.subject}" for one in remedies))

    def collect(self) -> str:
        """A call that is not yet a job, and a watched project, hold on to their snapshots too."""
        self._hub.check_format()  # which renews it
        sent = [call.keywords.get("request") for call in self._hub.job_queue.calls().values()]
        keep: set[str] = set()
        for digest in filter(None, [*sent, *(one.request for one in self._watched())]):
            with contextlib.suppress(PForgeError):
                keep |= {digest, *blobs_of_request(self._hub.store, self._runtime.request(digest))}
        return f"{self._agent.collect(self._hub.store, keep)} blobs removed"

    def warm_caches(self) -> str:
        """On the worker that this task was sent to: the files and environments of watched projects and recent jobs."""
        opened = (self._runtime.journal.state(job).opened for job in self._hub.store.jobs()[-RECENT_JOBS:])
        projects = set()
        for digest in filter(
            None, [*(one.request for one in self._watched()), *(one and one.request for one in opened)]
        ):
            with contextlib.suppress(PForgeError):  # the job that needs it will say what is wrong
                request = self._runtime.request(digest)
                self._dispatcher.member.sites.prepare(request)
                self._hub.store.folder(blobs_of_request(self._hub.store, request))
                projects.add(request.project)
        return f"ready for {', '.join(sorted(projects))}" if projects else "nothing to prepare"

    def _watched(self) -> list[Watched]:
        return [last_seen(self._hub.store, project) for project in self._hub.watched()]

    def _vitals(self) -> Vitals:
        hub = self._hub
        running = [self._runtime.journal.state(ticket.job) for ticket in hub.job_queue.running()]
        called, (living, dead) = list(hub.job_queue.calls()), hub.roster.roll_call()
        owed = [*called, *(one.delivery(envelope.id) for state in running for one, envelope in state.pending())]
        taken = hub.leases.taken(owed)
        first, later = hub.queues.contents() if len(taken) < len(owed) else (set(), set())
        testing = (one for one in living if any("exec.test" in AGENT_CLASSES[name].capabilities for name in one.agents))
        return Vitals(
            now=time.time(),
            running=running,
            called=called,
            afloat=first | taken,
            held_back=later - taken,
            dead=dead,
            cold=[worker.id for worker in testing if not hub.is_put_off(f"warm:{worker.id}")],
            stale=[(one.project, one.at) for one in self._watched() if one.stale and not hub.is_put_off(one.project)],
        )

    def _resend(self, remedy: Intervention) -> None:
        self._dispatcher.member.incident(
            f"Job {remedy.job[:8]} had stalled; {remedy.subject} is sent again.", job=remedy.job
        )
        self._hub.leases.reopen(remedy.subject)
        self._hurry(remedy)

    def _hurry(self, remedy: Intervention) -> None:
        for subscription, envelope in self._runtime.journal.state(remedy.job).pending():
            if subscription.delivery(envelope.id) == remedy.subject:
                send(self._app, subscription, envelope)

    def _recall(self, remedy: Intervention) -> None:
        if call := self._hub.job_queue.calls().get(remedy.job):
            self._dispatcher.member.incident(
                f"The call of job {remedy.job[:8]} was lost, and is sent again.", job=remedy.job
            )
            self._hub.leases.reopen(remedy.job)
            self._app.send_task(call.task, call.arguments, call.keywords, task_id=remedy.job, ignore_result=True)

    def _finish(self, remedy: Intervention) -> None:
        self._dispatcher.finish(remedy.job)

    def _abandon(self, remedy: Intervention) -> None:
        self._dispatcher.publish(self._dispatcher.give_up(remedy.job, PForgeError(remedy.subject)))

    def _bury(self, remedy: Intervention) -> None:
        if self._hub.roster.remove(remedy.subject):
            self._dispatcher.member.incident(f"The worker {remedy.subject} has died.")

    def _warm(self, remedy: Intervention) -> None:
        self._hub.put_off(f"warm:{remedy.subject}", self._hub.settings.retention_seconds)
        if self._hub.store.jobs() or self._hub.watched():
            own_queue: Any = worker_direct(remedy.subject.rpartition("/")[0])
            self._app.send_task(names.WARM_CACHES, queue=own_queue, expires=60)

    def _reindex(self, remedy: Intervention) -> None:
        self._hub.put_off(remedy.subject, QUIET_SECONDS)
        self._app.send_task(names.TICK, [remedy.subject, True], expires=QUIET_SECONDS)


def _warm_engine(dispatcher: Dispatcher, job: str) -> str:
    runtime = dispatcher.member.ready("fixer")
    state = runtime.journal.state(job)
    with contextlib.suppress(PForgeError):  # it is only a head start
        request = state.opened and not state.ended and runtime.request(state.opened.request)
        if request and not takes_turns(request.settings):
            site = dispatcher.member.sites.prepare(request)
            with runtime.workspace(runtime.agents["fixer"], job, request, site).engine(request.tree) as engine:
                engine.warm(request.tree)
                return f"collecting in Python {engine.versions['python']}"
    return "not needed"
