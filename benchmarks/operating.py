"""Checks a fleet with the programs that its operator would use. It needs `prometheus` and `chromium` on the PATH.

usage: python benchmarks/operating.py prometheus | flower PICTURE | stop | redis
"""

import contextlib
import html
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from faults import slipped
from fleets import Fleet, fetch, free_port, green, is_listening, logged
from pforge.messaging.subscriptions import AGENTS
from support import wait_for

MANUAL = Path(__file__).parent.parent / "docs/operating.md"
MARKUP = "<img src=x onerror=\"document.title='run'\">"
SLOW = '    fare(3, 5, 4), __import__("time").sleep(0.3)\n    assert fare(3, 5, 4)'
PATIENCE = 900
PURPOSES = {  # by a pattern in the command
    "events for `status` and `top`": r"pforge:(events|sequence|appended|health)",
    "leases": r"pforge:(lease|tries):",
    "the journal and blobs": r"pforge:(journal|causes|blob|note|shelf|jobs\b(?!-))|^TIME",
    "Celery's events for Flower": r"^PUBLISH",
    "Celery's queues": r"^(LPUSH|BRPOP|MULTI|EXEC)|pforge:unacked|_kombu|celery-task-meta",
    "the rest": "",
}


@contextlib.contextmanager
def started_by_up() -> Iterator[Fleet]:
    with tempfile.TemporaryDirectory(prefix="src-") as folder:
        fleet = Fleet(Path(folder))
        os.environ["XDG_STATE_HOME"] = fleet.variables["XDG_STATE_HOME"]
        try:
            fleet.up()
            yield fleet
        finally:
            fleet.__exit__()


def prometheus() -> None:
    """Twenty jobs, scraped each second, with the rules that the manual gives."""

    def query(expression: str) -> dict[str, float]:
        found = json.loads(fetch(f"http://127.0.0.1:{port}/api/v1/query?query={quote(expression)}"))["data"]["result"]
        return {one["metric"].get("status", ""): float(one["value"][1]) for one in found}

    with started_by_up() as fleet:
        port, config = free_port(), fleet.home / "prometheus.yml"
        (fleet.home / "rules.yml").write_text(re.findall(r"(?s)```yaml\n(groups:.*?)```", MANUAL.read_text())[0])
        scraping = [{"job_name": "pforge", "static_configs": [{"targets": [f"127.0.0.1:{fleet.flower_port}"]}]}]
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config.write_text(json.dumps({"global": often, "rule_files": ["rules.yml"], "scrape_configs": scraping}))
        server = fleet.spawn(
            [
                "prometheus",
                f"--config.file={config}",
                f"--web.listen-address=127.0.0.1:{port}",
                "--storage.tsdb.path=db",
            ]
        )
        wait_for(lambda: server.poll() is not None or ("Server is ready" in server.said() and is_listening(port)))
        assert server.poll() is None, server.said()
        wait_for(lambda: query("pforge_up == 1"))
        projects = [slipped(fleet.folder, number) for number in range(20)]
        for project in projects[5:17]:
            green(project)
        for project in projects[17:]:
            project.write({"tests/test_fares.py": "import not_installed\n"})
        for job in [fleet.call(project.root) for project in projects]:
            fleet.result(job, PATIENCE)
        listed = Counter(job["status"] for job in fleet.json("jobs", cwd=projects[0].root)["jobs"])
        ended = time.time()
        wait_for(lambda: query("timestamp(pforge_up)")[""] > ended)
        print(f"pforge jobs: {dict(listed)}\nPrometheus:  {(counted := query('pforge_jobs_ended_total > 0'))}")
        for expression in (
            "pforge_time_to_patch_seconds_count",
            "pforge_time_to_patch_seconds_sum",
            "min_over_time(up[1h])",
            "sum(count_over_time(up[1h]))",
            "max(max_over_time(pforge_jobs_open[1h]))",
            "max(max_over_time(pforge_queue_oldest_wait_seconds[1h]))",
            "max_over_time(pforge:fixer_processes:wanted[1h])",
        ):
            print(f"{expression}: {query(expression).get('')}")
        assert counted == listed
        fleet.kill(fleet.processes[0])
        print("with the fleet gone, the alert's condition holds:", bool(wait_for(lambda: query("ALERTS"))))


def flower(picture: str) -> None:
    """A diff with markup in it, in a real browser."""

    def browse(page: str, login: str, *options: str) -> str:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        local = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        plain = ["--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", "--virtual-time-budget=5000"]
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        profile = f"--user-data-dir={tempfile.mkdtemp(dir=fleet.home)}"
        url = f"http://{login}@127.0.0.1:{fleet.flower_port}/{page}"
        command = ["chromium", *quiet, *local, *plain, *as_root, profile, *options, "--dump-dom", url]
        return subprocess.run(command, capture_output=True, text=True, timeout=300).stdout

    with started_by_up() as fleet:
        project = slipped(fleet.folder, 0).edit(
            "tram/fares.py", "    return", f'    """{MARKUP} In pence."""\n    return'
        )
        job, login = fleet.fix(project.root)["job"], fleet.password(f"flower-{fleet.flower_port}")
        wait_for(lambda: "Trust" in fetch(f"http://127.0.0.1:{fleet.flower_port}/task/{job}", login))
        assert "Trust" not in browse(f"task/{job}", "pforge:wrong")
        page = browse(f"task/{job}", login, f"--screenshot={Path(picture).resolve()}", "--window-size=1280,840")
        assert html.escape(MARKUP, quote=False) in page
        table = browse("tasks?name=pforge.fix", login)
        assert "fixed: tram/fares.py" in table
        assert not any('<img src="x"' in dom or "<title>run" in dom for dom in (page, table))
        print("The page needs the login, and it shows the diff's markup as text, as does the table of tasks.")


def stop() -> None:
    """Tell a fixer to stop in the middle of a shard, which a slow test makes long."""
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
        project = slipped(fleet.folder, 0).edit("tests/test_fares.py", "    assert fare(3, 5, 4)", SLOW)
        fleet.worker(*(agent for agent in AGENTS if agent != "fixer"))
        first, job = fleet.worker("fixer", processes=1), fleet.call(project.root, time_limit=PATIENCE)
        wait_for(lambda: fleet.hub.redis.keys("pforge:lease:fixer:*"), PATIENCE)
        time.sleep(3)
        first.terminate()
        start = time.monotonic()
        wait_for(lambda: logged(first, "task_handed_back"))
        handed, code, gone = time.monotonic() - start, first.wait(), time.monotonic() - start
        fleet.worker("fixer", processes=1)
        result = fleet.result(job, PATIENCE)
        print(f"handed back after {handed:.1f} s; exited with {code} after {gone:.1f} s")
        print(f"{result['status']}, with H {fleet.state(job).entropy}; incidents: {fleet.incidents() or 'none'}")


def redis() -> None:
    """What the commands of one small job are for, those within scripts included."""
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
        fleet.worker()
        fleet.fix(green(slipped(fleet.folder, 0)).root)
        counts, project = Counter(), slipped(fleet.folder, 1)
        with fleet.hub.redis.monitor() as monitor:
            monitor.connection.encoder.encoding_errors = "replace"  # blobs are not text
            job, start = fleet.call(project.root), time.monotonic()
            for command in (seen["command"][:200] for seen in monitor.listen()):
                counts[next(name for name, pattern in PURPOSES.items() if re.search(pattern, command))] += 1
                if command.startswith(f"HDEL pforge:running {job}"):
                    break
        tasks = sum(fleet.state(job).activations.values())
        print(f"{counts.total()} commands for {tasks} tasks in {time.monotonic() - start:.0f} s: {dict(counts)}")


if __name__ == "__main__":
    {"prometheus": prometheus, "flower": flower, "stop": stop, "redis": redis}[sys.argv[1]](*sys.argv[2:])
