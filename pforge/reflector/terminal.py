"""The reflector for a terminal or a pipe: progress on stderr, results on stdout."""

import json
import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TextIO

from pforge.reflector.bus import Reflector
from pforge.reflector.events import CommandEndEvent, CommandStartEvent, RuntimeEvent
from pforge.reflector.layout import Line, printable
from pforge.reflector.progress import ProgressLine

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status


class TerminalReflector(Reflector):
    """Rich takes a tenth of a second to import, so it is imported on first use, when an engine is already starting."""

    def __init__(self, channel: Literal["text", "json"], color: bool | None, output: TextIO) -> None:
        super().__init__()
        self.channel, self.output, self._color = channel, output, color
        self.indent: int | None = 2
        self._line = ProgressLine()
        self._animated = False

    def on_command_start(self, event: CommandStartEvent) -> None:
        self._animated = sys.stderr.isatty()

    def on_command_end(self, event: CommandEndEvent) -> None:
        self.clear()

    def on_agent_event(self, event: RuntimeEvent) -> None:
        self.prompt.take(event)
        if self._line.take(event) and self._animated:
            from rich.text import Text

            self._status.update(Text(self._line.with_patch))

    def emit_human(self, lines: list[Line]) -> None:
        self.clear()
        if self.channel == "text":
            self.write(lines, self.output)

    def emit_semantic(self, data: Any) -> None:
        if self.channel == "json":
            print(json.dumps(data, indent=self.indent), file=self.output, flush=True)

    def write(self, lines: list[Line], file: TextIO) -> None:
        if self._color or (self._color is None and (file.isatty() or "FORCE_COLOR" in os.environ)):
            from rich.text import Text

            console = self._console(file)
            for line in lines:
                console.print(Text.assemble(*((printable(text), style) for text, style in line)), soft_wrap=True)
        else:
            file.writelines("".join(printable(text) for text, _ in line) + "\n" for line in lines)
        file.flush()

    def clear(self) -> None:
        if status := vars(self).pop("_status", None):
            status.stop()
        self._animated = False

    @cached_property
    def _status(self) -> "Status":
        status = self._console(sys.stderr).status("")
        status.start()
        return status

    def _console(self, file: TextIO) -> "Console":
        from rich.console import Console

        no_color = None if self._color is None else not self._color
        return Console(file=file, force_terminal=self._color or None, no_color=no_color, highlight=False)
