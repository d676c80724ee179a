"""Logs the owner of `pforge up` in to its Redis. The password is in no URL, so nothing that shows one can leak it."""

import functools
import os
from urllib.parse import urlsplit

import psutil
import redis

from pforge.passwords import new_password, read_private, write_private

LOOPBACK = "127.0.0.1"


class OwnLogin(redis.CredentialProvider):
    """Checks the server at every new connection, since any user can take a port that `pforge up` has left."""

    def __init__(self, port: int) -> None:
        self._port, self._was_ours = port, False
        self.file = f"redis-{port}"

    def password(self) -> str:
        """Made at the first start and then kept, since the user's other programs may have been given it."""
        password = read_private(self.file) or new_password()
        write_private(self.file, password)
        return password

    def note_server(self, pid: int) -> None:
        write_private(f"{self.file}.pid", str(pid))

    def get_credentials(self) -> tuple[str]:
        if self.is_ours() and (password := read_private(self.file)):
            self._was_ours = True
            return (password,)
        if self._was_ours:  # otherwise a worker would run a stranger's tasks
            raise redis.ConnectionError("Another server has taken the port of `pforge up`.")
        return ()  # type: ignore[return-value]  # redis-py then does not log in

    async def get_credentials_async(self) -> tuple[str]:
        return self.get_credentials()

    def __json__(self) -> str:
        """For `celery inspect`, which reports a worker's connection."""
        return self.file

    def is_ours(self) -> bool:
        """Whether the process that `pforge up` has started is the one that listens."""
        try:
            server = psutil.Process(int(read_private(f"{self.file}.pid")))
            return server.uids().real == os.getuid() and any(
                socket.status == psutil.CONN_LISTEN and socket.laddr == (LOOPBACK, self._port)
                for socket in server.net_connections("tcp4")
            )
        except (ValueError, OSError, psutil.Error):
            return False


def login_for(url: str) -> OwnLogin | None:
    """None for a URL that has a login of its own, or that cannot lead to `pforge up`."""
    parts = urlsplit(url)
    if parts.scheme != "redis" or parts.hostname != LOOPBACK or parts.username or parts.password:
        return None
    return _login_at(parts.port or 6379)


@functools.cache
def _login_at(port: int) -> OwnLogin:
    """Cached, so that all connections of a process and its forks know whether the server was ever ours."""
    return OwnLogin(port)
