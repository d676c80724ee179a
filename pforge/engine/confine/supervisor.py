"""Applies the policy to system calls, so that it also holds for C code and for programs that are not Python.

Every process that runs project code hands its trapped calls to the reaper, which answers them here. Connections are
always trapped. The kernel refuses writes by itself, so they are trapped only in recorded runs, to learn of them.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import socket
import struct

from .. import config
from . import policy, refusals, seccomp
from .seccomp import Call, Trap

VARIABLE = "PFORGE_ENGINE_SUPERVISOR"  # the descriptor of a socket that leads to the reaper
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
AT_FDCWD, LONGEST_PATH, LONGEST_ADDRESS = -100, 4096, 128
# The positions of the paths that a call changes. In a call whose name has "at", a folder's descriptor precedes each.
PATHS = {
    "chmod": [0], "creat": [0], "fchmodat": [1], "link": [0, 1], "linkat": [1, 3], "mkdir": [0], "mkdirat": [1],
    "rename": [0, 1], "renameat": [1, 3], "renameat2": [1, 3], "rmdir": [0], "symlink": [1], "symlinkat": [2],
    "truncate": [0], "unlink": [0], "unlinkat": [1],
}  # fmt: skip
OPENS, CHECKS = {"open": 0, "openat": 1}, {"access": 0, "faccessat": 1, "faccessat2": 1}  # flags follow the path
NETWORK = [Trap("connect"), Trap("sendto", 5), Trap("sendmsg"), Trap("sendmmsg")]
FILES = [
    *map(Trap, PATHS),
    *(Trap(name, position + 1, WRITING) for name, position in OPENS.items()),
    *(Trap(name, position + 1, os.W_OK) for name, position in CHECKS.items()),
]


def join(*, files: bool) -> None:
    """Put this process and its descendants under the supervisor, unless there is none or they already are."""
    if descriptor := os.environ.pop(VARIABLE, None):
        with socket.socket(fileno=int(descriptor)) as reaper:
            listener = seccomp.install(NETWORK + FILES if files else NETWORK)
            rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
            reaper.sendmsg([b"."], [rights], seccomp.HANDING_OVER)
            os.close(listener)


def answer(listener: int) -> None:
    with contextlib.suppress(OSError):  # the caller has been killed meanwhile
        call = seccomp.receive(listener)
        try:
            error = _check_network(call) if call.name.startswith(("connect", "send")) else _check_files(call)
        except (OSError, OverflowError, struct.error):  # the call's arguments cannot be read
            error = errno.EACCES if call.name == "connect" else None
        seccomp.respond(listener, call, error)


def _check_network(call: Call) -> int | None:
    if call.name == "connect":
        pointer, size = call.arguments[1:3]
    elif call.name == "sendto":
        pointer, size = call.arguments[4:6]
    else:  # a message's header begins with its address
        pointer, size = struct.unpack("PI", call.read(call.arguments[1], 12))
    if not pointer:
        return None
    address, refused = call.read(pointer, min(size, LONGEST_ADDRESS)), None
    family, port = struct.unpack_from("H", address)[0], int.from_bytes(address[2:4], "big")
    if family == socket.AF_UNIX and (path := os.fsdecode(address[2:].partition(b"\0")[0])):
        refused = policy.refused_socket(config.current(), _absolute(call, path, AT_FDCWD))
    elif family in (socket.AF_INET, socket.AF_INET6):
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        refused = policy.refused_port(config.current(), host, port)
    if not refused:
        return None
    if port:  # the C library connects to port 0 to choose among addresses, and sends nothing
        refusals.note(("services", refused))
    return errno.ECONNREFUSED


def _check_files(call: Call) -> int | None:
    name = call.name
    if name in CHECKS:
        return _check_access(_path(call, CHECKS[name]), call.arguments[CHECKS[name] + 1])
    paths = [_path(call, position) for position in PATHS.get(name) or [OPENS[name]]]
    if paths[0].startswith(("/proc/", "/dev/std", "/dev/fd/")) or ("mkdir" in name and os.path.lexists(paths[0])):
        return None
    removes = name.startswith(("unlink", "rmdir"))
    creates = bool(call.arguments[OPENS[name] + 1] & os.O_CREAT) if name in OPENS else not removes
    follows = not (removes or name.startswith(("rename", "symlink")))
    for path in paths:
        if refused := policy.refused_write(config.current(), path, creates=creates, follows=follows):
            if not policy.is_dispensable(refused):
                refusals.note(("writable", refused))
            return errno.EACCES
    if paths[1:] and policy.cannot_move(config.current(), *paths):
        refusals.note(refusals.MOVE)
    return None


def _check_access(path: str, mode: int) -> int | None:
    """Say that a read-only mount is writable, as it is for the user. Code that asks first then meets the refusal."""
    failed = ctypes.CDLL(None, use_errno=True).access(os.fsencode(path), mode & 0o7)
    return 0 if failed and ctypes.get_errno() == errno.EROFS else None


def _path(call: Call, position: int) -> str:
    path = os.fsdecode(call.read(call.arguments[position], LONGEST_PATH).partition(b"\0")[0])
    is_relative = call.name.endswith(("at", "at2")) and call.name != "creat"
    return _absolute(call, path, ctypes.c_int(call.arguments[position - 1]).value if is_relative else AT_FDCWD)


def _absolute(call: Call, path: str, folder: int) -> str:
    if os.path.isabs(path):
        return path
    return os.path.join(os.readlink(f"/proc/{call.pid}/" + ("cwd" if folder == AT_FDCWD else f"fd/{folder}")), path)
