import json
import sys
from pathlib import Path
from typing import Any

import typer

from pforge.cli import options

app = typer.Typer(rich_markup_mode=None)
FAILED, OBJECTS = 1, 2  # to an agent, 2 means "go on working", so trouble of pForge's own must not say that


@app.callback(invoke_without_command=True)
def hook(
    context: typer.Context,
    model: options.Model = None,
    time_limit: options.TimeLimit = None,
    python: options.Python = None,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "json",
) -> None:
    """Answer a coding agent's hook, whose payload is on stdin."""
    from pforge.errors import PForgeError
    from pforge.messaging.redaction import redact

    if context.invoked_subcommand:
        return
    try:
        _answer(_payload(), {"model": model, "time_limit": time_limit, "python": python, "cache_dir": cache_dir})
    except (PForgeError, OSError) as error:
        print(f"pforge: {redact(str(error))}", file=sys.stderr)
        raise typer.Exit(FAILED) from None


@app.command()
def install(output_format: options.Format = "json") -> None:
    """Print the hooks for .claude/settings.json. No file changes."""
    from pforge.api.hooks import configuration

    print(json.dumps(configuration(), indent=2))


def _payload() -> dict[str, Any]:
    from pforge.errors import PForgeError
    from pforge.limits import read_stream

    try:
        payload = None if sys.stdin.isatty() else json.loads(read_stream(sys.stdin.buffer, "The payload"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise PForgeError("A hook needs a JSON object on stdin.", "`pforge hook install` prints the set-up for that.")
    return payload


def _answer(payload: dict[str, Any], flags: dict[str, object]) -> None:
    from pforge.api import hooks, reflection
    from pforge.api.project import Project
    from pforge.reflector.bus import EventBus

    if "type" in payload and "hook_event_name" not in payload:
        with Project(Path(), flags) as project:
            reflection.capture(project, [payload])
        return
    call = hooks.read_call(payload)
    with Project(hooks.folder_of(call), flags, for_review=True) as project:
        objection, remark = hooks.answer(project, EventBus(), call)
    if objection and call.hook_event_name == "TaskCompleted":  # that hook heeds the exit code alone
        print(objection, file=sys.stderr)
        raise typer.Exit(OBJECTS)
    if objection or remark:
        print(json.dumps({"decision": "block", "reason": objection} if objection else {"systemMessage": remark}))
