"""`pforge shell`: the interactive prompt, whose parts are in `repl/`."""

import os
import sys

from pforge.cli import options
from pforge.cli.console import Console, command, has_terminal


@command(*options.STORAGE, "output_format", "color")
def shell(out: Console, folder: options.Folder = options.HERE) -> None:
    """Open a prompt for commands, and for requests in plain words.

    A trailing & runs a command in the background. Without a terminal, the lines are read from stdin.
    """
    from pforge.api.monitor import Monitor
    from pforge.cli.repl.grammar import Grammar
    from pforge.cli.repl.launcher import Launcher
    from pforge.cli.repl.session import Session

    out.ends_by_signal, shared = True, out.options
    # A URL may hold a password, so it is not put on a command line.
    variables = {
        "PFORGE_BROKER_URL": shared.broker,
        "PFORGE_CACHE_DIR": shared.cache_dir and os.path.abspath(os.path.expanduser(shared.cache_dir)),
    }
    inherited: dict[str, list[str]] = {
        **({"--fleet": []} if shared.chosen_broker is not None else {}),
        **({"--output-format": [shared.output_format]} if shared.output_format != "text" else {}),
        **({"--color": [shared.color]} if shared.color != "auto" else {}),
    }
    monitor = out.resources.enter_context(Monitor(out.open_project(folder)))
    launcher = Launcher(folder, {name: value for name, value in variables.items() if value})
    out.resources.callback(launcher.close)
    session = Session(Grammar(out.root_command, folder, inherited), launcher, monitor)
    if has_terminal():
        session.interact(shared.color)
    else:
        exit_code = session.run_script(sys.stdin)
        out.say([], session.state(afresh=True), exit_code)
