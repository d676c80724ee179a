"""Carries jobs through a fleet: opens and admits them, delivers each message once, and stores the result."""

import json
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import redis
from celery import Celery, Task, current_task, states
from celery.exceptions import Ignore

from pforge.errors import PForgeError
from pforge.fleet import log, scheduler
from pforge.fleet.calls import Call, build_request
from pforge.fleet.helpers import FleetHelpers
from pforge.fleet.leases import MAX_TRIES, HandedBack
from pforge.fleet.queues import LATER
from pforge.fleet.worker_process import WorkerProcess
from pforge.memory import past_jobs
from pforge.messaging import amp
from pforge.messaging.capabilities import Refused
from pforge.messaging.subscriptions import Subscription
from pforge.proof.delivery import deliver
from pforge.records.intents import Answer
from pforge.records.redaction import redact
from pforge.records.request import Request
from pforge.records.results import StopReason
from pforge.reflector import notice
from pforge.reflector.events import RuntimeEvent
from pforge.tasks import names
from pforge.tasks.base.publishing import publish, send

JOB_ID = re.compile(r"[\w-]{1,64}", re.ASCII)  # a job's id becomes part of file names
MAX_WARMED_ENGINES, WARM_WITHIN_SECONDS = 4, 3


class Dispatcher:
    def __init__(self, app: Celery, process: WorkerProcess) -> None:
        self.app, self.process, self.connection, self.runtime = app, process, process.connection, process.runtime
        self.helpers = FleetHelpers(self.connection, process.worker, process.is_stopping, self._offer_share)
        self.runtime.helpers = self.helpers

    def request_for(self, call: Call, **changes: object) -> Request:
        request = build_request(call, self.connection.settings.allowed_roots, self.connection.store)
        return request.model_copy(update=changes)

    def open_job(self, task: "Task[Any, Any]", make_request: Callable[[], Request | None], spent: float = 0.0) -> None:
        """Run an entry task. It always raises, so that Celery stores no result before the job has closed."""
        job, runtime = str(task.request.id), self.process.ready(names.agent_of(task.name))
        failure: PForgeError | None = None
        with self.connection.leases.once(job) as attempt:
            if not attempt:
                raise Ignore
            try:
                if not JOB_ID.fullmatch(job):
                    raise PForgeError(f"{job!r} cannot be a job's id.", "Use up to 64 letters, digits and dashes.")
                if not runtime.journal.state(job).opened:
                    self.check_attempt(attempt, task.name, job)
                    if request := make_request():
                        runtime.open_job(job, request, float(spent))
            except redis.RedisError:
                raise
            except Exception as error:
                self.fail(job, failure := _explain(error, task.name, job))
            else:
                if opened := runtime.journal.state(job).opened:
                    self.connection.job_queue.enter(job, opened.project)
                    self.end_if_cancelled(job)
                    self.admit()
                else:
                    self.connection.tally.add(job, "")
                    self._succeed(job, None, "no job was asked for", 0.0)
        raise failure or Ignore()

    def end_if_cancelled(self, job: str) -> None:
        """Any agent would end a cancelled job, but the job's next message may be far down a queue."""
        state = self.runtime.journal.state(job)
        if state.cancelled and state.opened and not state.ended:
            self.publish(self.runtime.end_job(job, amp.JobEnded(reason=StopReason.CANCELLED)))

    def deliver(self, subscription: Subscription, text: str) -> list[amp.Envelope]:
        agent = self.process.ready(subscription.agent).agents[subscription.agent]
        try:
            envelope = agent.read_amp(text)
        except PForgeError as error:
            log.warning("message_refused", str(error), job=current_task.request.get(names.JOB), task=subscription.task)
            raise Refused(error.cause, error.remedy) from None
        try:
            return self._deliver_once(subscription, envelope)
        except HandedBack:
            send(self.app, subscription, envelope)
            log.info("task_handed_back", "The worker is stopping.", job=envelope.job, task=subscription.task)
            return []

    def _deliver_once(self, subscription: Subscription, envelope: amp.Envelope) -> list[amp.Envelope]:
        agent, leases = subscription.agent, self.connection.leases
        with leases.once(subscription.delivery(envelope.id)) as attempt, self.process.serving(envelope.job):
            if not attempt:
                return []
            try:
                self.check_attempt(attempt, subscription.task, envelope.job)
                replies = self.runtime.activate(agent, envelope)
            except (redis.RedisError, HandedBack):
                raise
            except Exception as error:  # a retry would fail in the same way
                replies = self.give_up(envelope.job, _explain(error, subscription.task, envelope.job))
            self.publish(replies)
            return replies

    def check_attempt(self, attempt: int, task: str, job: str) -> None:
        if attempt > MAX_TRIES:
            cause = f"The worker's process died {MAX_TRIES} times in {task}, so this job is given up."
            raise PForgeError(cause, "See the workers' logs: the tests may kill it, or the machine be short of memory.")
        if attempt > 1:
            self.process.incident(
                "task_retried", f"{task} of job {job[:8]} was cut short; this is try {attempt}.", job=job
            )

    def give_up(self, job: str, error: PForgeError) -> list[amp.Envelope]:
        state = self.runtime.journal.state(job)
        if not state.opened:
            return []
        if state.ended:
            return self.runtime.close_job(job, error.cause, error.remedy)
        return self.runtime.end_job(job, amp.JobEnded.blocked_by(error))

    def publish(self, envelopes: Sequence[amp.Envelope]) -> None:
        publish(self.app, self.runtime.bus, envelopes)
        for envelope in envelopes:
            if isinstance(envelope.payload, amp.JobClosed):
                self.finish(envelope.job)
                self.admit()

    def admit(self) -> None:
        """Start as many waiting jobs as the fleet has room for."""
        roster = self.connection.roster

        def room(running: Sequence[scheduler.Ticket]) -> int:
            return scheduler.room(roster.living(), running, time.time(), roster.entropy())

        while admitted := self.connection.job_queue.admit(room):
            for job in admitted:
                state = self.runtime.journal.state(job)
                if state.closed or not state.opened:
                    self.finish(job)
                else:
                    log.info("job_started", state.opened.project, job=job, waited=_since(state.opened_at))
                    publish(self.app, self.runtime.bus, [envelope for _, envelope in state.pending()])
                    self._warm_engines(job)

    def finish(self, job: str) -> None:
        """Store a closed job's result as that of its entry task, which returned long ago."""
        state = self.runtime.journal.state(job)
        try:
            if not state.closed:
                raise PForgeError("Redis has lost the job's journal.", "Run Redis with `appendonly yes`.")
            result = deliver(self.connection.store, state.closed, self.connection.settings.worker_cache)
        except PForgeError as error:
            self._send_event("task-failed", job, exception=str(error), traceback="")
            return self.fail(job, error)
        assert state.opened
        past_jobs.note_job(self.connection.store, self.runtime.request(state.opened.request), state)
        told, seconds = notice.of_result(result), _since(state.opened_at)
        if self._announce(job, told.status, seconds if told.diff else None):
            log.info("job_ended", told.summary, job=job, status=told.status, seconds=seconds)
        return self._succeed(job, result.model_dump(mode="json"), told.text, result.seconds)

    def note_answer(self, job: str, answer: Answer) -> None:
        """For `pforge.ask`, whose result is this answer with the job's result inside it."""
        self.connection.store.remember(f"answer:{job}", answer.model_dump_json())

    def _succeed(self, job: str, result: object, summary: str, seconds: float) -> None:
        if answer := self.connection.store.recall(f"answer:{job}"):
            result = {**json.loads(answer), "result": result}
        self.app.backend.store_result(job, result, states.SUCCESS)
        self._send_event("task-succeeded", job, result=summary, runtime=seconds)
        self.connection.job_queue.leave(job)

    def fail(self, job: str, error: PForgeError) -> None:
        """Store an error as the result of the job's entry task."""
        self.connection.store.remember(f"failure:{job}", str(error))
        if self._announce(job, notice.FAILED):
            log.warning("call_failed", str(error), job=job)
        self.app.backend.store_result(job, error, states.FAILURE)
        self.connection.job_queue.leave(job)

    def _announce(self, job: str, status: str, patch_seconds: float | None = None) -> bool:
        """Tell the reflectors of a job's end, and count it. A crash may repeat this; it is true the first time."""
        self.runtime.bus.publish(RuntimeEvent(type="job_ended", source="fleet", data={"job": job, "status": status}))
        return self.connection.tally.add(job, status, patch_seconds)

    def report(self, outcome: str) -> None:
        """Show the current task in Flower. The tasks in `names.QUIET` call this when they have found work."""
        task, task_id = current_task.name, str(current_task.request.id)
        arguments = redact(", ".join(map(str, current_task.request.args or ())))
        self._send_event("task-received", task_id, name=task, args=arguments, routing_key=names.agent_of(task))
        self._send_event("task-succeeded", task_id, result=outcome[:500], runtime=None)

    def _send_event(self, kind: str, task_id: str, **fields: object) -> None:
        """Send Flower an event that Celery does not."""
        with self.app.events.default_dispatcher(hostname=current_task.request.hostname) as events:
            events.send(kind, uuid=task_id, retry=True, **fields)

    def _offer_share(self, job: str, *offer: str) -> None:
        self.app.send_task(names.RUN_SHARE, [job, *offer], argsrepr=f"job={job[:8]}", ignore_result=True)

    def _warm_engines(self, job: str) -> None:
        """While the suite is first run, fixers that have nothing else to do can collect the tests."""
        if len(self.connection.job_queue.running()) == 1:
            processes = sum(worker.processes for worker in self.connection.roster.living() if "fixer" in worker.agents)
            for _ in range(min(processes, MAX_WARMED_ENGINES)):
                self.app.send_task(
                    names.WARM_ENGINE, [job], priority=LATER, expires=WARM_WITHIN_SECONDS, argsrepr=f"job={job[:8]}"
                )


def _since(moment: float) -> float:
    """The moment may be from another machine's clock."""
    return round(max(time.time() - moment, 0), 1)


def _explain(error: Exception, task: str, job: str) -> PForgeError:
    if isinstance(error, PForgeError):
        return PForgeError(redact(error.cause), redact(error.remedy))
    if isinstance(error, OSError):
        cause = f"A worker cannot use {error.filename or 'a file'} in {task}: {error.strerror}."
        return PForgeError(redact(cause), "Check the path, its permissions and the room on that worker's disk.")
    log.LOGGER.error("%s has failed.", task, exc_info=error, extra={"event": "task_failed", "facts": {"job": job}})
    return PForgeError(redact(f"{task} has failed: {error!r}."), "This is a fault in pForge. Please report it.")
