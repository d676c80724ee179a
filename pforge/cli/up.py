"""`pforge up`: runs a whole fleet on this machine, and restarts the services that stop."""

import os
import time
from typing import Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, broker_option, command
from pforge.reflector.layout import labelled


@command(*options.OUTPUT)
def up(
    out: Console,
    broker: Annotated[
        str | None, Option("--broker", metavar="URL", help="Where Redis is to listen. By default, 127.0.0.1:6379.")
    ] = None,
    flower_port: Annotated[int, Option("--flower-port", min=1, max=65535, metavar="PORT", help="Flower's.")] = 5555,
    concurrency: options.Concurrency = None,
    log_level: options.LogLevel = None,
    log_format: options.LogFormat = None,
) -> None:
    """Run Redis, a worker, beat and Flower, until Ctrl-C.

    They listen on loopback behind passwords, and the worker serves all agents.
    """
    from pforge.fleet.settings import DEFAULT_BROKER, load_fleet_settings
    from pforge.passwords import password_folder
    from pforge.records.redaction import MASK, URL_PASSWORD
    from pforge.workers.flower import login_file
    from pforge.workers.local_fleet import LocalFleet

    out.ends_by_signal = True
    settings = load_fleet_settings(broker, log_level=log_level, log_format=log_format)
    local_fleet = LocalFleet(settings, flower_port, concurrency)
    url, flower = URL_PASSWORD.sub(rf"\1{MASK}", settings.broker_url), f"http://127.0.0.1:{flower_port}"
    choice = broker_option(None if settings.broker_url == DEFAULT_BROKER else broker, fleet=True)
    login = "FLOWER_BASIC_AUTH"
    if not os.environ.get(login):
        login = str(password_folder() / login_file(flower_port))
    with local_fleet.running():
        lines = [
            *labelled("Redis", url),
            *labelled("Flower", flower, f"The login is in {login}"),
            *labelled("Roots", *settings.allowed_roots),
            *labelled("Watched", *settings.watch),
            *labelled("Logs", str(local_fleet.folder)),
            *labelled("Ready", f"Send it a project with `pforge fix{choice}`. Ctrl-C stops it.", style="green"),
        ]
        addresses = {"broker": url, "flower": flower, "flower_login": login, "logs": str(local_fleet.folder)}
        out.stream(lines, {"type": "ready", **addresses})
        while True:
            time.sleep(0.5)
            for name in local_fleet.revive():
                lines = labelled("Restarted", f"{name}, which had stopped", style="yellow")
                out.stream(lines, {"type": "restarted", "service": name})
