"""PFORGE_FD3, the file to which a command appends its events as JSON lines."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:  # `pforge --help` imports this module, and must stay quick
    from pforge.reflector.bus import EventBus
    from pforge.reflector.invocation import InvocationContext


def attach(bus: "EventBus", files: contextlib.ExitStack) -> None:
    from pforge.reflector.headless import HeadlessReflector

    if path := os.environ.get("PFORGE_FD3"):
        bus.join(HeadlessReflector(files.enter_context(open(path, "ab", buffering=0))))  # noqa: SIM115


@contextlib.contextmanager
def invoked_by_agent(command: str, failed: int) -> Iterator["InvocationContext"]:
    """For `mcp` and `hook`, whose stdout belongs to a protocol. `failed` is their exit code for an error."""
    from pforge.reflector.bus import EventBus
    from pforge.reflector.invocation import InvocationContext

    invocation, exit_code = InvocationContext(command, sys.argv[2:], EventBus(), "agent"), failed
    with contextlib.ExitStack() as files:
        try:
            attach(invocation.bus, files)
        except OSError as error:
            print(
                f"pforge: PFORGE_FD3 names {error.filename}, which cannot be used: {error.strerror}.", file=sys.stderr
            )
            raise typer.Exit(failed) from None
        invocation.start()
        try:
            yield invocation
            exit_code = 0
        except typer.Exit as ending:
            exit_code = ending.exit_code
            raise
        except KeyboardInterrupt:
            exit_code = 130
            raise
        finally:
            invocation.end(exit_code)
