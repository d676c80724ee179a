"""Carries jobs through a fleet: admits them, hands each message to its agent once, and announces the result."""

import json
import time
from collections.abc import Sequence

import redis
from celery import Celery, current_task, states
from celery.utils.log import get_task_logger

from pforge.errors import PForgeError
from pforge.fleet import scheduler
from pforge.fleet.leases import MOST_TRIES
from pforge.fleet.queues import LATER
from pforge.fleet.worker_process import WorkerProcess
from pforge.memory import past_jobs
from pforge.messaging import amp
from pforge.messaging.subscriptions import Subscription
from pforge.proof.delivery import deliver
from pforge.records.intents import Answer
from pforge.records.redaction import redact
from pforge.records.results import FixResult, StopReason
from pforge.tasks import names
from pforge.tasks.agents import publish

MOST_WARMED, WARM_WITHIN = 4, 3


class Dispatcher:
    def __init__(self, app: Celery, member: WorkerProcess) -> None:
        self.app, self.member, self.hub, self.runtime = app, member, member.hub, member.runtime

    def deliver(self, subscription: Subscription, text: str) -> list[amp.Envelope]:
        agent = subscription.agent
        envelope = self.member.ready(agent).agents[agent].read_amp(text)
        with self.hub.leases.once(subscription.delivery(envelope.id)) as attempt, self.member.serving(envelope.job):
            if not attempt:
                return []
            try:
                self.check_attempt(attempt, subscription.task, envelope.job)
                answers = self.runtime.activate(agent, envelope)
            except redis.RedisError:
                raise
            except Exception as error:  # it would only happen again
                answers = self.give_up(envelope.job, explain(error, subscription.task))
            self.publish(answers)
            return answers

    def check_attempt(self, attempt: int, task: str, job: str) -> None:
        if attempt > MOST_TRIES:
            cause = f"The worker's process died {MOST_TRIES} times in {task}, so this job is given up."
            raise PForgeError(cause, "See the workers' logs: the tests may kill it, or the machine be short of memory.")
        if attempt > 1:
            self.member.incident(f"{task} of job {job[:8]} was cut short; this is try {attempt}.", job=job)

    def give_up(self, job: str, error: PForgeError) -> list[amp.Envelope]:
        state = self.runtime.journal.state(job)
        if not state.opened:
            return []
        if state.ended:
            return self.runtime.close_job(job, error.cause, error.remedy)
        return self.runtime.end_job(
            job, amp.JobEnded(reason=StopReason.BLOCKED, cause=error.cause, remedy=error.remedy)
        )

    def publish(self, envelopes: Sequence[amp.Envelope]) -> None:
        publish(self.app, self.runtime.bus, envelopes)
        for envelope in envelopes:
            if isinstance(envelope.payload, amp.JobClosed):
                self.finish(envelope.job)
                self.admit()

    def admit(self) -> None:
        def room(running: Sequence[scheduler.Ticket]) -> int:
            return scheduler.room(self.hub.roster.living(), running, time.time(), self.hub.roster.entropy())

        while admitted := self.hub.job_queue.admit(room):
            for job in admitted:
                state = self.runtime.journal.state(job)
                if state.closed or not state.opened:
                    self.finish(job)
                else:
                    publish(self.app, self.runtime.bus, [envelope for _, envelope in state.pending()])
                    self._warm_engines(job)

    def finish(self, job: str) -> None:
        """The entry task has long returned, so its result and its last event come from here."""
        state = self.runtime.journal.state(job)
        try:
            if not state.closed:
                raise PForgeError("Redis has lost the job's journal.", "Run Redis with `appendonly yes`.")
            result = deliver(self.hub.store, state.closed, self.hub.settings.worker_cache)
        except PForgeError as error:
            self.tell("task-failed", job, exception=str(error), traceback="")
            return self.fail(job, error)
        assert state.opened
        past_jobs.note_job(self.hub.store, self.runtime.request(state.opened.request), state)
        edits = result.changes if isinstance(result, FixResult) else []
        changes = "; ".join(f"{change.path}:{change.line}: {change.reason}" for change in edits)
        summary = f"{result.status}: {changes or result.message}"
        return self.announce(job, result.model_dump(mode="json"), summary, result.seconds)

    def note_answer(self, job: str, answer: Answer) -> None:
        """The job's result will be given inside it."""
        self.hub.store.remember(f"answer:{job}", answer.model_dump_json())

    def announce(self, job: str, result: object, summary: str, seconds: float) -> None:
        if answer := self.hub.store.recall(f"answer:{job}"):
            result = {**json.loads(answer), "result": result}
        self.app.backend.store_result(job, result, states.SUCCESS)
        self.tell("task-succeeded", job, result=summary, runtime=seconds)
        self.hub.job_queue.leave(job)

    def fail(self, job: str, error: PForgeError) -> None:
        """For a call that has led to no result."""
        self.hub.store.remember(f"failure:{job}", str(error))
        self.app.backend.store_result(job, error, states.FAILURE)
        self.hub.job_queue.leave(job)

    def report(self, outcome: str) -> None:
        """Show Flower the quiet task that is running, since this time it has found work."""
        task, identity = current_task.name, str(current_task.request.id)
        arguments = redact(", ".join(map(str, current_task.request.args or ())))
        self.tell("task-received", identity, name=task, args=arguments, routing_key=names.agent_of(task))
        self.tell("task-succeeded", identity, result=outcome[:500], runtime=None)

    def tell(self, kind: str, task_id: str, **fields: object) -> None:
        """Send Flower an event that Celery does not."""
        with self.app.events.default_dispatcher(hostname=current_task.request.hostname) as events:
            events.send(kind, uuid=task_id, retry=True, **fields)

    def _warm_engines(self, job: str) -> None:
        """While the suite is first run, fixers that have nothing else to do can collect the tests."""
        if len(self.hub.job_queue.running()) == 1:
            processes = sum(worker.processes for worker in self.hub.roster.living() if "fixer" in worker.agents)
            for _ in range(min(processes, MOST_WARMED)):
                self.app.send_task(
                    names.WARM_ENGINE, [job], priority=LATER, expires=WARM_WITHIN, argsrepr=f"job={job[:8]}"
                )


def explain(error: Exception, task: str) -> PForgeError:
    if isinstance(error, PForgeError):
        return PForgeError(redact(error.cause), redact(error.remedy))
    if isinstance(error, OSError):
        cause = f"A worker cannot use {error.filename or 'a file'} in {task}: {error.strerror}."
        return PForgeError(redact(cause), "Check the path, its permissions and the room on that worker's disk.")
    get_task_logger("pforge").error("%s has failed", task, exc_info=error)
    return PForgeError(redact(f"{task} has failed: {error!r}."), "This is a fault in pForge. Please report it.")
