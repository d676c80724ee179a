"""`pforge status`: prints the state of a fleet, or follows its events."""

import sys
from typing import Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, command


@command(*options.OUTPUT)
def status(
    out: Console,
    broker: options.Broker = None,
    follow: Annotated[bool, Option("--follow", help="Print the fleet's events instead, as they happen.")] = False,
    after: Annotated[
        int | None, Option("--after", min=0, metavar="N", help="Follow from the event after this one; 0 is the oldest.")
    ] = None,
) -> None:
    """Show a fleet's workers, queues, jobs and health."""
    from pforge.api import status as fleet
    from pforge.cli.dashboard.panels import event_line
    from pforge.cli.overview import overview
    from pforge.fleet.connection import open_connection
    from pforge.fleet.settings import load_fleet_settings

    out.ends_by_signal = endless = follow or after is not None
    with open_connection(load_fleet_settings(broker), 1e9 if endless else 0) as connection:
        if endless:
            notice = f"pforge: {fleet.outage(connection).data['reason']}"
            connection.on_outage = lambda: print(notice, file=sys.stderr, flush=True)
            for event in fleet.follow(connection, after):
                out.stream([[(f"{event.sequence:>7} ", "dim"), *event_line(event)]], event.model_dump(mode="json"))
        state = fleet.status_of(connection)
        out.say(overview(state), state)
