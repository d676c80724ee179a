"""`pforge top`: the live dashboard, whose parts are in `dashboard/`."""

import os

from pforge.cli import options
from pforge.cli.console import COULD_NOT_RUN, Console, command, has_terminal


@command(*options.STORAGE, *options.OUTPUT)
def top(out: Console, folder: options.Folder = options.HERE) -> None:
    """Watch agents, jobs and events live, and decide on patches.

    Without a terminal, or as JSON, it prints one snapshot.
    """
    from pforge.api.monitor import Monitor
    from pforge.cli.dashboard.panels import printed_snapshot

    out.ends_by_signal = live = out.options.output_format == "text" and not out.options.output_file and has_terminal()
    monitor = out.resources.enter_context(Monitor(out.open_project(folder)))
    if not live:
        snapshot = monitor.look()
        return out.say(printed_snapshot(snapshot), snapshot)
    from pforge.cli.dashboard.app import Dashboard

    if out.options.color == "never":
        os.environ["NO_COLOR"] = "1"  # Textual has no other switch
    elif out.options.color == "always":
        os.environ.pop("NO_COLOR", None)
    dashboard = Dashboard(monitor, out.bus)
    dashboard.run()
    out.exit_code = COULD_NOT_RUN if dashboard.return_code else 0
    return None
