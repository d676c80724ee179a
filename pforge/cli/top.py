"""`pforge top`: the live dashboard, whose parts are in `dashboard/`."""

import os

from pforge.cli import options


def top(
    folder: options.Folder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Watch agents, jobs and events live, and decide on patches.

    Without a terminal, or as JSON, it prints one snapshot.
    """
    from pforge.api.monitor import Monitor
    from pforge.cli.console import COULD_NOT_RUN, console, has_terminal
    from pforge.cli.dashboard.panels import printed_snapshot

    live = output_format == "text" and not output_file and has_terminal()
    with console("top", output_format, color, output_file, ends_by_signal=live) as out:
        monitor = out.resources.enter_context(Monitor(out.open_project(folder, broker, fleet, cache_dir=cache_dir)))
        if not live:
            snapshot = monitor.look()
            return out.say(printed_snapshot(snapshot), snapshot)
        from pforge.cli.dashboard.app import Dashboard

        if color == "never":
            os.environ["NO_COLOR"] = "1"  # Textual has no other switch
        elif color == "always":
            os.environ.pop("NO_COLOR", None)
        dashboard = Dashboard(monitor, out.bus)
        dashboard.run()
        out.exit_code = COULD_NOT_RUN if dashboard.return_code else 0
        return None
