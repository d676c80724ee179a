"""What `pforge ask` says and asks, and how it runs the command that it has understood."""

import json
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import typer

from pforge.cli.options import SharedOptions
from pforge.cli.repl.grammar import Command, arguments_of, options_of, subcommands
from pforge.intent.router import OFFERS
from pforge.records.intents import KINDS, Answer, Intent
from pforge.reflector.layout import Line, labelled, printable


def reading(answer: Answer) -> list[Line]:
    words = [word[:8] if word == answer.target.job else word for word in answer.command]
    lines = labelled("Read as", shlex.join(["pforge", *words]) if words else "", style="cyan")
    return [*lines, *labelled("Question", answer.question), *labelled("Note", *answer.notes, style="dim")]


def announce(answer: Answer, *more: Line) -> None:
    for line in [*reading(answer), *more]:
        print(printable("".join(text for text, _ in line)), file=sys.stderr)


def choose(intent: Intent) -> Intent:
    """Ask the user to pick an intent. Any reply but a listed number leaves the request unclear."""
    kinds = {str(number): kind for number, kind in enumerate(intent.options or KINDS, 1)}
    offers = "".join(f"\n    {number}  {OFFERS[kind]}" for number, kind in kinds.items())
    kind = kinds.get(_reply(f"  {printable(intent.question)}{offers}\n  Type a number, or nothing to stop: "))
    chosen: dict[str, object] = {"kind": kind, "chance": 1.0, "question": "", "options": []}
    return intent.model_copy(update={**chosen, "base": intent.base if kind == "review" else ""}) if kind else intent


def confirm(answer: Answer, about: str) -> bool:
    announce(answer, *labelled("Patch", about))
    return _reply(f"  {_warning(answer)} Go on? [y/N] ") in ("y", "yes")


def unconfirmed(answer: Answer, attended: bool) -> Answer:
    remedy = "" if attended else " Add --yes to confirm."
    return answer.model_copy(update={"notes": [*answer.notes, f"{_warning(answer)} Nothing was done.{remedy}"]})


def run_command(root: Command, answer: Answer, folder: Path, shared: SharedOptions) -> tuple[int, Any]:
    """Returns the command's exit code and JSON output. It is passed those `shared` options that it accepts."""
    name, *rest = answer.command
    cut = rest.index("--") if "--" in rest else len(rest)
    command = subcommands(root)[name]
    with tempfile.NamedTemporaryFile(prefix="pforge-ask-") as file:
        given = {f"--{field.replace('_', '-')}": value for field, value in vars(shared).items()}
        given |= {"--project": folder, **({"--output-file": file.name} if shared.output_format == "json" else {})}
        taken = {key: value for key, value in given.items() if value and key in options_of(command)}
        words = [key if value is True else f"{key}={value}" for key, value in taken.items()]
        if any(argument.metavar == "DIR" for argument in arguments_of(command)):
            words.append(str(folder))
        code = root.main([name, *rest[:cut], *words], "pforge", standalone_mode=False, obj=rest[cut + 1 :])
        return code, json.loads(file.read() or "null")


def _warning(answer: Answer) -> str:
    return f"This may change your {'environment' if answer.intent == 'doctor' else 'files'}."


def _reply(question: str) -> str:
    typer.echo(question, nl=False, err=True)
    return sys.stdin.readline().strip().lower()
