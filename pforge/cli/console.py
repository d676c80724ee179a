"""The frame around every command: it sets up output and signals, and turns errors into messages and exit codes."""

import contextlib
import functools
import inspect
import os
import shlex
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from pforge.cli import event_file
from pforge.cli.options import ResultFormat, SharedOptions
from pforge.errors import PForgeError
from pforge.reflector.layout import Line

if TYPE_CHECKING:  # `pforge --help` imports this module, and must stay quick
    from pforge.api.project import Project
    from pforge.records.base import Record
    from pforge.records.results import Result

COULD_NOT_RUN, INTERRUPTED = 2, 130
Body = Callable[..., None]


def command(*shared: str, exports: bool = False, writes_file_with: str = "") -> Callable[[Body], Body]:
    """Make a command of a function that takes a Console, and then the command's own arguments and options.

    `shared` names the fields of SharedOptions that follow those in `--help`. Their values are in `out.options`.
    With `exports`, --output-format offers the export formats too. `writes_file_with` names a switch of the command
    with which it writes --output-file itself, so that its output stays on stdout.
    """
    available = dict(inspect.signature(SharedOptions).parameters)
    if exports:
        available["output_format"] = available["output_format"].replace(annotation=ResultFormat)
    added = [available[name] for name in shared]

    def decorate(body: Body) -> Body:
        @functools.wraps(body)
        def run(context: typer.Context, **given: Any) -> None:
            out = Console(context, SharedOptions(**{name: given.pop(name) for name in shared}))
            output_file = None if given.get(writes_file_with) else out.options.output_file
            raise typer.Exit(out.run(lambda: body(out, **given), output_file))

        # Typer builds the command line from the signature and the annotations.
        first, *own = inspect.signature(body).parameters.values()
        parameters = [first.replace(name="context", annotation=typer.Context), *own, *added]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


class Console:
    """A running command's shared options, its output, and what it has opened. Commands call it `out`."""

    def __init__(self, context: typer.Context, options: SharedOptions) -> None:
        from pforge.reflector.bus import EventBus
        from pforge.reflector.invocation import InvocationContext
        from pforge.reflector.terminal import TerminalReflector

        self.options, self.root_command = options, context.find_root().command
        self.pytest_args: list[str] = context.obj or []  # what follows `--`
        form, name = options.output_format, context.command_path.partition(" ")[2]
        channel: Literal["text", "json"] = "json" if form == "json" else "text"
        self.terminal = TerminalReflector(channel, {"always": True, "never": False}.get(options.color), sys.stdout)
        self.bus = EventBus(self.terminal)
        self.invocation = InvocationContext(name, sys.argv[2:], self.bus, "human" if form == "text" else "agent")
        self.export_format = "" if form == channel else str(form)
        self.ends_by_signal = False  # a command sets it if Ctrl-C is its normal end, which then prints no error
        self.exit_code = 0
        self.resources = contextlib.ExitStack()

    def run(self, body: Callable[[], None], output_file: Path | None) -> int:
        """Run the command's body, and return its exit code."""
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        on_termination(signal.default_int_handler)
        with contextlib.ExitStack() as files:
            try:
                event_file.attach(self.bus, files)
                if output_file:
                    self.terminal.output = files.enter_context(output_file.open("w", encoding="utf-8"))
                self.invocation.start()
                with self.resources:
                    body()
            except PForgeError as error:
                self._fail(error.cause, error.remedy)
            except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            except OSError as error:
                cause = f"{error.filename or 'A file'} cannot be used: {error.strerror}."
                self._fail(cause, "Check the path, its permissions and the room on the disk.")
            except KeyboardInterrupt:
                self.exit_code = INTERRUPTED
                if not self.ends_by_signal:
                    self._fail("Interrupted.", "", INTERRUPTED)
            except Exception:  # exit code 1 would say that the suite is red
                self._fail(traceback.format_exc().strip(), "This is a fault in pForge. Please report it.")
            self.invocation.end(self.exit_code)
        return self.exit_code

    def open_project(self, folder: Path, isolated: bool = False, for_review: bool = False, **flags: Any) -> "Project":
        """Open a project until the command ends. `flags` and the shared options override the settings, unless None."""
        from pforge.api.project import Project

        shared = {name: getattr(self.options, name) for name in ("time_limit", "python", "model", "cache_dir")}
        isolated, broker = isolated or self.options.isolated, self.options.chosen_broker
        project = Project(folder, shared | flags, isolated=isolated, broker=broker, for_review=for_review)
        return self.resources.enter_context(project)

    def select(self, target: Path, keyword: str | None) -> Path:
        """Returns the folder to find the project from. A target that names tests goes to pytest, and so does `-k`."""
        file = Path(str(target).partition("::")[0])
        self.pytest_args[:0] = [str(target)] * file.is_file() + (["-k", keyword] if keyword else [])
        return file.parent if file.is_file() else target

    def say(self, human: list[Line], semantic: "Record | dict[str, Any]", exit_code: int = 0) -> None:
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

    def _fail(self, cause: str, remedy: str, exit_code: int = COULD_NOT_RUN) -> None:
        from pforge.records.redaction import redact
        from pforge.reflector.events import RuntimeEvent

        error = {"error": redact(cause), "remedy": redact(remedy)}
        self.bus.publish(RuntimeEvent(type="error", source="cli", data=error))
        self.terminal.output = sys.stderr if self.terminal.channel == "text" else self.terminal.output
        first, *rest = f"{error['error']}\n{error['remedy']}".strip().split("\n")
        self.say([[("pforge: ", "bold red"), (first, "")], *([(f"  {line}", "")] for line in rest)], error, exit_code)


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
    from pforge.records.redaction import URL_PASSWORD

    if broker:
        return " --broker URL" if URL_PASSWORD.search(broker) else f" --broker {shlex.quote(broker)}"
    return " --fleet" if fleet else ""
