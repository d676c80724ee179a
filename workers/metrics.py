"""The fleet's metrics for Prometheus, read from Redis each time that Flower's `/metrics` is asked for.

That page needs no login. So every label here comes from a fixed list, and none from a caller or a project.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import get_args

import redis
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from pforge.errors import PForgeError
from pforge.fleet.connection import FleetConnection
from pforge.fleet.tally import PATCH_BUCKETS
from pforge.messaging.subscriptions import AGENTS
from pforge.records.results import Status
from pforge.records.reviews import Decision
from pforge.reflector.notice import FAILED

STATUSES = list(dict.fromkeys([*get_args(Status), *get_args(Decision), FAILED]))


class FleetCollector(Collector):
    def __init__(self, connection: FleetConnection) -> None:
        self._connection = connection

    def describe(self) -> Iterable[Metric]:
        """Without this, registering the collector would read from Redis."""
        return []

    def collect(self) -> Iterable[Metric]:
        try:
            metrics = [*self._queues(), *self._workers(), *self._jobs()]
        except (redis.RedisError, PForgeError):
            metrics = []
        return [GaugeMetricFamily("pforge_up", "Whether the fleet's state could be read.", bool(metrics)), *metrics]

    def _queues(self) -> Iterator[Metric]:
        queues = self._connection.queues
        yield _gauge("pforge_queue_backlog", "Tasks that wait.", "queue", queues.backlog())
        yield _gauge("pforge_queue_oldest_wait_seconds", "How long the oldest has waited.", "queue", queues.waits())

    def _workers(self) -> Iterator[Metric]:
        workers = self._connection.roster.living()
        busy, idle = dict.fromkeys(AGENTS, 0), dict.fromkeys(AGENTS, 0)
        for worker in workers:
            for agent in busy.keys() & worker.agents:
                busy[agent] += worker.working.count(agent)
                idle[agent] += max(worker.processes - len(worker.working), 0)
        yield GaugeMetricFamily("pforge_workers", "Living workers.", len(workers))
        yield _gauge("pforge_processes_busy", "Processes that run a task of the agent.", "agent", busy)
        yield _gauge("pforge_processes_idle", "Processes that are free to run one.", "agent", idle)

    def _jobs(self) -> Iterator[Metric]:
        queue, totals = self._connection.job_queue, self._connection.tally.totals()
        stages = {"queued": queue.count_queued(), "running": len(queue.running())}
        yield _gauge("pforge_jobs_open", "Jobs that have not ended.", "status", stages)
        ended = CounterMetricFamily("pforge_jobs_ended", "Jobs that have ended.", labels=["status"])
        for status in STATUSES:
            ended.add_metric([status], totals.statuses.get(status, 0))
        yield ended
        buckets = list(zip(map(floatToGoString, PATCH_BUCKETS), itertools.accumulate(totals.patches), strict=True))
        about = "From the opening of a job to its end, if it has a patch."
        yield HistogramMetricFamily("pforge_time_to_patch_seconds", about, buckets, totals.patch_seconds)
        yield CounterMetricFamily("pforge_model_tokens", "Tokens spent by the jobs that have ended.", totals.tokens)


def _gauge(name: str, about: str, label: str, values: dict[str, int] | dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
