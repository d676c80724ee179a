"""An audit hook that refuses writes outside the snapshot and connections to services, and remembers doing so.

It is the whole of the audit level. On the stronger levels it covers what the kernel lets through (Landlock allows
`chmod`), and it tells a test that fails because it is confined from one that fails because the code is wrong.
"""

from __future__ import annotations

import errno
import fcntl
import os
import sys
from typing import Any

from ..place import Place, project_path, within

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
LOOPBACK = ("localhost", "127.", "::1", "::ffff:127.", "0.0.0.0")
# For each event, the positions of the paths that it changes, each with the position of its `dir_fd`.
CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.removexattr": [(0, None)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.setxattr": [(0, None)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "os.utime": [(0, 3)],
    "shutil.rmtree": [(0, None)],
}
ON_THE_LINK_ITSELF = {"os.remove", "os.rename", "os.rmdir", "os.symlink"}
UNSEEN_WRITERS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"}


class Log:
    def __init__(self) -> None:
        self.refusals: list[tuple[str, str]] = []  # (the setting that would allow it, what was asked for)
        self.dirty = False  # the snapshot may have changed
        self.connected = False  # to a service that the settings allow

    def take(self) -> list[tuple[str, str]]:
        taken, self.refusals = sorted(set(self.refusals)), []
        return taken


log = Log()


class Guard:
    def __init__(self, here: Place) -> None:
        self._here = here
        self._handlers = {
            **dict.fromkeys(CHANGES, self._change),
            **dict.fromkeys(UNSEEN_WRITERS, self._start_process),
            "open": self._open,
            "sqlite3.connect": self._open_database,
            "socket.connect": self._connect,
            "socket.sendto": self._connect,
            "socket.getaddrinfo": self._look_up,
        }

    def install(self) -> None:
        handlers = self._handlers

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](event, arguments)

        sys.addaudithook(hook)

    def _open(self, _: str, arguments: tuple[Any, ...]) -> None:
        path, _mode, flags = arguments
        if flags & WRITING and not isinstance(path, int) and not os.fsdecode(path).startswith("/dev/std"):
            self._write(os.path.realpath(os.fsdecode(path)))

    def _open_database(self, _: str, arguments: tuple[Any, ...]) -> None:
        name = os.fsdecode(arguments[0])
        if name and ":memory:" not in name and "mode=memory" not in name:
            log.dirty = True
            if self._here.level == "audit" and "mode=ro" not in name:  # no kernel stands behind this level
                self._write(os.path.realpath(name.removeprefix("file:").partition("?")[0]))

    def _change(self, event: str, arguments: tuple[Any, ...]) -> None:
        for position, folder_position in CHANGES[event]:
            target = arguments[position]
            path = _path_of(target) if isinstance(target, int) else os.fsdecode(target)
            if folder_position is not None and (arguments[folder_position] or 0) > 0:
                path = os.path.join(_path_of(arguments[folder_position]), path)
            if event == "os.mkdir" and os.path.lexists(path):
                continue  # changes nothing, and `makedirs` expects to hear that it exists
            folder, name = os.path.split(path.rstrip(os.sep))
            if event in ON_THE_LINK_ITSELF and name not in ("", os.curdir, os.pardir):
                self._write(os.path.join(os.path.realpath(folder), name))
            else:
                self._write(os.path.realpath(path))

    def _write(self, path: str) -> None:
        bytecode = "__pycache__" in path
        linked = within(path, self._here.root) and project_path(os.path.dirname(path)) is None
        if not any(within(path, folder) for folder in self._here.writable) or (linked and path != self._here.root):
            if not bytecode:
                log.refusals.append(("writable", path))
            raise PermissionError(errno.EACCES, "pForge's sandbox refuses writes outside the project", path)
        log.dirty |= not bytecode and within(path, self._here.root)

    def _start_process(self, _event: str, _arguments: tuple[Any, ...]) -> None:
        log.dirty = True

    def _look_up(self, _: str, arguments: tuple[Any, ...]) -> None:
        host, port = arguments[:2]
        if host and port and not os.fsdecode(host).startswith(LOOPBACK) and not self._here.services:
            self._refuse(f"{os.fsdecode(host)}:{port}")

    def _connect(self, _: str, arguments: tuple[Any, ...]) -> None:
        address = arguments[1]
        if isinstance(address, (str, bytes)):
            path = os.fsdecode(address)
            allowed = [*self._here.writable, *self._here.services]
            if not path.startswith("\0") and not any(within(os.path.abspath(path), folder) for folder in allowed):
                self._refuse(path)
        elif isinstance(address, tuple) and isinstance(address[0], str):
            host, port = address[:2]
            own = (not host or host.startswith(LOOPBACK)) and port not in self._here.closed_ports
            if not own and not any(service.endswith(f":{port}") for service in self._here.services):
                self._refuse(f"{host}:{port}")
        log.connected = bool(self._here.services)

    def _refuse(self, service: str) -> None:
        log.refusals.append(("services", service))
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"pForge's sandbox refuses connections to {service}")


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    fcntl.fcntl(descriptor, fcntl.F_GETFD)  # a bad descriptor fails here as it would have in the call itself
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _watch_environment(withheld: set[str]) -> None:
    """Note when the tests ask for a variable that the user has set and the sandbox holds back."""
    original = type(os.environ).__getitem__

    def look_up(environment: Any, name: Any) -> Any:
        if name in withheld:
            log.refusals.append(("pass-env", name))
        return original(environment, name)

    setattr(type(os.environ), "__getitem__", look_up)  # noqa: B010


def install(here: Place) -> None:
    Guard(here).install()
    if here.withheld:
        _watch_environment(set(here.withheld))
