"""The shell's read-and-run loop, for a terminal or for a script on stdin."""

import asyncio
import contextlib
import sys
from collections.abc import Iterable
from typing import NoReturn

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.patch_stdout import patch_stdout

from pforge.api.monitor import Monitor
from pforge.cli.console import COULD_NOT_RUN, on_termination
from pforge.cli.repl.completion import CommandCompleter
from pforge.cli.repl.grammar import Grammar
from pforge.cli.repl.launcher import Launcher, Terminated
from pforge.errors import PForgeError
from pforge.records.redaction import redact
from pforge.reflector.layout import printable
from pforge.reflector.prompt import PromptInfo

LOOK_SECONDS = 0.25
EXIT_WORDS = ("exit", "quit")
GREETING = "Type a command, or say what you want. Tab completes, `help` lists the commands, and Ctrl-D leaves."
STYLES = {"bold": "bold", "green": "ansigreen", "red": "ansired", "cyan": "ansicyan"}
DEPTHS = {"never": ColorDepth.MONOCHROME, "always": ColorDepth.DEFAULT}


class History(FileHistory):
    """The user's history file. A line with a secret is not saved, and an unusable file is ignored."""

    def __init__(self) -> None:
        self._path = platformdirs.user_state_path("pforge") / "history"
        super().__init__(self._path)

    def load_history_strings(self) -> Iterable[str]:
        with contextlib.suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        if redact(string) == string:
            with contextlib.suppress(OSError, UnicodeError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
                super().store_string(string)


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

    def run_script(self, lines: Iterable[str]) -> int:
        """Run a script, and wait for what it left in the background. Returns the last command's exit code."""
        exit_code = 0
        for line in lines:
            if line.strip() in EXIT_WORDS:
                break
            exit_code = code if (code := self._execute(line, attended=False)) is not None else exit_code
        self._launcher.wait()
        return exit_code

    def interact(self, color: str) -> None:
        on_termination(_terminate)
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
                if line.strip() not in EXIT_WORDS:
                    warned = False
                    self._execute(line, attended=True)
                elif warned or not (running := self._launcher.running):
                    return
                else:
                    warned = True
                    print(f"Still running: {', '.join(running)}. Leave again to stop it.", file=sys.stderr)
            except KeyboardInterrupt as interrupt:
                if isinstance(interrupt, Terminated):
                    raise

    def _ask(self, prompt: PromptSession[str]) -> str:
        async def refresh() -> None:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                self._snapshot = await asyncio.to_thread(self._monitor.look)
                prompt.app.invalidate()

        def begin() -> None:
            prompt.app.create_background_task(refresh())

        self.state(afresh=True)
        try:
            with patch_stdout():  # output of background commands goes above the prompt
                return prompt.prompt(pre_run=begin)
        except EOFError:
            return EXIT_WORDS[0]

    def _execute(self, line: str, *, attended: bool) -> int | None:
        """Returns the exit code, or None for a blank line or a command in the background."""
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


def _terminate(*_: object) -> NoReturn:
    raise Terminated
