"""What surrounds every command: its reflectors, its signals, and the way it ends."""

import contextlib
import os
import shlex
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from pforge.errors import PForgeError
from pforge.records.redaction import URL_PASSWORD, redact
from pforge.reflector.bus import EventBus, Line
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.headless import HeadlessReflector
from pforge.reflector.invocation import InvocationContext
from pforge.reflector.terminal import TerminalReflector

if TYPE_CHECKING:
    from pforge.api.project import Project
    from pforge.records.results import Result

COULD_NOT_RUN, INTERRUPTED = 2, 130


class Console:
    def __init__(self, invocation: InvocationContext, terminal: TerminalReflector, document: str) -> None:
        """`document` names the format in which a result is exported, if it is."""
        self.document = document
        self.invocation, self.terminal, self.bus = invocation, terminal, invocation.bus
        self.exit_code = 0

    def say(self, human: list[Line], semantic: Any, exit_code: int = 0) -> None:
        self.exit_code = exit_code
        self.invocation.output(human, semantic)

    def present(self, project: "Project", result: "Result", human: list[Line], exit_code: int) -> None:
        """With a document in its place, the report goes to stderr."""
        self.exit_code = exit_code  # it stands even if nobody reads the document
        if self.document:
            from pforge.api.result_sources import export

            self.terminal.clear()
            self.terminal.output.buffer.write(export(project, result, self.document))
            self.terminal.output.flush()
            self.terminal.output = sys.stderr
        self.say(human, result.model_dump(mode="json"), exit_code)

    def stream(self, human: list[Line], semantic: Any) -> None:
        """For a command that goes on talking: its JSON is one object on each line."""
        self.terminal.indent = None
        for reflector in self.bus.reflectors:
            reflector.emit_human(human)
            reflector.emit_semantic(semantic)

    def fail(self, cause: str, remedy: str, exit_code: int) -> None:
        error = {"error": redact(cause), "remedy": redact(remedy)}
        self.bus.publish(RuntimeEvent(type="error", source="cli", data=error))
        self.terminal.output = sys.stderr if self.terminal.channel == "text" else self.terminal.output
        first, *rest = f"{error['error']}\n{error['remedy']}".strip().split("\n")
        self.say([[("pforge: ", "bold red"), (first, "")], *([(f"  {line}", "")] for line in rest)], error, exit_code)


@contextlib.contextmanager
def console(
    command: str,
    form: str,
    color: str,
    file: Path | None = None,
    *,
    ends_by_signal: bool = False,
) -> Iterator[Console]:
    """A command that `ends_by_signal` has no other way to end, so there is nothing to report of that."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    channel: Literal["text", "json"] = "json" if form == "json" else "text"
    terminal = TerminalReflector(channel, {"always": True, "never": False}.get(color), sys.stdout)
    invocation = InvocationContext(command, sys.argv[2:], EventBus(terminal), "human" if form == "text" else "agent")
    opened = Console(invocation, terminal, "" if form == channel else form)
    with contextlib.ExitStack() as files:
        try:
            if path := os.environ.get("PFORGE_FD3"):
                opened.bus.reflectors.append(HeadlessReflector(files.enter_context(open(path, "ab", buffering=0))))
            if file:
                terminal.output = files.enter_context(file.open("w", encoding="utf-8"))
            invocation.start()
            yield opened
        except PForgeError as error:
            opened.fail(error.cause, error.remedy, COULD_NOT_RUN)
        except BrokenPipeError:  # the reader has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            opened.fail(
                f"{error.filename or 'A file'} cannot be used: {error.strerror}.",
                "Check the path, its permissions and the room on the disk.",
                COULD_NOT_RUN,
            )
        except KeyboardInterrupt:
            opened.exit_code = INTERRUPTED
            if not ends_by_signal:
                opened.fail("Interrupted.", "", INTERRUPTED)
        except Exception:  # exit code 1 would say that the suite is red
            opened.fail(traceback.format_exc().strip(), "This is a fault in pForge. Please report it.", COULD_NOT_RUN)
        invocation.end(opened.exit_code)
    raise typer.Exit(opened.exit_code)


def has_terminal() -> bool:
    """Whether somebody is at a screen that can be drawn on."""
    return (
        all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
        and os.environ.get("TERM") != "dumb"
    )


def project_option(project: "Project") -> str:
    """What a suggested command needs in order to reach this project, and its jobs, from where the user is."""
    words = [] if Path.cwd().is_relative_to(project.root) else ["-C", str(project.root)]
    words += ["--cache-dir", project.settings.cache_dir] if project.flags.get("cache_dir") else []
    return "".join(f" {shlex.quote(word)}" for word in words)


def broker_option(broker: str | None, fleet: bool) -> str:
    """The same for a fleet. A password is not repeated."""
    if broker:
        return " --broker URL" if URL_PASSWORD.search(broker) else f" --broker {shlex.quote(broker)}"
    return " --fleet" * fleet
