"""The sandbox's policy: what the tests may write and connect to. The audit hook and the supervisor both apply it."""

from __future__ import annotations

import os

from ..config import HIDDEN, Config, project_path, within
from . import temporary

LOOPBACK = ("localhost", "127.", "::1", "::ffff:127.", "0.0.0.0")
DNS_PORT = 53
# The C library looks up users and hosts through these, and writes its log.
SYSTEM_SOCKETS = ("/run/nscd", "/run/systemd/userdb", "/run/systemd/resolve", "/run/systemd/journal", "/var/lib/sss")


def is_loopback(host: str) -> bool:
    return host in ("", "::") or host.startswith(LOOPBACK)


def refused_write(config: Config, path: str, *, creates: bool = True, follows: bool = True) -> str | None:
    """The real path, if it must not be changed. `follows` is false for a call that acts on a link itself.

    A call that would fail anyway is left to fail in its usual way.
    """
    real = _resolved(path, follows)
    if _is_writable(config, real) or temporary.make_private(config, path):
        return None
    can_succeed = os.path.isdir(os.path.dirname(real)) if creates else os.path.lexists(real)
    return real.removeprefix(HIDDEN) if can_succeed or within(real, "/dev") else None


def is_dispensable(path: str) -> bool:
    """Python and git try these writes in passing, and give the same results without them."""
    return "__pycache__" in path or path.endswith("/.git/index.lock")


def cannot_move(config: Config, source: str, target: str) -> bool:
    """Landlock's first version refuses every rename and hard link between two folders."""
    return config.landlock == 1 and len({os.path.dirname(_resolved(path, False)) for path in (source, target)}) > 1


def refused_socket(config: Config, path: str) -> str | None:
    """The path of a Unix socket, if somebody else listens on it."""
    real = os.path.realpath(path)
    if _is_writable(config, real) or not (os.path.exists(real) or os.path.exists(HIDDEN + real)):
        return None
    real = real.removeprefix(HIDDEN)
    allowed = [*SYSTEM_SOCKETS, *map(os.path.realpath, ["/dev/log", *config.services])]
    return None if any(within(real, folder) for folder in allowed) else real


def refused_port(config: Config, host: str, port: int) -> str | None:
    """`host:port`, unless that is a server of the tests' own or a listed service."""
    if is_loopback(host) and port not in config.closed_ports:
        return None
    for name, _, number in (service.rpartition(":") for service in config.services):
        is_remote = number.isdigit() and not is_loopback(name.strip("[]"))
        if (number == str(port) and (is_remote or is_loopback(host))) or (is_remote and port == DNS_PORT):
            return None
    return f"{host}:{port}"


def _resolved(path: str, follows: bool) -> str:
    folder, name = os.path.split(path.rstrip(os.sep))
    if follows or name in ("", os.curdir, os.pardir):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def _is_writable(config: Config, real: str) -> bool:
    read_in_place = real != config.root and within(real, config.root) and project_path(os.path.dirname(real)) is None
    return not read_in_place and any(within(real, folder) for folder in config.writable)
