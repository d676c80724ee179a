"""A fleet on three hosts, one of which is cut off in the middle of a job. It needs root, iproute2 and nftables.

usage: python benchmarks/partition.py

Each host is a network namespace with no route but its link to Redis's, where the senders run too. A worker sees
neither the projects nor the other worker's files. A read-only folder of wheels stands in for a package index.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from faults import closings, slipped
from fleets import Fleet, green
from support import COMMAND, MENDED, wait_for
from wheels import make_index

JOBS, CUT_SECONDS, LONGEST_STALL, PATIENCE = 4, 20, 30, 900
PASSWORD = "for-this-run-alone"
DROP_ALL = """table inet cut {
    chain incoming { type filter hook input priority 0; iifname "wire" drop; }
    chain outgoing { type filter hook postrouting priority 0; oifname "wire" drop; }
}"""


def run(command: str, given: str = "") -> None:
    subprocess.run(shlex.split(command), input=given, text=True, check=True)


def with_hosts() -> int:
    """Make the namespaces, and run this script again in that of Redis."""
    hub, *hosts = names = [f"pforge-{os.getpid()}-{host}" for host in ("redis", "a", "b")]
    try:
        for name in names:
            run(f"ip netns add {name}")
            run(f"ip -n {name} link set lo up")
        for number, host in enumerate(hosts):
            run(f"ip -n {hub} link add wire{number} type veth peer name wire netns {host}")
            for name, link, last in ((hub, f"wire{number}", 1), (host, "wire", 2)):
                run(f"ip -n {name} address add 192.0.2.{4 * number + last}/30 dev {link}")
                run(f"ip -n {name} link set {link} up")
        return subprocess.run(["ip", "netns", "exec", hub, sys.executable, __file__, *hosts]).returncode
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def start_worker(fleet: Fleet, number: int, host: str, wheels: str) -> subprocess.Popen:
    """`ip netns exec` gives it mounts of its own, so an empty disk can cover the folder of all the others."""
    folder, wheels = shlex.quote(str(fleet.folder)), shlex.quote(wheels)
    script = f'mount -t tmpfs own {folder} && mount --bind -o ro {wheels} {wheels} && cd {folder} && exec "$@"'
    url = f"redis://:{PASSWORD}@192.0.2.{4 * number + 1}:{fleet.port}/0"
    own = {"PFORGE_BROKER_URL": url, "UV_CACHE_DIR": f"{fleet.folder}/uv", "TMPDIR": str(fleet.folder)}
    return fleet.worker(prefix=["ip", "netns", "exec", host, "sh", "-c", script, "sh"], **own)


def cut_while_working(fleet: Fleet, worker: subprocess.Popen, host: str, senders: list[subprocess.Popen]) -> float:
    """Returns the longest that a running job's journal did not grow."""
    grown, stall, cut_at, is_cut, start = {}, 0.0, 0.0, False, time.monotonic()
    while is_cut or any(sender.poll() is None for sender in senders):
        now = time.monotonic()
        assert now - start < PATIENCE
        for ticket in fleet.hub.job_queue.running():
            length = fleet.hub.redis.llen(f"pforge:journal:{ticket.job}")
            if grown.get(ticket.job, (None,))[0] != length:
                grown[ticket.job] = length, now
            stall = max(stall, now - grown[ticket.job][1])
        if not cut_at and (report := fleet.report_of(worker)) and "fixer" in report.working:
            run(f"ip netns exec {host} nft -f -", DROP_ALL)
            cut_at, is_cut = now, True
        elif is_cut and now - cut_at > CUT_SECONDS:
            run(f"ip netns exec {host} nft delete table inet cut")
            is_cut = False
        time.sleep(0.1)
    assert cut_at, "the worker never ran a shard"
    return stall


def partition(*hosts: str) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as public:
        index = make_index(Path(public))
        fleet = Fleet(Path(folder), PASSWORD, **index, PFORGE_PYTHON=f"{folder}/env", PFORGE_WITHOUT="memory")
        try:
            fleet.start_redis("--requirepass", PASSWORD, "--bind", "127.0.0.1", "192.0.2.1", "192.0.2.5")
            for arguments in (["venv", "--no-project", "env"], ["pip", "install", "--python=env", "pytest"]):
                subprocess.run([find_uv_bin(), "-q", *arguments], cwd=folder, env=fleet.variables, check=True)
            steady, victim = (start_worker(fleet, *host, index["UV_FIND_LINKS"]) for host in enumerate(hosts))
            projects = [slipped(fleet.folder, number) for number in range(JOBS)]
            command = [*COMMAND, "fix", "--fleet", "--apply", "--output-format=json", "--output-file=../{}.json"]
            senders = [
                fleet.spawn([word.format(project.root.name) for word in command], project.root) for project in projects
            ]
            stall = cut_while_working(fleet, victim, hosts[1], senders)
            results = [json.loads(project.root.with_suffix(".json").read_text()) for project in projects]
            right = sum(project.read() == MENDED for project in projects)
            once = sum(closings(fleet, result["job"]) == 1 for result in results)
            rebuilt = all(site.rebuilt for result in results for site in fleet.state(result["job"]).sites)
            print(f"right: {right} of {JOBS}; closed once: {once}; longest stall: {stall:.1f} s")
            print(f"counted: {fleet.hub.tally.totals().statuses}; in rebuilt environments: {rebuilt}")

            wait_for(lambda: fleet.report_of(victim))
            steady.terminate()
            steady.wait()
            alone = fleet.json("fix", "--fleet", cwd=green(slipped(fleet.folder, JOBS)).root)["status"]
            print(f"a further job, on the returned worker alone: {alone}")
            for worker in (steady, victim):
                lines = [line for line in worker.said().splitlines() if " INFO " not in line and line[:1].isdigit()]
                print(f"{worker.name} warned:", *(line[:200] for line in lines), sep="\n  ")
            assert (right, once, alone, stall < LONGEST_STALL) == (JOBS, JOBS, "green", True)
        finally:
            fleet.__exit__()


if __name__ == "__main__":
    sys.exit(partition(*sys.argv[1:]) if sys.argv[1:] else with_hosts())
