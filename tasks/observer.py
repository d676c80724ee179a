"""Queue `observer`: runs the suite and locates its failures, for a job or for a watched project."""

import contextlib
from pathlib import Path

from pforge.errors import PForgeError
from pforge.fleet.leases import MAX_TRIES
from pforge.fleet.roots import check_allowed
from pforge.intake.clone import is_url, remote_head
from pforge.intake.request import find_root
from pforge.records.request import Request
from pforge.records.runs import Share
from pforge.runtime.watcher import Watcher
from pforge.snapshots.snapshot import fingerprint
from pforge.storage.store import digest_of, load, save
from pforge.tasks import names
from pforge.tasks.base import AgentTask, task
from pforge.validation import shares


@task("pforge.observer.observe")
def observe(self: AgentTask, message: str) -> str:
    """Hears ENV.READY and OBS.REQUESTED."""
    return self.handle(message)


@task("pforge.observer.run_share", acks_late=False)
def run_share(self: AgentTask, job: str, ticket: str, digest: str, conditions: str) -> str:
    """Run a part of a job's suite for another worker, if the environment here is the same as there."""
    dispatcher = self.dispatcher()
    runtime = dispatcher.process.ready("observer")
    state = runtime.journal.state(job)
    if not state.opened or state.ended:
        return "not needed"
    request, share = runtime.request(state.opened.request), load(runtime.store, Share, digest)

    def work() -> str | None:
        with contextlib.suppress(PForgeError):  # the other worker will meet the error too, if it is the project's
            return shares.run(workspace, share) if shares.conditions_of(workspace, share.tree) == conditions else None
        return None

    with contextlib.suppress(PForgeError), dispatcher.process.serving(job), runtime.host(request) as placement:
        workspace = runtime.workspace(runtime.agents["observer"], job, request, placement)
        if dispatcher.helpers.take(ticket, work):
            return "ran it"
    return "left it to the other worker"


@task("pforge.observer.tick", acks_late=False)
def tick(self: AgentTask, project: str, whole: bool = False) -> None:
    """Beat sends this for each watched project. It runs the tests that a change affects, or the `whole` suite."""
    from pforge.fleet.calls import Call  # slow to import, and the embedded mode never runs this task

    dispatcher = self.dispatcher()
    store, settings = dispatcher.connection.store, dispatcher.connection.settings

    def fingerprints() -> tuple[str, str]:
        check_allowed(project, settings.allowed_roots)
        if is_url(project):
            return digest_of(remote_head(project).encode()), ""
        folder = Path(project)
        return fingerprint(find_root(folder) if folder.is_dir() else folder, settings.worker_cache)

    def snapshot() -> Request:
        if attempt > MAX_TRIES:
            dispatcher.check_attempt(attempt, self.name, project)
        return dispatcher.request_for(Call(project=project))

    def open_job(job: str, request: Request) -> None:
        self.app.send_task(names.OPEN, kwargs={"request": save(store, request)}, task_id=job, ignore_result=True)

    with dispatcher.connection.leases.if_free(f"watch:{project}") as attempt:
        watcher = Watcher(dispatcher.process.ready("observer"), project, fingerprints, snapshot, open_job)
        if attempt and (outcome := watcher.tick(whole)):
            dispatcher.runtime.tick("observer")
            dispatcher.report(outcome.describe())
