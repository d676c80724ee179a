"""The command line. Commands import what they need when they run, so that help is quick."""

import gc
import sys

import typer

from pforge.cli import (
    approve,
    ask,
    cancel,
    demo,
    doctor,
    fix,
    hook,
    jobs,
    locate,
    mcp,
    proposals,
    reflect,
    reject,
    replay,
    review,
    shell,
    show,
    status,
    tidy,
    top,
    undo,
    up,
    verify,
    watch,
    worker,
)
from pforge.cli.options import Version
from pforge.errors import PForgeError, check_system

COLLECT_AFTER = 50_000  # new objects; imports make many, and no garbage

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    fix.fix, locate.locate, review.review, tidy.tidy, doctor.doctor, ask.ask,
    demo.demo, proposals.proposals, approve.approve, reject.reject, undo.undo,
    jobs.jobs, show.show, cancel.cancel, replay.replay, verify.verify, watch.watch, status.status, up.up, worker.worker,
    top.top, shell.shell, mcp.mcp,
):  # fmt: skip
    app.command()(command)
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
