"""Landlock: the kernel refuses writes outside the snapshot, and connections to other people's ports."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable, Iterator, Sequence

from ..config import Config

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_FOR_VERSION = 1
PATH_RULE, PORT_RULE = 1, 2
PR_SET_NO_NEW_PRIVS = 38

WRITE_FILE, READ_FILE, REFER, TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
CONNECT_TCP = 1 << 1
SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

# The rule knows ports but not hosts, so the usual ports of remote databases and brokers are closed too.
SERVICE_PORTS = {*range(1024), 1433, 1521, 3306, 5432, 5672, 6379, 9042, 9092, 9200, 11211, 27017}


def restrict_writes(paths: Iterable[str], hidden: Sequence[str] = ()) -> None:
    """Let this process and its children write only under `paths`, and read nothing `hidden`. The network stays open."""
    _restrict(paths, None, hidden)


def restrict(config: Config, *, ports: bool) -> None:
    """Confine an engine. `ports` closes ports too, for when there is no supervisor to check connections."""
    _restrict(config.writable, config if ports else None, config.unreadable, config.landlock)


def _all_but(hidden: Sequence[str], folder: str = "/") -> Iterator[str]:
    """Rules only allow, so a path is hidden by allowing everything beside it. A link is judged by its target."""
    with contextlib.suppress(OSError):
        for entry in os.scandir(folder):
            if any(path.startswith(entry.path + "/") for path in hidden):
                yield from _all_but(hidden, entry.path)
            elif entry.path not in hidden and not entry.is_symlink():
                yield entry.path


def _restrict(paths: Iterable[str], config: Config | None, hidden: Sequence[str], version: int = 0) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def call(*arguments: object) -> int:
        result: int = libc.syscall(*arguments)
        if result < 0:
            raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
        return result

    version = version or call(CREATE_RULESET, None, 0, ASK_FOR_VERSION)
    on_files = WRITE_FILE | (TRUNCATE if version >= 3 else 0) | (READ_FILE if hidden else 0)
    on_folders = on_files | REMOVE_AND_MAKE | (REFER if version >= 2 else 0)
    network = CONNECT_TCP if version >= 4 and config else 0
    handled = struct.pack("QQQ", on_folders, network, SIGNALS_AND_ABSTRACT_SOCKETS if version >= 6 else 0)
    ruleset = call(CREATE_RULESET, handled, len(handled), 0)
    for path in filter(os.path.exists, paths):
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, descriptor)
        call(ADD_RULE, ruleset, PATH_RULE, rule, 0)
        os.close(descriptor)
    for path in _all_but(hidden) if hidden else ():
        with contextlib.suppress(OSError):  # the file has just been removed, or is of a kind that takes no rule
            descriptor = os.open(path, os.O_PATH)
            libc.syscall(ADD_RULE, ruleset, PATH_RULE, struct.pack("=Qi", READ_FILE, descriptor), 0)
            os.close(descriptor)
    if network and config:  # rules only allow, and a test's own server may listen anywhere
        asked = {int(port) for port in (service.rpartition(":")[2] for service in config.services) if port.isdigit()}
        pack = struct.Struct("QQ").pack
        for port in set(range(1 << 16)) - (SERVICE_PORTS.union(config.closed_ports) - asked):
            libc.syscall(ADD_RULE, ruleset, PORT_RULE, pack(CONNECT_TCP, port), 0)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
