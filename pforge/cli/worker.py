"""`pforge worker`: starts a Celery worker on the queues of the chosen agents."""

import os
from typing import Annotated

from typer import Argument, Option

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.errors import PForgeError
from pforge.reflector.layout import labelled


@command("output_format", "color")
def worker(
    out: Console,
    agents: Annotated[
        list[str] | None, Argument(metavar="[AGENT]...", help="By default, all of them.", show_default=False)
    ] = None,
    broker: options.Broker = None,
    concurrency: options.Concurrency = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="As Celery's --hostname.")] = None,
    log_level: options.LogLevel = None,
    log_format: options.LogFormat = None,
) -> None:
    """Serve the queues of some agents on a fleet."""
    from pforge.fleet.settings import load_fleet_settings
    from pforge.messaging.subscriptions import AGENTS
    from pforge.sandbox.pool import usable_cores
    from pforge.workers.logs import CELERY_LEVELS
    from pforge.workers.service import make_service

    settings = load_fleet_settings(broker, log_level=log_level, log_format=log_format)
    named = [word.replace("-", "_") for agent in agents or [] for word in agent.split(",") if word]
    for unknown in sorted(set(named) - set(AGENTS)):
        raise PForgeError(f"`{unknown}` is not an agent.", f"The agents are: {', '.join(AGENTS)}.")
    served, size = list(dict.fromkeys(named or AGENTS)), concurrency or usable_cores()
    lines = labelled("Serving", f"{', '.join(served)} at {settings.address}")
    lines += labelled("Roots", *settings.allowed_roots)
    out.stream(lines, {"type": "serving", "agents": served, "broker": settings.address})
    node = name or f"{served[0] if len(served) == 1 else 'worker'}-{os.getpid()}"
    arguments = ["-Q", ",".join(served), f"--concurrency={size}", f"--hostname={node}"]
    arguments += [f"--loglevel={CELERY_LEVELS[settings.log_level]}", "--without-mingle", "--without-gossip"]
    try:
        make_service(settings).start(["--quiet", "worker", *arguments])
    except SystemExit as ending:
        out.exit_code = 2 if ending.code else 0
