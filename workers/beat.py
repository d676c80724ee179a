"""The scheduler class for Celery beat. The schedule itself is in `beat_schedule.py`."""

import contextlib
from typing import Any

import redis
from celery import beat

from pforge.tasks import names
from pforge.workers.client import FleetApp

MAX_BACKLOG = 200


class Scheduler(beat.Scheduler):
    """Writes no state file, sends nothing while Redis is down, and does not fill a queue that no worker serves."""

    def setup_schedule(self) -> None:
        super().setup_schedule()
        assert isinstance(self.app, FleetApp)
        with contextlib.suppress(redis.RedisError):
            self.app.fleet_connection.note_beat()  # the first entry is not due for some seconds

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        assert isinstance(self.app, FleetApp)
        connection = self.app.fleet_connection
        with contextlib.suppress(redis.RedisError):
            connection.note_beat()
            if connection.queues.backlog()[names.agent_of(entry.task)] < MAX_BACKLOG:
                super().apply_entry(entry, producer)
