"""The command line. Each command is a module with a function of the same name, listed in COMMANDS.

`@command` in `console.py` adds the shared options and handles errors; `cancel.py` is a short example.
A command imports what it needs only when it runs, so that `--help` is quick.
"""

import gc
import importlib
import sys

import typer

from pforge.cli import hook, reflect
from pforge.cli.options import Version
from pforge.errors import PForgeError, check_system

COMMANDS = (  # in the order of `--help`
    *("fix", "locate", "review", "tidy", "doctor", "ask", "demo"),
    *("proposals", "approve", "reject", "undo"),
    *("jobs", "show", "cancel", "replay", "verify"),
    *("watch", "status", "up", "worker", "top", "shell", "mcp"),
)
COLLECT_AFTER = 50_000  # new objects between garbage collections; imports make many objects, and no garbage

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for name in COMMANDS:
    app.command()(getattr(importlib.import_module(f"pforge.cli.{name}"), name))
app.add_typer(reflect.app, name="reflect")
app.add_typer(hook.app, name="hook")


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(_version: Version = False) -> None:
    """Turn a red pytest suite green with the smallest honest patch, and prove it.

    Exit codes: 0 the tree on disk is green, 1 it is not, 2 could not run, 130 interrupted.
    """


def main() -> None:
    """What follows `--` belongs to pytest, and must not be taken for the project's folder."""
    arguments = sys.argv[1:]
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    gc.set_threshold(COLLECT_AFTER)
    try:
        check_system()
    except PForgeError as error:
        print(f"pforge: {error}", file=sys.stderr)
        sys.exit(2)
    try:
        app(arguments[:cut], prog_name="pforge", obj=arguments[cut + 1 :])
    finally:
        gc.freeze()  # or the interpreter would walk all that was imported before it exits
