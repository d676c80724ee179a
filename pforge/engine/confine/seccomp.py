"""Linux's seccomp notifications: a process waits in some system calls until another has looked at their arguments."""

from __future__ import annotations

import ctypes
import fcntl
import os
import re
import signal
import socket
import struct
import sys
from collections.abc import Iterable
from typing import NamedTuple

MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # the column in NUMBERS, and the kernel's code
NUMBERS: dict[str, tuple[int, int | None]] = {
    "access": (21, None), "chmod": (90, None), "connect": (42, 203), "creat": (85, None), "faccessat": (269, 48),
    "faccessat2": (439, 439), "fchmodat": (268, 53), "futex": (202, 98), "link": (86, None), "linkat": (265, 37),
    "mkdir": (83, None), "mkdirat": (258, 34), "open": (2, None), "openat": (257, 56), "rename": (82, None),
    "renameat": (264, 38), "renameat2": (316, 276), "rmdir": (84, None), "seccomp": (317, 277), "sendmmsg": (307, 269),
    "sendmsg": (46, 211), "sendto": (44, 206), "symlink": (88, None), "symlinkat": (266, 36), "truncate": (76, 45),
    "unlink": (87, None), "unlinkat": (263, 35),
}  # fmt: skip
OLDEST_KERNEL = [5, 8]
PR_SET_NO_NEW_PRIVS, SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE = 38, 1, 1 << 3, 1 << 5
LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06  # instructions of a BPF program
ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000
RECEIVE, SEND, CONTINUE = 0xC0502100, 0xC0182101, 1
NOTICE, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
# The listener is itself handed over by `sendmsg`, while nobody listens yet. These flags mark that one call.
HANDING_OVER = socket.MSG_DONTROUTE | socket.MSG_EOR


class Trap(NamedTuple):
    """A system call to intercept: always, or only if the given argument has any of the given bits."""

    name: str
    argument: int | None = None
    bits: int = 0xFFFFFFFF


class Call(NamedTuple):
    id: int
    pid: int
    name: str
    arguments: tuple[int, ...]

    def read(self, address: int, size: int) -> bytes:
        """Read the calling process's memory. The result is short if the mapping ends."""
        descriptor = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)


def number_of(name: str) -> int | None:
    machine = MACHINES.get(os.uname().machine)
    return machine and NUMBERS[name][machine[0]]


def is_available() -> bool:
    """False in some containers, and where a process may not read its children's memory."""
    release = list(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if sys.platform != "linux" or release < OLDEST_KERNEL or not number_of("seccomp") or sys.maxsize < 1 << 32:
        return False
    if (child := os.fork()) == 0:
        try:
            install([])
            os.kill(os.getpid(), signal.SIGSTOP)
        finally:
            os._exit(0)
    if not os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]):
        return False
    try:
        return bool(Call(0, child, "", ()).read(id(None), 1))
    except OSError:
        return False
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def install(traps: Iterable[Trap]) -> int:
    """Trap calls of this process and all its descendants. Returns the descriptor on which to listen for them."""
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, MACHINES[os.uname().machine][1]), (RETURN, 0, 0, ALLOW)]
    program.append((LOAD, 0, 0, 0))
    for trap in traps:
        if (number := number_of(trap.name)) is not None:
            block = [*_condition(trap), (RETURN, 0, 0, NOTIFY), (RETURN, 0, 0, ALLOW)]
            program += [(IF_EQUAL, 0, len(block), number), *block]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    for flags in (NEW_LISTENER | WAIT_KILLABLE, NEW_LISTENER):  # the first keeps signals out, from Linux 5.19
        listener: int = libc.syscall(number_of("seccomp"), SET_MODE_FILTER, flags, described)
        if listener >= 0:
            return listener
    raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")


def _condition(trap: Trap) -> list[tuple[int, int, int, int]]:
    """BPF instructions that fall through if the call is to be intercepted, and else skip one instruction."""
    if trap.name == "sendmsg":
        return [(LOAD, 0, 0, 16 + 8 * 2), (IF_EQUAL, 1, 0, HANDING_OVER)]
    return [] if trap.argument is None else [(LOAD, 0, 0, 16 + 8 * trap.argument), (IF_ANY_BIT, 0, 1, trap.bits)]


def receive(listener: int) -> Call:
    identity, pid, _, number, _, _, *arguments = NOTICE.unpack(fcntl.ioctl(listener, RECEIVE, bytes(NOTICE.size)))
    column = MACHINES[os.uname().machine][0]
    return Call(identity, pid, next(name for name in NUMBERS if NUMBERS[name][column] == number), tuple(arguments))


def respond(listener: int, call: Call, error: int | None) -> None:
    """With None the kernel makes the call. Otherwise it ends with that error number, where 0 is success."""
    fcntl.ioctl(listener, SEND, RESPONSE.pack(call.id, 0, -(error or 0), CONTINUE if error is None else 0))
