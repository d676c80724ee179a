"""A whole fleet on this machine's loopback: Redis, a worker, beat and Flower, as children of one process."""

import contextlib
import ctypes
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import redis

from pforge.errors import PForgeError
from pforge.fleet.connection import FleetConnection
from pforge.fleet.login import LOOPBACK, login_for
from pforge.fleet.settings import FleetSettings
from pforge.workers.flower import is_ready

START_SECONDS, STOP_SECONDS, STEADY_SECONDS = 60, 6, 5
PR_SET_PDEATHSIG = 1


@dataclass
class Service:
    name: str
    command: list[str]
    is_ready: Callable[[], bool]
    cwd: Path | None = None
    stdin: bytes = b""
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0


class LocalFleet:
    def __init__(self, settings: FleetSettings, flower_port: int, concurrency: int | None) -> None:
        url = urlsplit(settings.broker_url)
        if url.hostname != LOOPBACK or url.scheme != "redis":
            cause = f"`pforge up` starts a Redis of its own on loopback, and {settings.address} is not such a one."
            raise PForgeError(cause, "To join that fleet, run `pforge worker`.")
        self._settings, self._port, self._login = settings, url.port or 0, login_for(settings.broker_url)
        if not (self._login or url.password):
            raise PForgeError("The Redis of `pforge up` has no user names.", "Leave the name out of the URL.")
        self.folder = settings.worker_cache / f"up-{self._port}"
        self._connection = FleetConnection(settings, None, outage=0)
        remedy = "Name another with --broker redis://127.0.0.1:PORT, or join that Redis with `pforge worker`."
        _check_free(self._port, remedy)
        _check_free(flower_port, "Name another with --flower-port.")
        python, name = [sys.executable, "-P", "-m"], f"up-{os.getpid()}@{socket.gethostname()}"
        celery, size = [*python, "celery", "-A", "pforge"], [f"--concurrency={concurrency}"] if concurrency else []
        flower = [*celery, "flower", f"--address={LOOPBACK}", f"--port={flower_port}"]
        password = self._login.password().encode() if self._login else unquote_to_bytes(url.password or "")
        self._services = [
            Service("redis", [_find_redis(), "-"], self._redis_answers, stdin=self._redis_config(password)),
            Service("worker", [*python, "pforge", "worker", f"--name={name}", *size], lambda: self._has_joined(name)),
            # `celery` imports from the folder that it starts in, and Flower runs a flowerconfig.py that lies there.
            Service("beat", [*celery, "beat"], self._connection.has_beat, self.folder),
            Service("flower", flower, lambda: is_ready(flower_port), self.folder),
        ]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "redis.conf").unlink(missing_ok=True)  # version 0.1 left the password in it
        try:
            server, worker, beat, flower = self._services
            for group in ([server], [worker, beat], [flower]):  # Flower asks for the queues only when it starts
                for service in group:
                    self._start(service)
                for service in group:
                    self._await(service)
            yield
        finally:
            self._stop()

    def revive(self) -> list[str]:
        """Restart the services that have exited, and return their names."""
        ended = []
        for service in self._services:
            if service.process and (code := service.process.poll()) is not None:
                if code >= 0 and time.monotonic() - service.started < STEADY_SECONDS:
                    raise self._failure(service)
                self._start(service)
                ended.append(service.name)
        return ended

    def _redis_config(self, password: bytes) -> bytes:
        """Redis gets this on stdin, where no other process sees the password. Escaping every byte avoids quoting."""
        options = {"bind": LOOPBACK, "port": str(self._port), "dir": str(self.folder), "appendonly": "yes", "save": ""}
        values = {**{name: os.fsencode(value) for name, value in options.items()}, "requirepass": password}
        escaped = {name: "".join(f"\\x{byte:02x}" for byte in value) for name, value in values.items()}
        return "".join(f'{name} "{value}"\n' for name, value in escaped.items()).encode()

    def _redis_answers(self) -> bool:
        """Another user's Redis may have taken the port since it was found free."""
        return (not self._login or self._login.is_ours()) and bool(self._connection.redis.ping())

    def _has_joined(self, name: str) -> bool:
        return any(worker.name == name for worker in self._connection.roster.living())

    def _start(self, service: Service) -> None:
        resolved = {
            "PFORGE_BROKER_URL": self._settings.broker_url,
            "PFORGE_WATCH": ",".join(self._settings.watch),
            "PFORGE_LOG_LEVEL": self._settings.log_level,
            "PFORGE_LOG_FORMAT": self._settings.log_format,
        }
        with (self.folder / f"{service.name}.log").open("ab" if service.process else "wb") as log:
            service.started = time.monotonic()
            service.process = subprocess.Popen(
                service.command,
                cwd=service.cwd,
                env={**os.environ, **resolved},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must not reach Redis before the worker has gone
                preexec_fn=_end_with_parent,
            )
        if service.name == "redis" and self._login:  # Redis does not listen before it has read its configuration
            self._login.note_server(service.process.pid)
        assert service.process.stdin
        with contextlib.suppress(BrokenPipeError), service.process.stdin as stdin:  # `_await` reports the exit
            stdin.write(service.stdin)

    def _await(self, service: Service) -> None:
        while service.process and service.process.poll() is None and time.monotonic() - service.started < START_SECONDS:
            with contextlib.suppress(redis.RedisError):
                if service.is_ready():
                    return
            time.sleep(0.05)
        raise self._failure(service)

    def _failure(self, service: Service) -> PForgeError:
        log = self.folder / f"{service.name}.log"
        tail = log.read_text(errors="replace")[-800:]
        return PForgeError(f"The {service.name} does not start:\n{tail}", f"See {log}.")

    def _stop(self) -> None:
        """Stop Redis last, so that the worker can return its unfinished tasks to their queues."""
        for group in (self._services[1:], self._services[:1]):
            processes = [service.process for service in group if service.process]
            for number in (signal.SIGTERM, signal.SIGQUIT, signal.SIGKILL):
                for process in processes:
                    process.send_signal(number)
                end = time.monotonic() + STOP_SECONDS
                with contextlib.suppress(KeyboardInterrupt):  # another Ctrl-C moves on to the next signal
                    while time.monotonic() < end and any(process.poll() is None for process in processes):
                        time.sleep(0.05)


def _check_free(port: int, remedy: str) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise PForgeError(f"The port {port} cannot be had: {os.strerror(error.errno or 0)}.", remedy) from None


def _find_redis() -> str:
    if server := shutil.which("redis-server") or shutil.which("valkey-server"):
        return server
    remedy = "Install one: `apt install redis-server`, or `brew install valkey`."
    raise PForgeError("Neither redis-server nor valkey-server is on the PATH.", remedy)


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
