"""pForge as an MCP server. Results are compact: a coding agent pays for every word."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import anyio.from_thread
import anyio.to_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from pforge.api import history, reflection, verify
from pforge.api.project import Project
from pforge.api.repair import repair
from pforge.api.reviewing import review_change, try_patch
from pforge.errors import PForgeError
from pforge.orchestrator.journal import Journal
from pforge.proof.verification import Verification
from pforge.records.patches import Confidence
from pforge.records.redaction import redact
from pforge.records.results import FailingTest, FixResult, SuspectLine
from pforge.records.reviews import Finding, ReviewResult
from pforge.reflector.bus import EventBus, Relay
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.headless import HeadlessReflector
from pforge.reflector.layout import with_remedy
from pforge.reflector.progress import ProgressLine
from pforge.reviewer.evidence import ReviewInputs

Outcome = TypeVar("Outcome")
Folder = Annotated[str, Field(description="The project's folder, if it is not the server's own")]
Arguments = Annotated[tuple[str, ...], Field(description="For pytest, such as the tests to run")]
Seconds = Annotated[float | None, Field(description="Bounds the whole call")]
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# A tool that runs tests may first install the project's dependencies, and may call the model.
RUNS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
SHOWN = 5


class Repair(BaseModel):
    job: str
    status: str
    cause: str
    message: str
    applied: bool
    held_back: str
    diff: str
    revert: str | None
    update: str | None
    confidence: Confidence | None
    doubts: list[str]
    mended: int
    failing: list[FailingTest]
    suspects: list[SuspectLine]
    notes: list[str]

    @classmethod
    def of(cls, result: FixResult) -> "Repair":
        suspects = result.suspects[:SHOWN] if result.failing else []
        shortened = {"mended": len(result.mended), "failing": result.failing[:SHOWN], "suspects": suspects}
        return cls(**{**dict(result), **shortened, "message": with_remedy(result)})


class Review(BaseModel):
    decision: str
    score: float
    message: str
    findings: list[Finding]
    tests: dict[str, int]
    notes: list[str]

    @classmethod
    def of(cls, result: ReviewResult) -> "Review":
        return cls(**{**dict(result), "message": with_remedy(result), "findings": result.findings[: 2 * SHOWN]})


class Memory(BaseModel):
    task: str
    success: bool
    summary: str
    fact: str


class _Follower(HeadlessReflector):
    """Passes a job's progress from its threads to the client."""

    def __init__(self, report: Callable[[int, str], object]) -> None:
        super().__init__()
        self._line, self._report, self.job = ProgressLine(), report, ""

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.job = event.data.get("job", self.job)
        if self._line.take(event):
            self._report(event.sequence, self._line.with_patch)


def make_server(home: Path, flags: dict[str, object], bus: EventBus | None = None) -> MCPServer[Any]:
    """`bus` gets the events of every call."""
    server = MCPServer[Any]("pforge", instructions="Mends and reviews Python projects that have pytest suites.")

    async def work(
        context: Context,
        folder: str,
        act: Callable[[Project, EventBus], Outcome],
        time_limit: float | None = None,
        *,
        for_review: bool = False,
    ) -> Outcome:
        """Run `act` in a thread. Its progress goes to the client, and a cancelled call cancels its job."""

        def in_thread() -> Outcome:
            with Project(home / folder, {**flags, "time_limit": time_limit}, for_review=for_review) as project:
                return act(project, EventBus(follower, Relay(bus or EventBus())))

        async with anyio.from_thread.BlockingPortal() as portal:
            follower = _Follower(lambda step, text: portal.start_task_soon(context.report_progress, step, None, text))
            try:
                return await anyio.to_thread.run_sync(in_thread, abandon_on_cancel=True)
            except anyio.get_cancelled_exc_class():
                with contextlib.suppress(PForgeError), Project(home / folder, flags, for_review=for_review) as project:
                    if follower.job:
                        Journal(project.store).cancel(follower.job)
                raise
            except (PForgeError, OSError) as error:
                failure = ToolError(redact(str(error)))
        raise failure

    @server.tool(annotations=RUNS)
    async def fix(
        context: Context,
        project: Folder = ".",
        pytest_args: Arguments = (),
        time_limit: Seconds = None,
        apply: bool = False,
    ) -> Repair:
        """Search for a small patch that makes the failing tests pass, and prove it.

        `apply` writes a patch with the status `fixed`. A `plausible` one passes too, but check its `doubts` first.
        """
        act = partial(repair, pytest_args=pytest_args, apply=apply)
        return Repair.of(await work(context, project, act, time_limit))

    @server.tool(annotations=RUNS)
    async def update_tests(
        context: Context, project: Folder = ".", pytest_args: Arguments = (), time_limit: Seconds = None
    ) -> Repair:
        """After a change that is meant, propose the diff that makes the failing tests expect it. Nothing is written."""
        act = partial(repair, pytest_args=pytest_args, goal="update")
        return Repair.of(await work(context, project, act, time_limit))

    @server.tool(annotations=RUNS)
    async def locate(
        context: Context, project: Folder = ".", pytest_args: Arguments = (), time_limit: Seconds = None
    ) -> Repair:
        """Rank the lines that may make the tests fail, with the evidence."""
        act = partial(repair, pytest_args=pytest_args, goal="locate")
        return Repair.of(await work(context, project, act, time_limit))

    @server.tool(annotations=RUNS)
    async def review(
        context: Context,
        project: Folder = ".",
        base: str | None = None,
        criteria: tuple[str, ...] = (),
        pytest_args: Arguments = (),
        time_limit: Seconds = None,
    ) -> Review:
        """Judge all that has changed since a git ref, by default the merge base: accept, refine or rollback."""
        act = partial(review_change, pytest_args=pytest_args, handed=ReviewInputs(base, criteria))
        return Review.of(await work(context, project, act, time_limit, for_review=True))

    @server.tool(name="try_patch", annotations=RUNS)
    async def try_(
        context: Context, diff: str, project: Folder = ".", pytest_args: Arguments = (), time_limit: Seconds = None
    ) -> Review:
        """Run the tests with a unified diff applied in a sandbox, and review it. No file changes."""
        act = partial(try_patch, diff=diff, pytest_args=pytest_args)
        return Review.of(await work(context, project, act, time_limit))

    @server.tool(name="verify", annotations=RUNS)
    async def verify_(context: Context, job: str, project: Folder = ".") -> Verification:
        """Run the proof of a job's patch again."""
        return await work(
            context,
            project,
            lambda opened, bus: verify.verify(opened, bus, Path(str(history.proposal(opened, job).proof))),
        )

    @server.tool(annotations=READS)
    async def memory_search(
        context: Context, text: str, project: Folder = ".", group: str | None = None
    ) -> list[Memory]:
        """Search what earlier tasks on this project have done and found."""
        hits = await work(context, project, lambda opened, _: reflection.service_of(opened).search(text, group, SHOWN))
        return [Memory(**dict(hit.episode), fact=hit.fact) for hit in hits]

    return server
