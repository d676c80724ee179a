"""Runs one job, and writes its patch if that was asked for."""

import contextlib
import secrets
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from pforge.api.inputs import Inputs, named
from pforge.api.outputs import without_outputs
from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.intake.request import arguments_from_root, make_request
from pforge.memory import past_jobs
from pforge.orchestrator.journal import Journal
from pforge.proof.delivery import deliver
from pforge.records.patches import CLEAN_UP, TEST_CLEAN_UP
from pforge.records.request import Goal, Request
from pforge.records.results import FixResult, Result
from pforge.recovery.preparation import equip
from pforge.reflector.bus import EventBus
from pforge.reflector.events import resolved
from pforge.reflector.log import record
from pforge.sandbox.pool import EnginePool, engines_for
from pforge.sandbox.workspace import Workspace

LEAST_SECONDS = 5.0  # that a second job needs


def repair(
    project: Project,
    bus: EventBus,
    pytest_args: Sequence[str] = (),
    *,
    goal: Goal = "fix",
    junit: Path | None = None,
    apply: bool = False,
) -> FixResult:
    request = request_for(project, pytest_args, goal, junit)
    inputs = Inputs(project, request) if apply else None
    result = run(project, bus, request)
    assert isinstance(result, FixResult)
    if result.status == "green" and result.conditions:  # the report's failure shows only under these
        request = request.model_copy(update={"conditions": result.conditions, "named_files": []})
        result = run(project, bus, request)
        assert isinstance(result, FixResult)
    if goal == "fix" and result.revert and not (apply and project.settings.allow_revert):
        result = result.model_copy(update={"update": _other_way_out(project, request)})
    if inputs is None or not result.is_whole:
        return result
    if reason := _reason_to_hold_back(project, result, inputs):
        return result.model_copy(update={"held_back": reason})
    return write(project, bus, result)


def _other_way_out(project: Project, request: Request) -> str | None:
    """A change may be meant. Returns the job that updates the tests for it, if there is time and that succeeds."""
    limit = project.settings.time_limit
    if limit and time.time() + LEAST_SECONDS > project.opened_at + limit:
        return None
    settings = request.settings.model_copy(update={"model": None})  # nobody has asked for this job, so it is free
    result = run(project, EventBus(), request.model_copy(update={"goal": "update", "settings": settings}))
    return result.job if isinstance(result, FixResult) and result.is_whole else None


def _reason_to_hold_back(project: Project, result: FixResult, inputs: Inputs) -> str:
    if result.revert and not project.settings.allow_revert:
        return "The change that it takes back may be meant. Only `pforge approve` or --allow-revert writes it."
    is_leak_mended = all(change.strategy in ("shared-default", CLEAN_UP, TEST_CLEAN_UP) for change in result.changes)
    if any(test.fails_after for test in result.mended) and not is_leak_mended:
        return "A test that it mends passes alone, so the fault may be in an earlier test."
    if result.status == "plausible":
        return "A doubt remains, so only `pforge approve` writes it."
    if changed := inputs.changed(besides={file.path for file in result.files}):
        return f"{named(changed)} changed while the job ran, so the proof is for another tree. Run pForge again."
    return ""


def run(project: Project, bus: EventBus, request: Request) -> Result:
    """Run a job on the project's fleet if it was given a broker, and else in this process."""
    if project.broker is None:
        return run_here(project, bus, request, uuid.uuid4().hex, project.opened_at)
    from pforge.api.remote import run_on_fleet

    result = run_on_fleet(project, bus, request)
    past_jobs.note_job(project.store, request, Journal(project.store).state(result.job))
    return result


def request_for(project: Project, pytest_args: Sequence[str], goal: Goal = "fix", junit: Path | None = None) -> Request:
    arguments = arguments_from_root(project.root, project.folder, pytest_args)
    request = make_request(project.root, project.store.blobs, project.settings, arguments, goal, junit)
    return past_jobs.with_memory(without_outputs(request, project.store), project.store)


def write(project: Project, bus: EventBus, result: FixResult) -> FixResult:
    if project.ledger.apply(result.job, result.files):
        bus.publish(resolved(result.job, "applied"))
        past_jobs.note_decision(project.store, str(project.root), result, "applied")
    return result.model_copy(update={"applied": True})


@contextlib.contextmanager
def own_workspace(project: Project, request: Request, job: str = "") -> Iterator[Workspace]:
    """A workspace that acts for the user, and so checks no capability token."""
    with contextlib.closing(EnginePool(engines_for(request.settings))) as pool:
        yield Workspace(project.store, pool, request, lambda _capability: None, job)


def run_here(project: Project, bus: EventBus, request: Request, job: str, began: float) -> Result:
    record(bus, project.cache)
    with own_workspace(project, request, job) as workspace:
        site = None
        with contextlib.suppress(PForgeError):  # the recovery agent will meet the same error, and report it
            site = equip(workspace, build=False).placement
        # Celery is imported only now, while the first engine imports pytest on another core.
        from pforge.runtime.activation import Runtime
        from pforge.workers.pump import the_pump

        pump, runtime = the_pump(), Runtime(project.store, workspace.pool, secrets.token_bytes(32), bus)
        if found := site:
            runtime.host = lambda _request: contextlib.nullcontext(found)
        pump.run(runtime, job, request, time.time() - began)
    state = runtime.journal.state(job)
    assert state.closed
    past_jobs.note_job(project.store, request, state)
    return deliver(project.store, state.closed, project.cache)
