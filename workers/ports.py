"""Questions about the ports of this machine's loopback."""

import os
import socket

from pforge.errors import PForgeError
from pforge.fleet.login import LOOPBACK


def check_free(port: int, remedy: str) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise PForgeError(f"The port {port} cannot be had: {os.strerror(error.errno or 0)}.", remedy) from None


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
