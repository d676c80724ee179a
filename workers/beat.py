"""Beat's scheduler."""

import contextlib
from typing import Any

import redis
from celery import beat

from pforge.tasks import names
from pforge.workers.client import FleetApp

CLOGGED = 200


class Scheduler(beat.Scheduler):
    """It writes no file, sends nothing while Redis is away, and does not fill a queue that nobody empties."""

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        assert isinstance(self.app, FleetApp)
        connection = self.app.fleet_connection
        with contextlib.suppress(redis.RedisError):
            connection.note_beat()
            if connection.queues.backlog()[names.agent_of(entry.task)] < CLOGGED:
                super().apply_entry(entry, producer)
