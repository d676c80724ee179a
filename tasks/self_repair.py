"""Queue `self_repair`: keeps the fleet itself healthy. It hears no messages; beat sends `sweep` and `collect`."""

import contextlib
import sys
import time
from typing import Any

from celery.utils.nodenames import worker_direct

from pforge.agents.self_repair_agent import QUIET_SECONDS, Intervention, SelfRepairAgent, Vitals
from pforge.errors import PForgeError
from pforge.fleet.calls import PFORGE_ROOT, Call, build_request, read_call
from pforge.orchestrator.references import blobs_of_request
from pforge.records.request import Request
from pforge.runtime.registry import AGENT_CLASSES
from pforge.runtime.watcher import Watched, last_seen
from pforge.tasks import names
from pforge.tasks.base import AgentTask, task
from pforge.tasks.base.publishing import send

SWEPT_SECONDS = 10  # after so long without a sweep, a worker sends one itself
RECHECK_SECONDS = 0.3
RECENT_JOBS = 5


@task("pforge.self_repair.sweep", acks_late=False)
def sweep(self: AgentTask) -> None:
    """Find lost messages, dead workers and stale indexes, and deal with them."""
    dispatcher, agent = self.dispatcher(), _agent(self)
    dispatcher.connection.postpone("sweep", SWEPT_SECONDS)
    with dispatcher.connection.leases.if_free("sweep") as free:
        needed = agent.diagnose(_vitals(self)) if free else []
        if needed:  # look twice, since a message is in no queue while it passes from one process to the next
            time.sleep(RECHECK_SECONDS)
            needed = [intervention for intervention in agent.diagnose(_vitals(self)) if intervention in needed]
        for intervention in needed:
            _carry_out(self, intervention)
        dispatcher.admit()
    if needed:
        dispatcher.runtime.tick("self_repair")
        dispatcher.report("; ".join(f"{action} {subject}" for action, subject, _ in needed))


@task("pforge.self_repair.collect", acks_late=False)
def collect(self: AgentTask) -> str:
    """Remove the blobs that no job, queued call or watched project refers to."""
    agent, connection, runtime = _agent(self), self.dispatcher().connection, self.dispatcher().runtime
    connection.check_format()  # this also keeps the format's key from expiring
    queued = [call.keywords.get("request") for call in connection.job_queue.calls().values()]
    keep: set[str] = set()
    for digest in filter(None, [*queued, *(watched.request for watched in _watched(self))]):
        with contextlib.suppress(PForgeError):
            keep |= {digest, *blobs_of_request(connection.store, runtime.request(digest))}
    return f"{agent.collect(connection.store, keep)} blobs removed"


@task("pforge.self_repair.warm", acks_late=False)
def warm(self: AgentTask) -> str:
    """Fetch the files and environments of watched projects and recent jobs. A sweep sends this to each new worker."""
    process = self.dispatcher().process
    runtime, store = process.ready("self_repair"), process.connection.store
    recent = [runtime.journal.state(job).opened for job in store.jobs()[-RECENT_JOBS:]]
    projects = set()
    for digest in [source.request for source in [*_watched(self), *recent] if source and source.request]:
        with contextlib.suppress(PForgeError):  # the job that needs this project will report the error
            request = runtime.request(digest)
            process.placer.prepare(request)
            store.folder(blobs_of_request(store, request))
            projects.add(request.project)
    return f"ready for {', '.join(sorted(projects))}" if projects else "nothing to prepare"


@task("pforge.self_repair.mend")
def mend(self: AgentTask, /, *arguments: Any, **keywords: Any) -> None:
    """Open a job on pForge's own code. It is like `pforge.fix` without `project`."""

    def request() -> Request:
        if not all((PFORGE_ROOT / part).exists() for part in ("pyproject.toml", "tests", "tasks")):
            raise PForgeError("This pForge was installed without its tests.", "Run the worker from a checkout.")
        call = read_call((str(PFORGE_ROOT), *arguments), keywords, Call)
        return build_request(call, [str(PFORGE_ROOT)], self.dispatcher().connection.store, sys.executable)

    self.dispatcher().open_job(self, request)


def _agent(task: AgentTask) -> SelfRepairAgent:
    agent = task.dispatcher().process.ready("self_repair").agents["self_repair"]
    assert isinstance(agent, SelfRepairAgent)
    return agent


def _watched(task: AgentTask) -> list[Watched]:
    connection = task.dispatcher().connection
    return [last_seen(connection.store, project) for project in connection.watched()]


def _vitals(task: AgentTask) -> Vitals:
    connection, journal = task.dispatcher().connection, task.dispatcher().runtime.journal
    running = [journal.state(ticket.job) for ticket in connection.job_queue.running()]
    called, (living, dead) = list(connection.job_queue.calls()), connection.roster.living_and_dead()
    deliveries = [reader.delivery(envelope.id) for state in running for reader, envelope in state.pending()]
    taken = connection.leases.taken(expected := called + deliveries)
    first, later = connection.queues.contents() if len(taken) < len(expected) else (set(), set())
    test_runners = {name for name, agent in AGENT_CLASSES.items() if "exec.test" in agent.capabilities}
    testing = [worker.id for worker in living if test_runners.intersection(worker.agents)]
    stale = [watched for watched in _watched(task) if watched.stale]
    return Vitals(
        now=time.time(),
        running=running,
        called=called,
        in_flight=first | taken,
        deferred=later - taken,
        dead=dead,
        cold=[worker for worker in testing if not connection.is_postponed(f"warm:{worker}")],
        stale=[(watched.project, watched.at) for watched in stale if not connection.is_postponed(watched.project)],
    )


def _carry_out(task: AgentTask, intervention: Intervention) -> None:
    dispatcher, (action, subject, job) = task.dispatcher(), intervention
    connection, incident = dispatcher.connection, dispatcher.process.incident
    match action:
        case "resend" | "hurry":
            if action == "resend":
                incident("message_resent", f"Job {job[:8]} had stalled; {subject} is sent again.", job=job)
                connection.leases.reopen(subject)
            for subscription, envelope in dispatcher.runtime.journal.state(job).pending():
                if subscription.delivery(envelope.id) == subject:
                    send(task.app, subscription, envelope)
        case "recall":
            if call := connection.job_queue.calls().get(job):
                incident("call_resent", f"The call of job {job[:8]} was lost, and is sent again.", job=job)
                connection.leases.reopen(job)
                task.app.send_task(call.task, call.arguments, call.keywords, task_id=job, ignore_result=True)
        case "finish":
            dispatcher.finish(job)
        case "abandon":
            dispatcher.publish(dispatcher.give_up(job, PForgeError(subject)))
        case "bury":
            jobs = connection.roster.last_jobs(subject)
            if connection.roster.remove(subject):
                incident("worker_lost", f"The worker {subject} has died.", jobs=jobs)
        case "warm":
            connection.postpone(f"warm:{subject}", connection.settings.retention_seconds)
            if connection.store.jobs() or connection.watched():
                worker_queue: Any = worker_direct(subject.rpartition("/")[0])
                task.app.send_task(names.WARM_CACHES, queue=worker_queue, expires=60)
        case "reindex":
            connection.postpone(subject, QUIET_SECONDS)
            task.app.send_task(names.TICK, [subject, True], expires=QUIET_SECONDS)
