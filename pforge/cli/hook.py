"""`pforge hook`: the stdin, stdout and deadline of a coding agent's hook. `integrations/hooks.py` has the logic."""

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pforge.cli import options
from pforge.cli.event_file import invoked_by_agent
from pforge.errors import PForgeError

if TYPE_CHECKING:
    from pforge.reflector.bus import EventBus
    from pforge.reflector.invocation import InvocationContext

app = typer.Typer(rich_markup_mode=None)
FAILED, OBJECTION = 1, 2  # exit code 2 tells an agent to go on working, so pForge's own errors exit with 1
HOOK_SECONDS = 600
SPARE_SECONDS = 5  # kept back from the timeout, for starting Python and printing the answer
Timeout = Annotated[
    int, typer.Option("--timeout", min=1, max=86400, metavar="SECONDS", help="The hook's `timeout`. It answers before.")
]


@app.callback(invoke_without_command=True)
def hook(
    context: typer.Context,
    model: options.Model = None,
    time_limit: options.TimeLimit = None,
    timeout: Timeout = HOOK_SECONDS,
    python: options.Python = None,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "json",
) -> None:
    """Answer a coding agent's hook, whose payload is on stdin."""
    if context.invoked_subcommand:
        return
    deadline = time.time() + timeout - min(SPARE_SECONDS, timeout / 2)
    flags = {"model": model, "time_limit": time_limit, "python": python, "cache_dir": cache_dir}
    with invoked_by_agent("hook", FAILED) as invocation:
        _respond(invocation, flags, deadline, timeout)


def _respond(invocation: "InvocationContext", flags: Mapping[str, object], deadline: float, timeout: int) -> None:
    from pforge.records.redaction import redact
    from pforge.reflector.events import RuntimeEvent

    try:
        with _ending_by(invocation, deadline, timeout):
            payload = _payload()
            objection, remark = _answer(payload, flags, deadline, invocation.bus)
    except (PForgeError, OSError) as error:
        invocation.bus.publish(RuntimeEvent(type="error", source="cli", data={"error": redact(str(error))}))
        print(f"pforge: {redact(str(error))}", file=sys.stderr)
        raise typer.Exit(FAILED) from None
    reply = {"decision": "block", "reason": objection} if objection else {}
    if remark:
        reply["systemMessage"] = remark
    invocation.output([], reply)
    if objection and payload["hook_event_name"] == "TaskCompleted":  # that hook heeds the exit code alone
        print(objection, file=sys.stderr)
        raise typer.Exit(OBJECTION)
    if reply:
        print(json.dumps(reply))


@app.command()
def install(timeout: Timeout = HOOK_SECONDS, output_format: options.Format = "json") -> None:
    """Print the hooks for .claude/settings.json. No file changes."""
    from pforge.integrations.hooks import configuration

    with invoked_by_agent("hook install", FAILED) as invocation:
        invocation.output([], hooks := configuration(timeout))
        print(json.dumps(hooks, indent=2))


def _payload() -> dict[str, Any]:
    from pforge.limits import read_stream

    try:
        payload = None if sys.stdin.isatty() else json.loads(read_stream(sys.stdin.buffer, "The payload"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise PForgeError("A hook needs a JSON object on stdin.", "`pforge hook install` prints the set-up for that.")
    return payload


def _answer(payload: dict[str, Any], flags: Mapping[str, object], deadline: float, bus: "EventBus") -> tuple[str, str]:
    from pforge.api import reflection
    from pforge.api.project import Project
    from pforge.integrations import hooks

    if "type" in payload and "hook_event_name" not in payload:
        with Project(Path(), flags) as project:
            reflection.capture(project, [payload])
        return hooks.Answer()
    call = hooks.read_call(payload)
    with Project(hooks.home_of(call), flags, for_review=True) as home:
        return hooks.answer(home, call, deadline, bus)


@contextlib.contextmanager
def _ending_by(invocation: "InvocationContext", deadline: float, timeout: int) -> Iterator[None]:
    """Answer and exit at the deadline even if the work hangs: a hook that the agent kills gives no answer at all."""
    from pforge.integrations.hooks import out_of_time

    def give_up() -> None:
        if answering.acquire(blocking=False):
            try:
                print(json.dumps(reply := {"systemMessage": out_of_time(timeout)}), flush=True)
                _kill_helpers()
                invocation.output([], reply)
                invocation.end(0)
            finally:
                os._exit(0)

    answering, timer = threading.Lock(), threading.Timer(deadline - time.time(), give_up)
    timer.start()
    try:
        yield
    finally:
        answering.acquire()
        timer.cancel()


def _kill_helpers() -> None:
    """Kill children such as git. An engine is in its own session, and cleans up once this process has gone."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(child.pid) == os.getsid(0):
                child.kill()
