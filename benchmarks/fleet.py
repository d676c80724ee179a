"""What a fleet costs and what it gains, with real worker processes on a Redis of its own.

usage: python benchmarks/fleet.py overhead CORPUS | scaling CORPUS | faults [SEED] | load
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from cases import package_of, seeded_cases

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from faults import SLIPS, Chaos, closings, poisoned, slipped
from fleets import CELERY, Fleet
from pforge.messaging.subscriptions import AGENTS
from support import COMMAND

SHARDS, OFFERED = 120, ("fixed", "plausible")
HOPELESS = """
import hashlib, tabulate

def test_no_patch_fits():
    table = tabulate.tabulate([["tram", 1.5], ["bus", 22]], ["line", "fare"], "grid")
    assert hashlib.sha256(table.encode()).hexdigest().startswith("0123456789")
"""
REPEATS, FAULT_JOBS, FAULT_PAUSE, LOAD_JOBS = 3, 50, 4, 200


@contextlib.contextmanager
def new_fleet() -> Iterator[Fleet]:
    variables = {"PFORGE_ALLOWED_ROOTS": tempfile.gettempdir()}
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder), **variables) as fleet:
        yield fleet


def timed(fleet: Fleet, folder: Path, *options: str) -> tuple[float, dict]:
    variables = {name: value for name, value in fleet.variables.items() if not name.startswith("PYTEST_")}
    variables["PFORGE_WITHOUT"] = "memory"  # every run is to search
    start = time.monotonic()
    done = subprocess.run(
        [*COMMAND, "fix", "--output-format=json", *options], cwd=folder, env=variables, capture_output=True
    )
    return time.monotonic() - start, json.loads(done.stdout)


def overhead(corpus: str) -> None:
    """The whole command, embedded and with --fleet, by turns."""
    ratios: dict[str, float] = {}
    with new_fleet() as fleet:
        fleet.worker(processes=os.cpu_count(), PYTEST_DISABLE_PLUGIN_AUTOLOAD="")
        for name, folder in seeded_cases(Path(corpus), ratios):
            if timed(fleet, folder, "--time-limit=30", "--fleet")[1]["status"] not in OFFERED:
                continue
            runs = [
                [timed(fleet, folder, "--time-limit=30", *way) for way in ([], ["--fleet"])] for _ in range(REPEATS)
            ]
            here, there = (statistics.median(seconds for seconds, _ in way) for way in zip(*runs, strict=True))
            same = len({result["diff"] for pair in runs for _, result in pair}) == 1
            ratios[package_of(name)] = there / here
            print(
                f"{name:<20} embedded {here:5.1f} s   fleet {there:5.1f} s   {there / here:.2f}x   same patch: {same}",
                flush=True,
            )
    print(f"median {statistics.median(ratios.values()):.2f}x, most {max(ratios.values()):.2f}x")


def scaling(corpus: str) -> None:
    """Each fixer is held to a core of its own. The other agents, Redis and the client share those two cores."""
    times: dict[int, list[tuple[float, float]]] = {1: [], 2: []}
    with new_fleet() as fleet:
        subprocess.run(
            [Path(corpus, "corpus.py"), "make", "tabulate", folder := fleet.folder / "case"],
            check=True,
            capture_output=True,
        )
        (folder / "test/test_hopeless.py").write_text(HOPELESS)
        with (folder / "pyproject.toml").open("a") as file:
            file.write(f"\n[tool.pforge]\nbudgets = {{ fixer = {SHARDS} }}\n")
        plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
        fleet.worker(*(agent for agent in AGENTS if agent != "fixer"), **plugins)
        for count in [1, 2] * REPEATS:
            fixers = [
                fleet.worker("fixer", processes=1, prefix=["taskset", "-c", str(core)], **plugins)
                for core in range(count)
            ]
            seconds, result = timed(fleet, folder, "--time-limit=900", "--fleet")
            state = fleet.state(result["job"])
            search = sum(one.searched_until - one.observed_at for one in state.rounds)
            times[count].append((seconds, search))
            found = f"{result['candidates']:,} candidates, stopped: {result['stopped']}"
            print(f"{count} fixers: {seconds:5.1f} s, search {search:5.1f} s, {found}", flush=True)
            for fixer in fixers:
                fixer.terminate()
                fixer.wait()
    for index, what in enumerate(("the whole command", "the search")):
        one, two = (statistics.median(run[index] for run in times[count]) for count in (1, 2))
        print(f"{what}: {one:.1f} s and {two:.1f} s, {one / two:.2f}x")


def faults(seed: str = "1") -> None:
    with new_fleet() as fleet:
        projects = [slipped(fleet.folder, number) for number in range(FAULT_JOBS)]
        expected = [timed(fleet, project.root)[1]["diff"] for project in projects[: len(SLIPS)]]
        chaos, start = Chaos(fleet, int(seed)), time.monotonic()
        fleet.spawn([*CELERY, "beat"])
        poison = fleet.call(poisoned(fleet.folder).root)
        jobs = {fleet.call(project.root): project for project in projects}
        outcome = chaos.run({**jobs, poison: None}, FAULT_PAUSE)
        seconds, right, once = time.monotonic() - start, 0, 0
        for number, (job, project) in enumerate(jobs.items()):
            result = outcome.results[job]
            right += result["status"] in OFFERED and result["diff"] == expected[number % len(SLIPS)]
            written = [(fleet.pforge("approve", job, cwd=project.root).returncode, project.read()) for _ in range(2)]
            once += closings(fleet, job) == 1 and written[0] == written[1] and written[0][0] == 0
        print(f"{seconds:.0f} s; faults: {dict(outcome.faults)}; workers alive: {len(chaos.survivors())} of 2")
        print(f"right: {right} of {len(jobs)}; closed and applied once: {once}; longest stall: {outcome.stall:.1f} s")
        print(f"the poison job: {outcome.results[poison]['status']}: {outcome.results[poison]['message']}")


def load() -> None:
    with new_fleet() as fleet:
        worker, redis = psutil.Process(fleet.worker(processes=os.cpu_count()).pid), fleet.hub.redis
        fleet.spawn([*CELERY, "beat"])
        fleet.fix(slipped(fleet.folder, LOAD_JOBS).root)
        idle = _counters(redis)
        time.sleep(30)
        before, start = _counters(redis), time.monotonic()
        print("idle, each second:", {name: round((before[name] - idle[name]) / 30, 4) for name in before})
        projects = [slipped(fleet.folder, number) for number in range(LOAD_JOBS)]
        for number, project in enumerate(projects):  # no two jobs share a tree
            project.write({"README.md": str(number)})
        jobs, shown = [fleet.call(project.root) for project in projects], 0
        while (
            done := LOAD_JOBS - sum(map(redis.hlen, ("pforge:called", "pforge:waiting", "pforge:running")))
        ) < LOAD_JOBS:
            if done >= shown + LOAD_JOBS // 10:
                shown += LOAD_JOBS // 10
                own, whole = _megabytes([worker, *worker.children()]), _megabytes([worker, *worker.children(True)])
                print(f"{done:>4} done: the worker {own:.0f} MB, with its engines {whole:.0f} MB", flush=True)
            time.sleep(1)
        seconds, after = time.monotonic() - start, _counters(redis)
        patched = sum(fleet.result(job)["status"] in OFFERED for job in jobs)
        print(f"{patched} of {LOAD_JOBS} patched in {seconds:.0f} s")
        print("each job:", {name: round((after[name] - before[name]) / LOAD_JOBS, 4) for name in after})


def _counters(redis) -> dict[str, float]:
    info = redis.info()
    return {
        "commands": info["total_commands_processed"],
        "bytes in": info["total_net_input_bytes"],
        "bytes out": info["total_net_output_bytes"],
        "bytes kept": info["used_memory"],
        "CPU seconds": info["used_cpu_sys"] + info["used_cpu_user"],
    }


def _megabytes(processes: list[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


if __name__ == "__main__":
    {"overhead": overhead, "scaling": scaling, "faults": faults, "load": load}[sys.argv[1]](*sys.argv[2:])
