"""Real fleets for the tests and the benchmarks: a Redis on a free port, and worker processes."""

import base64
import contextlib
import hmac
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import psutil
from prometheus_client.parser import text_string_to_metric_families

from pforge.fleet.connection import FleetConnection
from pforge.fleet.settings import FleetSettings
from pforge.orchestrator.journal import Journal
from pforge.workers.client import FleetApp
from support import COMMAND, MENDED, wait_for

REDIS = shutil.which("redis-server") or shutil.which("valkey-server")
NO_REDIS = "the fleet's tests need Redis: `apt install redis-server`, or `brew install valkey`"
CELERY = [sys.executable, "-P", "-m", "celery", "-A", "pforge"]
UNWANTED = ("PFORGE_", "PYTEST_", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE", "CELERY_")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def green(project):
    """For a test that needs a job and no patch. A search costs several times as much as the rest of a job."""
    return project.write({"tram/fares.py": MENDED})


def logged(worker, event):
    """The lines of a worker's log about one kind of event."""
    return [line for line in worker.said().splitlines() if line.split(" ")[2:3] == [event]]


def kill_tree(pid):
    """As when a machine is switched off."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()


class Fleet:
    """Its workers may open what lies under `folder`."""

    def __init__(self, folder, password="", **variables):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.home = folder / "fleet"
        self.home.mkdir(parents=True)
        self.url = f"redis://{f':{quote(password)}@' if password else ''}127.0.0.1:{self.port}/0"
        self.variables = {
            **{name: value for name, value in os.environ.items() if not name.startswith(UNWANTED)},
            "PFORGE_BROKER_URL": self.url,
            "PFORGE_ALLOWED_ROOTS": str(folder),
            "PFORGE_WORKER_CACHE": str(self.home / "cache"),
            "XDG_STATE_HOME": str(self.home / "state"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "VIRTUAL_ENV": sys.prefix,
            **variables,
        }
        settings = FleetSettings(broker_url=self.url)
        self.hub, self.app = FleetConnection(settings, self.home / "own", outage=20), FleetApp(settings)

    def __enter__(self):
        self.start_redis()
        return self

    def __exit__(self, *_):
        self.app.close()
        for process in reversed(self.processes):
            self.kill(process)

    def spawn(self, command, cwd=None, **variables):
        path = self.home / f"{len(self.processes)}.log"
        with path.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(command, cwd=cwd or self.home, env={**self.variables, **variables}, **streams)
        process.said = lambda: path.read_text(errors="replace")
        self.processes.append(process)
        return process

    def kill(self, process):
        if process.poll() is None:
            kill_tree(process.pid)
        process.wait()

    def start_redis(self, *options):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        # With `everysec`, a busy disk makes Redis put off its writes, and a kill loses what it has confirmed.
        keeping = ["--save", "", "--appendonly", "yes", "--appendfsync", "no", "--dir", self.home]
        self.redis = self.spawn([REDIS, *address, *keeping, *options])
        self.hub.redis.ping()

    def restart_redis(self, forgetting=False):
        self.redis.send_signal(signal.SIGKILL)
        self.redis.wait()
        if forgetting:
            shutil.rmtree(self.home / "appendonlydir")
        self.start_redis()

    def up(self, *, cwd=None, **variables):
        """In place of `start_redis`. For `hub` to log in, this process needs the fleet's XDG_STATE_HOME."""
        self.flower_port = free_port()
        command = [sys.executable, "-P", "-m", "pforge", "up", f"--flower-port={self.flower_port}"]
        process = self.spawn(command, cwd, **variables)
        wait_for(lambda: "Ready" in process.said() or process.poll() is not None)
        assert process.poll() is None, process.said()
        return process

    def password(self, name):
        return (self.home / "state/pforge/passwords" / name).read_text().strip()

    def worker(self, *agents, processes=2, prefix=(), wait=True, **options):
        name = f"w{len(self.processes)}"
        process = self.spawn(
            [*prefix, *COMMAND, "worker", *agents, "-c", str(processes), "--name", f"{name}@here"], **options
        )
        process.name = f"{name}@here"
        return self.joined(process) if wait else process

    def joined(self, process):
        wait_for(lambda: self.report_of(process) or process.poll() is not None)
        assert process.poll() is None, process.said()
        return process

    def report_of(self, worker):
        return next((one for one in self.hub.roster.living() if one.name == worker.name), None)

    def celery(self, *arguments, cwd=None, command=CELERY):
        return self._run([*command, *arguments], cwd)

    def pforge(self, *arguments, cwd=None):
        return self._run([*COMMAND, *map(str, arguments)], cwd)

    def json(self, *arguments, cwd=None):
        done = self.pforge(*arguments, "--output-format", "json", cwd=cwd)
        return json.loads(done.stdout)

    def call(self, project, task="pforge.fix", **keywords):
        keywords.update({"project": str(project)} if project else {})
        return self.app.send_task(task, kwargs=keywords, ignore_result=True).id

    def stored_result(self, job):
        stored = self.hub.redis.get(f"celery-task-meta-{job}")
        return stored and json.loads(stored)

    def result(self, job, seconds=120):
        """The finished job, or for a failed call its cause."""
        stored = wait_for(lambda: self.stored_result(job), seconds)
        return stored["result"] if stored["status"] == "SUCCESS" else " ".join(stored["result"]["exc_message"])

    def fix(self, project, **keywords):
        return self.result(self.call(project, **keywords))

    def state(self, job):
        return Journal(self.hub.store).state(job)

    def events(self):
        found = []
        while more := self.hub.stream.read(found[-1].sequence if found else 0, 0):
            found += more
        return found

    def incidents(self):
        return " ".join(text for text, _ in self.hub.roster.incidents())

    def everything(self):
        """All that Redis has been told, with the blobs unpacked."""
        blobs = (self.hub.redis.get(key) for key in self.hub.redis.scan_iter("pforge:blob:*"))
        told = (file.read_bytes() for file in (self.home / "appendonlydir").iterdir())
        return b"".join([*map(zlib.decompress, blobs), *told])

    def _run(self, command, cwd):
        options = {"capture_output": True, "text": True, "timeout": 200}
        return subprocess.run(command, cwd=cwd or self.home, env=self.variables, **options)


class Receiver(ThreadingHTTPServer):
    """A webhook that keeps the notices whose signature fits. Each answer is a status, or an event to wait for."""

    SECRET = "known-to-both-sides"

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), _Notices)
        self.answers, self.notices, self.url = list(answers), [], f"http://127.0.0.1:{self.server_port}/token"
        self.variables = {"PFORGE_WEBHOOK_URL": self.url, "PFORGE_WEBHOOK_SECRET": self.SECRET}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Notices(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signed = self.headers["PForge-Timestamp"].encode() + b"." + body
        if self.headers["PForge-Signature"] == hmac.new(Receiver.SECRET.encode(), signed, "sha256").hexdigest():
            self.server.notices.append(json.loads(body))
        answer = self.server.answers.pop(0) if self.server.answers else 204
        if isinstance(answer, threading.Event):
            answer.wait(120)
        with contextlib.suppress(OSError):  # the sender has stopped waiting
            self.send_response(answer if isinstance(answer, int) else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


def samples(metrics):
    """The values on a page of metrics, each under its name and the values of its labels."""
    families = text_string_to_metric_families(metrics)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def fetch(url, login=None):
    headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if login else {}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers)) as answer:
        return answer.read().decode()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
