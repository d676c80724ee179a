"""Keeps Flower behind a login, and by default on loopback. Its own default is every interface, with no login."""

import logging
import socket
from typing import Any

from pforge.fleet.login import LOOPBACK, login_for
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


def _make_login(port: int) -> str:
    """Make a new login at each start, since an open browser sends the old login to whoever takes the port next."""
    if is_listening(port) and (running := read_private(login_file(port))):  # another Flower is using this login
        return running
    write_private(login_file(port), login := f"pforge:{new_password()}")
    return login
