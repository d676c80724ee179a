"""Turns a line into pForge's arguments. The commands and their options are read from the Typer app."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pforge.errors import PForgeError

# Click's classes or, by Typer's version, those of the copy of Click inside Typer.
Command = Any
Parameter = Any
ASK = "ask"
JOB_ID = re.compile("[0-9a-fA-F-]+")


class ParsedLine(NamedTuple):
    arguments: list[str]
    background: bool


def subcommands(command: Command) -> dict[str, Command]:
    return dict(getattr(command, "commands", {}))


def options_of(command: Command) -> dict[str, Parameter]:
    options = (parameter for parameter in command.params if parameter.param_type_name == "option")
    return {name: option for option in options for name in (*option.opts, *option.secondary_opts)}


def arguments_of(command: Command) -> list[Parameter]:
    return [parameter for parameter in command.params if parameter.param_type_name == "argument"]


class Grammar:
    def __init__(self, root: Command, folder: Path, inherited: Mapping[str, Sequence[str]]) -> None:
        """The shell's own options, with their values, are `inherited` by each command that has them."""
        self.root, self.folder, self._inherited = root, folder, inherited

    def descend(self, words: Sequence[str]) -> tuple[Command, int]:
        """The command that the first words name, and the number of those words."""
        command, depth = self.root, 0
        while depth < len(words) and words[depth] in subcommands(command):
            command, depth = subcommands(command)[words[depth]], depth + 1
        return command, depth

    def parse(self, line: str) -> ParsedLine:
        """A blank line has no arguments."""
        text = re.sub(r"^pforge(\s+|$)", "", line.strip())
        background = text.endswith("&") and not text.endswith("\\&")
        text = text[:-1].rstrip() if background else text
        if not text or text.startswith("#"):
            return ParsedLine([], False)
        try:
            words = [os.path.expanduser(word) for word in shlex.split(text)]
        except ValueError:  # an apostrophe, unless there are options
            if any(word.startswith("--") for word in text.split()):
                raise PForgeError("A quotation is not closed.") from None
            words = []
        if words[:1] == ["help"] and self.descend(words[1:])[1] == len(words) - 1:
            return ParsedLine([*words[1:], "--help"], False)
        if not words or self._is_sentence(words):
            words = [ASK, re.sub(rf"^{ASK}\s+", "", text)]
        return ParsedLine(self._with_inherited(words), background)

    def _is_sentence(self, words: Sequence[str]) -> bool:
        """`fix the failing tests` starts like a command, but the rest does not fit it."""
        command, depth = self.descend(words)
        rest, arguments = words[depth:], arguments_of(command)
        if not depth:
            return not words[0].startswith("-")
        if any(word.startswith("-") for word in rest) or any(argument.nargs < 0 for argument in arguments):
            return False
        return len(rest) > len(arguments) or not all(map(self._fits, arguments, rest))

    def _fits(self, argument: Parameter, word: str) -> bool:
        if argument.metavar == "ID":
            return bool(JOB_ID.fullmatch(word))
        if isinstance(argument.default, Path):  # a project, which has to be there
            return os.path.isdir(self.folder / word) or ("/" in word and not word.endswith(".py"))
        return True

    def _with_inherited(self, words: list[str]) -> list[str]:
        """Insert the inherited options before the typed ones, so that a typed option wins."""
        command, depth = self.descend(words)
        known = options_of(command)
        extra = [word for name, value in self._inherited.items() if name in known for word in (name, *value)]
        return [*words[:depth], *extra, *words[depth:]]
