"""Watches a project: reruns the tests that a change affects, and opens a job for new failures.

Beat's ticks and `pforge watch` both use this.
"""

import time
import uuid
from collections.abc import Callable
from typing import Literal, NamedTuple

from pforge.agents.observer_agent import ObserverAgent
from pforge.errors import PForgeError
from pforge.memory import past_jobs
from pforge.records.base import Record
from pforge.records.redaction import Text, redact
from pforge.records.request import Request
from pforge.runtime.activation import Runtime
from pforge.snapshots.impact import Index
from pforge.storage.store import Store, parse, save

RETRY_SECONDS = 300


class Watched(Record):
    version: Literal[1] = 1
    project: str
    files: str = ""  # `files` and `environment` are fingerprints
    environment: str = ""
    at: float = 0.0
    request: str = ""
    failing: int = 0
    stale: bool = False  # whether the test-impact index needs a run of the whole suite
    job: str | None = None  # the job that was opened for the present failures
    problem: Text = ""


class Tick(NamedTuple):
    watched: Watched
    ran: int = 0
    opened: bool = False

    def describe(self) -> str:
        watched = self.watched
        job = f", and job {watched.job[:8]} looks for a patch" if self.opened and watched.job else ""
        tests = "test" if self.ran == 1 else "tests"
        return watched.problem or f"ran {self.ran:,} {tests}; {watched.failing:,} of the suite failing{job}"


def last_seen(store: Store, project: str) -> Watched:
    text = store.recall(f"watch:{project}")
    return parse(Watched, text) if text else Watched(project=project)


class Watcher:
    def __init__(
        self,
        runtime: Runtime,
        project: str,
        fingerprint: Callable[[], tuple[str, str]],
        snapshot: Callable[[], Request],
        open_job: Callable[[str, Request], None],
    ) -> None:
        self._runtime, self._store, self._project = runtime, runtime.store, project
        self._fingerprint, self._snapshot, self._open_job = fingerprint, snapshot, open_job

    def tick(self, whole: bool = False) -> Tick | None:
        """None if nothing has changed. `whole` runs every test, and so rebuilds the test-impact index."""
        last = last_seen(self._store, self._project)
        files = environment = ""
        try:
            files, environment = self._fingerprint()
            overdue = last.problem and time.time() - last.at > RETRY_SECONDS
            if (files, environment) == (last.files, last.environment) and not (whole or overdue):
                return None
            tick = self._run_tests(last, whole or environment != last.environment)
        except PForgeError as error:
            tick = Tick(last.model_copy(update={"problem": redact(str(error)), "stale": False}))
            if not files and tick.watched.problem == last.problem:
                return None
        watched = tick.watched.model_copy(update={"files": files, "environment": environment, "at": time.time()})
        self._store.remember(f"watch:{self._project}", watched.model_dump_json())
        return tick._replace(watched=watched)

    def _run_tests(self, last: Watched, whole: bool) -> Tick:
        runtime, request, stored = self._runtime, self._snapshot(), self._store.recall(f"index:{self._project}")
        observer, job = runtime.agents["observer"], uuid.uuid4().hex
        assert isinstance(observer, ObserverAgent)
        with runtime.host(request) as placement:
            workspace = runtime.workspace(observer, job, request, placement)
            index, ran, alarm = observer.look(workspace, parse(Index, stored) if stored else None, whole)
        alarm |= bool(index.failing) and (not last.job or runtime.journal.is_cancelled(last.job))
        if last.job and (alarm or not index.failing) and not runtime.journal.state(last.job).closed:
            runtime.journal.cancel(last.job)  # that job works on an outdated snapshot
        if not index.failing:
            past_jobs.note_green(self._store, request)
        if alarm:
            self._open_job(job, request)
        self._store.remember(f"index:{self._project}", index.model_dump_json())
        watched = Watched(
            project=self._project,
            request=save(self._store, request),
            failing=len(index.failing),
            stale=bool(index.stale),
            job=job if alarm else last.job if index.failing else None,
        )
        return Tick(watched, ran, alarm)
