"""The frame around every command: it sets up output and signals, and turns errors into messages and exit codes."""

import contextlib
import os
import shlex
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from pforge.cli.options import chosen_broker
from pforge.errors import PForgeError
from pforge.records.base import Record
from pforge.records.redaction import URL_PASSWORD, redact
from pforge.reflector.bus import EventBus
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.headless import HeadlessReflector
from pforge.reflector.invocation import InvocationContext
from pforge.reflector.layout import Line
from pforge.reflector.terminal import TerminalReflector

if TYPE_CHECKING:
    from pforge.api.project import Project
    from pforge.records.results import Result

COULD_NOT_RUN, INTERRUPTED = 2, 130


class Console:
    """A running command's output, and what it has opened. Commands call it `out`."""

    def __init__(self, invocation: InvocationContext, terminal: TerminalReflector, export_format: str) -> None:
        self.invocation, self.terminal, self.bus = invocation, terminal, invocation.bus
        self.export_format = export_format  # empty for text and JSON
        self.exit_code = 0
        self.resources = contextlib.ExitStack()

    def open_project(
        self,
        folder: Path,
        broker: str | None = None,
        fleet: bool = False,
        *,
        isolated: bool = False,
        for_review: bool = False,
        **flags: object,
    ) -> "Project":
        """Open a project until the command ends. Each flag that is not None overrides the setting of its name."""
        from pforge.api.project import Project

        project = Project(folder, flags, isolated=isolated, broker=chosen_broker(broker, fleet), for_review=for_review)
        return self.resources.enter_context(project)

    def say(self, human: list[Line], semantic: Record | dict[str, Any], exit_code: int = 0) -> None:
        """Give the command's result: `human` for the text format, and `semantic` for JSON."""
        self.exit_code = exit_code
        self.invocation.output(human, semantic if isinstance(semantic, dict) else semantic.model_dump(mode="json"))

    def present(self, project: "Project", result: "Result", human: list[Line], exit_code: int) -> None:
        """Give a job's result. In an export format, the export is the output and the text report goes to stderr."""
        self.exit_code = exit_code  # set first, since a closed pipe may stop the export
        if self.export_format:
            from pforge.api.result_sources import export

            self.terminal.clear()
            self.terminal.output.buffer.write(export(project, result, self.export_format))
            self.terminal.output.flush()
            self.terminal.output = sys.stderr
        self.say(human, result, exit_code)

    def stream(self, human: list[Line], semantic: Any) -> None:
        """Print one item of a command that keeps running. As JSON, each item is one line."""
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
    command: str, form: str, color: str, file: Path | None = None, *, ends_by_signal: bool = False
) -> Iterator[Console]:
    """Run a command's body, and exit. With `ends_by_signal`, Ctrl-C is the normal end and prints no error."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    on_termination(signal.default_int_handler)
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
            with opened.resources:
                yield opened
        except PForgeError as error:
            opened.fail(error.cause, error.remedy, COULD_NOT_RUN)
        except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            cause = f"{error.filename or 'A file'} cannot be used: {error.strerror}."
            opened.fail(cause, "Check the path, its permissions and the room on the disk.", COULD_NOT_RUN)
        except KeyboardInterrupt:
            opened.exit_code = INTERRUPTED
            if not ends_by_signal:
                opened.fail("Interrupted.", "", INTERRUPTED)
        except Exception:  # exit code 1 would say that the suite is red
            opened.fail(traceback.format_exc().strip(), "This is a fault in pForge. Please report it.", COULD_NOT_RUN)
        invocation.end(opened.exit_code)
    raise typer.Exit(opened.exit_code)


def on_termination(handler: Callable[[int, Any], object]) -> None:
    """Handle SIGTERM and SIGHUP, unless they are ignored, as under `nohup`."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def has_terminal() -> bool:
    """Whether the session is interactive, on a terminal that can be drawn on."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"


def project_option(project: "Project") -> str:
    """The options that a suggested command needs to reach this project and its jobs from the current folder."""
    words = [] if Path.cwd().is_relative_to(project.root) else ["-C", str(project.root)]
    words += ["--cache-dir", project.settings.cache_dir] if project.flags.get("cache_dir") else []
    return "".join(f" {shlex.quote(word)}" for word in words)


def broker_option(broker: str | None, fleet: bool) -> str:
    """The option that a suggested command needs to reach this fleet. A URL with a password is not printed."""
    if broker:
        return " --broker URL" if URL_PASSWORD.search(broker) else f" --broker {shlex.quote(broker)}"
    return " --fleet" if fleet else ""
