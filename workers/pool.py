"""Patches Celery's prefork pool, so that it always forks and survives a killed child process."""

from typing import Any

import billiard
from celery.concurrency import asynpool, prefork


class Pool(asynpool.AsynPool):  # type: ignore[misc, unused-ignore]
    def get_process_queues(self: Any) -> Any:
        """Celery does not always free a killed process's pipes, and ends the worker if its successor finds none."""
        if None not in self._queues.values():
            self._queues[self.create_process_queues()] = None
        return super().get_process_queues()  # type: ignore[misc, unused-ignore]


def install() -> None:
    billiard.set_start_method("fork", force=True)  # on macOS it would spawn, and the app cannot be pickled
    prefork.TaskPool.Pool = Pool  # type: ignore[attr-defined, misc, unused-ignore]
