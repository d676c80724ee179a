"""Builds the Celery app that a fleet's workers, beat and Flower run: tasks, schedule and signal handlers."""

import functools
import mmap
import os
import threading

import click
from celery.signals import worker_shutting_down

from pforge.beat_schedule import schedule
from pforge.errors import PForgeError
from pforge.fleet.settings import FleetSettings, load_fleet_settings
from pforge.fleet.worker_process import WorkerProcess
from pforge.tasks.base import register
from pforge.tasks.base.dispatch import Dispatcher
from pforge.workers import flower, logs, pool, signals, startup
from pforge.workers.app import NoConfigLoader
from pforge.workers.client import FleetApp


class _Loader(NoConfigLoader):
    app: FleetApp

    def import_default_modules(self) -> list[object]:
        """Flower calls this after reading its options and before opening its port: the moment to secure it."""
        context = click.get_current_context(silent=True)
        if context and context.info_name == "flower":
            try:
                flower.guard()
                flower.add_metrics(self.app.settings)
            except PForgeError as error:
                raise SystemExit(f"pforge: {error}") from None
        return []


def app_for_celery() -> FleetApp:
    context = click.get_current_context(silent=True)
    return make_service(load_fleet_settings(context.find_root().params.get("broker") if context else None))


def make_service(settings: FleetSettings) -> FleetApp:
    app = FleetApp(settings, _Loader)
    app.conf.update(
        task_acks_late=True,
        task_reject_on_worker_lost=True,  # the leases count the tries
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_lost_wait=1,
        worker_proc_alive_timeout=30,
        worker_direct=True,
        worker_send_task_events=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        beat_schedule=schedule(settings),
        beat_scheduler="pforge.workers.beat:Scheduler",
    )
    lock = threading.Lock()
    stopping = mmap.mmap(-1, 1)  # a flag that the pool's forks share with the main process, which gets the signal
    worker_shutting_down.connect(lambda **_: stopping.__setitem__(0, 1), weak=False)

    @functools.cache
    def of_process(_pid: int) -> Dispatcher:
        return Dispatcher(app, WorkerProcess(settings, app.worker_id, lambda: bool(stopping[0])))

    def dispatcher() -> Dispatcher:
        with lock:
            return of_process(os.getpid())

    register(app, lambda subscription, text: dispatcher().deliver(subscription, text), dispatcher)
    signals.reflect(app, lambda: dispatcher().runtime)
    signals.drive_lifecycle(app, lambda: dispatcher().process)
    startup.install(app)
    logs.install(settings)
    pool.install()
    return app
