"""An audit hook that refuses writes outside the snapshot and connections to services, and remembers doing so.

It is the whole of the audit level. On the stronger levels it covers what the kernel lets through (Landlock allows
`chmod`), and gives a refusal a message that names its cause.
"""

from __future__ import annotations

import errno
import fcntl
import os
import sys
import traceback
from typing import Any

from ..config import Config, project_path, within
from . import policy, refusals
from .refusals import Refusal

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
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
CREATING = {"os.link", "os.mkdir", "os.rename", "os.symlink"}
UNSEEN_WRITERS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"}


class Log:
    def __init__(self) -> None:
        self.refusals: list[Refusal] = []  # this process's only
        self.dirty = False  # the snapshot may have changed
        self.connected = False  # the tests have connected to a service that the settings allow
        self.asked_for_withheld = False  # the tests have read a variable that the sandbox withholds
        self.is_starting = False  # pytest is loading plugins or collecting

    def add(self, refusal: Refusal) -> None:
        if self._concerns_project():
            self.refusals.append(refusal)
            refusals.note(refusal)

    def take(self) -> list[Refusal]:
        taken, self.refusals = sorted(set(self.refusals)), []
        return taken

    def _concerns_project(self) -> bool:
        """False while a library sets itself up, as matplotlib does with its cache: it copes with a refusal."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if project_path(frame.f_code.co_filename) and "_pforge" not in frame.f_globals.get("__name__", ""):
                return True
            is_import = frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
            if is_import and "-packages/" in frame.f_code.co_filename:
                return False
        return not self.is_starting


log = Log()


class Guard:
    def __init__(self, config: Config) -> None:
        self._config = config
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
            self._write(os.fsdecode(path), creates=bool(flags & os.O_CREAT))

    def _open_database(self, _: str, arguments: tuple[Any, ...]) -> None:
        name = os.fsdecode(arguments[0])
        if not name or ":memory:" in name or "mode=memory" in name or "mode=ro" in name:
            return
        path, log.dirty = name.removeprefix("file:").partition("?")[0], True
        if self._config.level == "audit":  # at this level the kernel does not stop SQLite's own writes
            self._write(path)
        elif refused := policy.refused_write(self._config, path):  # SQLite will open it for reading alone
            log.add(("writable", refused))

    def _change(self, event: str, arguments: tuple[Any, ...]) -> None:
        paths = []
        for position, folder_position in CHANGES[event]:
            target = arguments[position]
            path = _path_of(target) if isinstance(target, int) else os.fsdecode(target)
            if folder_position is not None and (arguments[folder_position] or 0) > 0:
                path = os.path.join(_path_of(arguments[folder_position]), path)
            if event == "os.mkdir" and os.path.lexists(path):
                continue  # changes nothing, and `makedirs` expects to hear that it exists
            self._write(path, creates=event in CREATING, follows=event not in ON_THE_LINK_ITSELF)
            paths.append(path)
        if paths[1:] and policy.cannot_move(self._config, *paths):
            log.add(refusals.MOVE)

    def _write(self, path: str, *, creates: bool = True, follows: bool = True) -> None:
        if refused := policy.refused_write(self._config, path, creates=creates, follows=follows):
            if not policy.is_dispensable(refused):
                log.add(("writable", refused))
            raise PermissionError(errno.EACCES, "pForge's sandbox refuses writes outside the project", refused)
        if not log.dirty and "__pycache__" not in path:
            folder = os.path.dirname(path) if not follows else path
            log.dirty = within(os.path.realpath(folder), self._config.root)

    def _start_process(self, _event: str, _arguments: tuple[Any, ...]) -> None:
        log.dirty = True

    def _look_up(self, _: str, arguments: tuple[Any, ...]) -> None:
        host, port = arguments[:2]
        if host and port and not policy.is_loopback(os.fsdecode(host)) and not self._config.services:
            self._refuse(f"{os.fsdecode(host)}:{port}")

    def _connect(self, _: str, arguments: tuple[Any, ...]) -> None:
        address = arguments[1]
        if isinstance(address, (str, bytes)) and not os.fsdecode(address).startswith("\0"):
            self._refuse(policy.refused_socket(self._config, os.fsdecode(address)))
        elif isinstance(address, tuple) and isinstance(address[0], str):
            self._refuse(policy.refused_port(self._config, *address[:2]))
        log.connected = bool(self._config.services)

    def _refuse(self, service: str | None) -> None:
        if service:
            log.add(("services", service))
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"pForge's sandbox refuses connections to {service}")


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    fcntl.fcntl(descriptor, fcntl.F_GETFD)  # a bad descriptor fails here as it would have in the call itself
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _watch_environment(withheld: set[str]) -> None:
    """Log when the tests read a variable that the user has set and the sandbox withholds."""
    original = type(os.environ).__getitem__

    def look_up(environment: Any, name: Any) -> Any:
        log.asked_for_withheld |= name in withheld
        return original(environment, name)

    setattr(type(os.environ), "__getitem__", look_up)  # noqa: B010


def install(config: Config) -> None:
    Guard(config).install()
    if config.withheld:
        _watch_environment(set(config.withheld))
