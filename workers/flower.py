"""Sets Flower up: a login, loopback and the fleet's metrics. Its own default is every interface, with no login."""

import logging
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from pforge.fleet.connection import FleetConnection
from pforge.fleet.login import LOOPBACK, login_for
from pforge.fleet.settings import FleetSettings
from pforge.passwords import new_password, password_folder, read_private, write_private


def guard() -> None:
    from flower.options import options
    from flower.utils.broker import Redis

    def with_login(client: Any) -> dict[str, Any]:
        """Flower measures the queues with a client of its own, which knows only the URL."""
        login = None if client.password else login_for(f"redis://{client.host}:{client.port}")
        return {**original(client), "credential_provider": login}

    secure(options)
    original, Redis._get_redis_client_args = Redis._get_redis_client_args, with_login


def add_metrics(settings: FleetSettings) -> None:
    from prometheus_client import REGISTRY

    from pforge.workers.metrics import FleetCollector

    REGISTRY.register(FleetCollector(FleetConnection(settings, None, outage=0)))


def secure(options: Any) -> None:
    options.address = options.address or LOOPBACK
    options.basic_auth = [login for login in options.basic_auth or [] if login]
    if not (options.basic_auth or options.auth):
        options.basic_auth = [_make_login(options.port)]
        logging.getLogger("pforge").warning("Flower's login is in %s.", password_folder() / login_file(options.port))
    options.tasks_columns = options.tasks_columns.replace(
        "name,uuid,state,received,runtime,worker",
        "name,routing_key,state,args,kwargs,result,received,runtime,worker,uuid",
    )


def login_file(port: int) -> str:
    return f"flower-{port}"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def is_ready(port: int) -> bool:
    """Flower opens its port before it receives events, and would miss the name of a task that is sent in between."""
    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=10)) as connection:
            connection.request("GET", "/metrics")
            answer = connection.getresponse()
            return answer.status != 200 or b"flower_worker_online{" in answer.read()
    except ConnectionRefusedError:
        return False
    except (OSError, HTTPException):  # `FLOWER_*` variables can turn on TLS, or move the page
        return True


def _make_login(port: int) -> str:
    """Make a new login at each start, since an open browser sends the old login to whoever takes the port next."""
    if is_listening(port) and (running := read_private(login_file(port))):  # another Flower is using this login
        return running
    write_private(login_file(port), login := f"pforge:{new_password()}")
    return login
