"""The shell's loop."""

import asyncio
import signal
import sys
from collections.abc import Iterable
from typing import NoReturn

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.patch_stdout import patch_stdout

from pforge.api.monitor import Monitor
from pforge.cli.console import COULD_NOT_RUN
from pforge.cli.repl.completion import CommandCompleter
from pforge.cli.repl.grammar import Grammar
from pforge.cli.repl.history import History
from pforge.cli.repl.launcher import Ended, Launcher
from pforge.errors import PForgeError
from pforge.reflector.prompt import PromptInfo
from pforge.reflector.terminal import printable

LOOK_SECONDS = 0.25
FAREWELLS = ("exit", "quit")
GREETING = "Type a command, or say what you want. Tab completes, `help` lists the commands, and Ctrl-D leaves."
STYLES = {"bold": "bold", "green": "ansigreen", "red": "ansired", "cyan": "ansicyan"}
DEPTHS = {"never": ColorDepth.MONOCHROME, "always": ColorDepth.DEFAULT}


class Session:
    def __init__(self, grammar: Grammar, launcher: Launcher, monitor: Monitor) -> None:
        self._grammar, self._launcher, self._monitor = grammar, launcher, monitor
        self._snapshot = monitor.look()

    def state(self, afresh: bool = False) -> PromptInfo:
        """A command in the background counts as work, even while no agent has its job."""
        if afresh:
            self._snapshot = self._monitor.look(afresh)
        info, running = self._snapshot.prompt, self._launcher.running
        if running and info.state == "quiet":
            return info.model_copy(update={"state": "typing", "agent": running[-1]})
        return info

    def read(self, lines: Iterable[str]) -> int:
        """Run a script, and wait for what it left in the background. Returns the last command's exit code."""
        exit_code = 0
        for line in lines:
            if line.strip() in FAREWELLS:
                break
            exit_code = code if (code := self._obey(line, attended=False)) is not None else exit_code
        self._launcher.wait()
        return exit_code

    def converse(self, color: str) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, _end)
        prompt = PromptSession[str](
            self._message,
            history=History(),
            auto_suggest=AutoSuggestFromHistory(),
            completer=CommandCompleter(self._grammar, lambda: self._snapshot.jobs),
            complete_while_typing=False,
            color_depth=DEPTHS.get(color),
        )
        print(GREETING, file=sys.stderr)
        warned = False
        while True:
            try:
                line = self._ask(prompt)
                if line.strip() not in FAREWELLS:
                    warned = False
                    self._obey(line, attended=True)
                elif warned or not (running := self._launcher.running):
                    return
                else:
                    warned = True
                    print(f"Still running: {', '.join(running)}. Leave again to stop it.", file=sys.stderr)
            except KeyboardInterrupt as interrupt:
                if isinstance(interrupt, Ended):
                    raise

    def _ask(self, prompt: PromptSession[str]) -> str:
        async def keep_up() -> None:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                self._snapshot = await asyncio.to_thread(self._monitor.look)
                prompt.app.invalidate()

        def begin() -> None:
            prompt.app.create_background_task(keep_up())

        self.state(afresh=True)
        try:
            with patch_stdout():  # what the background says goes above the prompt
                return prompt.prompt(pre_run=begin)
        except EOFError:
            return FAREWELLS[0]

    def _obey(self, line: str, *, attended: bool) -> int | None:
        """The exit code, if a command has run to its end."""
        try:
            arguments, background = self._grammar.parse(line)
            if background:
                self._launcher.start(arguments)
            elif arguments:
                return self._launcher.run(arguments, attended=attended)
        except (PForgeError, OSError, ValueError) as error:
            print(f"pforge: {printable(str(error))}", file=sys.stderr)
            return COULD_NOT_RUN
        return None

    def _message(self) -> StyleAndTextTuples:
        line = self._monitor.reflector.render_prompt(self.state())
        return [(STYLES.get(style, ""), printable(text)) for text, style in line]


def _end(*_: object) -> NoReturn:
    raise Ended
