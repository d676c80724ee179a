"""`pforge shell`: the interactive prompt, whose parts are in `repl/`."""

import os
import sys

import typer

from pforge.cli import options


def shell(
    context: typer.Context,
    folder: options.Folder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    color: options.Color = "auto",
) -> None:
    """Open a prompt for commands, and for requests in plain words.

    A trailing & runs a command in the background. Without a terminal, the lines are read from stdin.
    """
    from pforge.api.monitor import Monitor
    from pforge.cli.console import console, has_terminal
    from pforge.cli.repl.grammar import Grammar
    from pforge.cli.repl.launcher import Launcher
    from pforge.cli.repl.session import Session

    # A URL may hold a password, so it is not put on a command line.
    variables = {
        "PFORGE_BROKER_URL": broker,
        "PFORGE_CACHE_DIR": cache_dir and os.path.abspath(os.path.expanduser(cache_dir)),
    }
    inherited: dict[str, list[str]] = {
        **({"--fleet": []} if broker is not None or fleet else {}),
        **({"--output-format": [output_format]} if output_format != "text" else {}),
        **({"--color": [color]} if color != "auto" else {}),
    }
    with console("shell", output_format, color, ends_by_signal=True) as out:
        monitor = out.resources.enter_context(Monitor(out.open_project(folder, broker, fleet, cache_dir=cache_dir)))
        launcher = Launcher(folder, {name: value for name, value in variables.items() if value})
        out.resources.callback(launcher.close)
        session = Session(Grammar(context.find_root().command, folder, inherited), launcher, monitor)
        if has_terminal():
            session.interact(color)
        else:
            exit_code = session.run_script(sys.stdin)
            out.say([], session.state(afresh=True), exit_code)
