"""The embedded mode: the same tasks on in-memory queues, drained by threads of this process."""

import functools
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from celery.app.trace import build_tracer

from pforge.messaging.amp import Envelope
from pforge.messaging.subscriptions import AGENTS, SUBSCRIPTIONS, Subscription
from pforge.records.request import Request
from pforge.runtime.activation import Runtime
from pforge.tasks.base import register
from pforge.tasks.base.publishing import publish
from pforge.workers.app import App
from pforge.workers.signals import reflect

BROKER = "memory://"
CANCEL_SECONDS = 0.5


class Pump:
    """kombu's memory queues belong to the whole process, so there is one pump, and it runs one job at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runtime: Runtime
        self._app = App(BROKER)
        register(self._app, self._deliver)
        reflect(self._app, lambda: self._runtime)
        tasks = [self._app.tasks[subscription.task] for subscription in SUBSCRIPTIONS]
        self._tracers = {
            task.name: build_tracer(task.name, task, app=self._app, eager=True, propagate=True) for task in tasks
        }

    def run(self, runtime: Runtime, job: str, request: Request, spent: float) -> None:
        """Open the job, and run its tasks until the queues are empty."""
        with self._lock, self._app.connection_for_read(BROKER) as connection:
            channel: Any = connection.default_channel
            self._runtime = runtime
            threads = ThreadPoolExecutor(runtime.pool.size, "pforge-pump")
            runtime.start(subscription.agent for subscription in SUBSCRIPTIONS)
            try:
                publish(self._app, runtime.bus, runtime.open_job(job, request, spent))
                self._drain(channel, threads, job)
            except BaseException:
                runtime.pool.close()  # tasks that wait for an engine then end at once
                raise
            finally:
                threads.shutdown(cancel_futures=True)
                for queue in AGENTS:
                    channel.queue_purge(queue)
                runtime.stop()

    def _deliver(self, subscription: Subscription, text: str) -> list[Envelope]:
        runtime, agent = self._runtime, subscription.agent
        replies = runtime.activate(agent, runtime.agents[agent].read_amp(text))
        publish(self._app, runtime.bus, replies)
        return replies

    def _drain(self, channel: Any, threads: ThreadPoolExecutor, job: str) -> None:
        running: set[Future[None]] = set()
        while True:
            for queue in AGENTS:
                while message := channel.basic_get(queue, no_ack=True):
                    running.add(threads.submit(self._trace, message))
            if not running:
                return
            done, running = wait(running, CANCEL_SECONDS, FIRST_COMPLETED)
            if not done and self._runtime.journal.is_cancelled(job):
                self._runtime.pool.interrupt(job)
            for future in done:
                future.result()

    def _trace(self, message: Any) -> None:
        arguments, keywords, _ = message.decode()
        request = {**message.headers, "delivery_info": message.delivery_info}
        self._tracers[request["task"]](request["id"], arguments, keywords, request)


the_pump = functools.cache(Pump)
