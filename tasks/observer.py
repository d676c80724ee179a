"""The observer's tick on a watched project."""

import functools
from collections.abc import Callable
from pathlib import Path

from celery import Celery

from pforge.fleet.calls import Call, take_in
from pforge.fleet.leases import MOST_TRIES
from pforge.fleet.roots import check_allowed
from pforge.intake.clone import is_url, remote_head
from pforge.intake.request import find_root
from pforge.records.request import Request
from pforge.runtime.watcher import Watcher
from pforge.snapshots.snapshot import fingerprint
from pforge.storage.store import digest_of, save
from pforge.tasks import names
from pforge.tasks.dispatch import Dispatcher


def register(app: Celery, dispatcher: Callable[[], Dispatcher]) -> None:
    def tick(project: str, whole: bool = False) -> None:
        _tick(dispatcher(), project, whole)

    app.task(name=names.TICK, shared=False, lazy=False, acks_late=False, send_events=False)(tick)


def _tick(dispatcher: Dispatcher, project: str, whole: bool) -> None:
    hub, roots = dispatcher.hub, dispatcher.hub.settings.allowed_roots

    def marks() -> tuple[str, str]:
        check_allowed(project, roots)
        if is_url(project):
            return digest_of(remote_head(project).encode()), ""
        folder = Path(project)
        return fingerprint(find_root(folder) if folder.is_dir() else folder, hub.settings.worker_cache)

    def snapshot(attempt: int) -> Request:
        if attempt > MOST_TRIES:
            dispatcher.check_attempt(attempt, names.TICK, project)
        return take_in(Call(project=project), roots, hub.store)

    def open_job(job: str, request: Request) -> None:
        dispatcher.app.send_task(
            names.OPEN, kwargs={"request": save(hub.store, request)}, task_id=job, ignore_result=True
        )

    with hub.leases.if_free(f"watch:{project}") as attempt:
        lookout = Watcher(
            dispatcher.member.ready("observer"), project, marks, functools.partial(snapshot, attempt), open_job
        )
        if attempt and (tick := lookout.tick(whole)):
            dispatcher.runtime.tick("observer")
            dispatcher.report(tick.describe())
