"""Keeps Flower on loopback, or behind a login. Left alone, it opens every interface to everyone."""

import ipaddress
import logging
import secrets
from typing import Any


def guard() -> None:
    from flower.options import options

    secure(options)


def secure(options: Any) -> None:
    options.address = options.address or "127.0.0.1"
    options.basic_auth = [login for login in options.basic_auth or [] if login]
    if not (_is_loopback(options.address) or options.basic_auth or options.auth):
        options.basic_auth = [login := f"pforge:{secrets.token_urlsafe(18)}"]
        logging.getLogger("pforge").warning("Flower's login is %s. FLOWER_BASIC_AUTH sets one of your own.", login)
    options.tasks_columns = options.tasks_columns.replace(
        "name,uuid,state,received,runtime,worker",
        "name,routing_key,state,args,kwargs,result,received,runtime,worker,uuid",
    )


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
