"""Completes commands, options, their choices, job ids, agents and paths."""

import os
import re
import shlex
import typing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from pforge.api.dashboard import JobView
from pforge.cli.repl.grammar import Command, Grammar, Parameter, arguments_of, options_of, subcommands
from pforge.messaging.subscriptions import AGENTS
from pforge.reflector.layout import printable

BUILT_IN = {"help": "List the commands, or explain one.", "exit": "Leave the shell."}
PATCH_STATES = {"approve": "pending", "reject": "pending", "undo": "applied"}  # the patches that each can act on
LAST_WORD = re.compile(r"(?:\\.|[^\s\\])*\Z")


class CommandCompleter(Completer):
    def __init__(self, grammar: Grammar, jobs: Callable[[], Sequence[JobView]]) -> None:
        self._grammar, self._jobs = grammar, jobs

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        typed = match[0] if (match := LAST_WORD.search(line)) else ""
        try:
            words, start = shlex.split(line.removesuffix(typed)), "".join(shlex.split(typed))
        except ValueError:
            return
        words = words[1:] if words[:1] in (["pforge"], ["help"]) else words
        for word, meaning in self._offers(words, start).items():
            if word.startswith(start) and word == printable(word):
                escaped = re.sub(r"""([\s\\'"&])""", r"\\\1", word)
                yield Completion(escaped, -len(typed), display=word, display_meta=printable(meaning))

    def _offers(self, words: Sequence[str], start: str) -> dict[str, str]:
        command, depth = self._grammar.descend(words)
        known, rest = options_of(command), words[depth:]
        valued = {name for name, option in known.items() if not option.is_flag}
        if "--" in rest:
            return self._paths(start)
        if rest and rest[-1] in valued:
            return self._values(command, known[rest[-1]], start)
        if start.startswith("-"):
            return {name: option.help or "" for name, option in known.items() if not option.hidden} | {"--help": ""}
        if (below := subcommands(command)) and not rest:
            named = {name: (child.help or "").partition("\n")[0] for name, child in below.items() if not child.hidden}
            return named if depth else named | BUILT_IN
        given = sum(word[:1] != "-" and before not in valued for before, word in zip(["", *rest], rest, strict=False))
        arguments = enumerate(arguments_of(command))
        remaining = [argument for index, argument in arguments if index >= given or argument.nargs < 0]
        return self._values(command, remaining[0], start) if remaining else {}

    def _values(self, command: Command, parameter: Parameter, start: str) -> dict[str, str]:
        kind = typing.get_type_hints(command.callback).get(parameter.name)
        metavar = parameter.metavar or ""
        if typing.get_origin(kind) is typing.Literal:
            return dict.fromkeys(typing.get_args(kind), "")
        if parameter.param_type_name == "argument" and metavar in ("ID", "PROOF"):
            wanted = PATCH_STATES.get(command.name)
            return {job.job[:8]: job.summary or job.status for job in self._jobs() if wanted in (None, job.patch)}
        if "AGENT" in metavar:
            return dict.fromkeys(AGENTS, "")
        if Path in (kind, *typing.get_args(kind)) or metavar in ("DIR", "FILE", "PATH"):
            return {path: "" for path in self._paths(start) if metavar != "DIR" or path.endswith("/")}
        return {}

    def _paths(self, start: str) -> dict[str, str]:
        above, name = os.path.split(start)
        try:
            entries = list(os.scandir(self._grammar.folder / os.path.expanduser(above)))
        except OSError:
            return {}
        shown = (entry for entry in entries if name.startswith(".") or not entry.name.startswith((".", "__pycache__")))
        names = (f"{entry.name}/" if os.path.isdir(entry) else entry.name for entry in shown)
        return dict.fromkeys(sorted(os.path.join(above, name) for name in names), "")
