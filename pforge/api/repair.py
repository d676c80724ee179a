"""Runs one job in this process, and writes its patch if that was asked for."""

import contextlib
import secrets
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.messaging.records import Request
from pforge.messaging.results import FixResult
from pforge.recovery.prerequisites import equip
from pforge.recovery.project import arguments_from_root, make_request
from pforge.reflector.bus import EventBus
from pforge.reflector.events import resolved
from pforge.sandbox.pool import EnginePool, engines_for
from pforge.sandbox.workspace import Workspace
from pforge.storage.store import load


def repair(
    project: Project,
    bus: EventBus,
    pytest_args: Sequence[str] = (),
    *,
    goal: Literal["fix", "locate"] = "fix",
    junit: Path | None = None,
    apply: bool = False,
) -> FixResult:
    arguments = arguments_from_root(project.root, project.folder, pytest_args)
    request = make_request(project.root, project.store, project.settings, arguments, goal, junit)
    with own_workspace(project, request) as workspace:
        with contextlib.suppress(PForgeError):  # the recovery agent will meet it again, and report it
            equip(workspace)
        result = _run(project, workspace, bus)
    held_back = result.revert == "uncommitted" and not project.settings.allow_revert
    return write(project, bus, result) if apply and result.status == "fixed" and not held_back else result


def write(project: Project, bus: EventBus, result: FixResult) -> FixResult:
    if project.ledger.apply(result.job, result.files):
        bus.publish(resolved(result.job, "applied"))
    return result.model_copy(update={"applied": True})


@contextlib.contextmanager
def own_workspace(project: Project, request: Request) -> Iterator[Workspace]:
    """The user's own workspace, which needs no token."""
    with contextlib.closing(EnginePool(engines_for(project.settings))) as pool:
        yield Workspace(project.store, pool, request, lambda _capability: None)


def _run(project: Project, workspace: Workspace, bus: EventBus) -> FixResult:
    # Celery is imported only now, while the first engine imports pytest on another core.
    from pforge.agents.runtime import Runtime
    from pforge.workers.pump import the_pump

    job, pump = uuid.uuid4().hex, the_pump()
    runtime = Runtime(project.store, workspace.pool, secrets.token_bytes(32), bus)
    pump.run(runtime, job, workspace.request, time.time() - project.opened_at)
    closed = runtime.journal.state(job).closed
    assert closed
    return load(project.store, FixResult, closed.result)
