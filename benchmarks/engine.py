"""Judges the same candidates against the same tests in three ways, on one broken release of each package.

usage: python benchmarks/engine.py CORPUS [--sample N]
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from cases import package_of, seeded_cases

from pforge.api.project import Project
from pforge.api.repair import repair
from pforge.orchestrator.journal import Journal
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.reflector.bus import EventBus
from pforge.sandbox import launch
from pforge.sandbox.scratch import Scratch
from pforge.snapshots.tree import Tree
from pforge.storage.store import load

SITES = 12
WAYS = Path(__file__).resolve().with_name("ways.py")


def measure(folder: Path, sample: int) -> dict[str, Any] | None:
    with Project(folder, {"test_timeout": 2}) as project, contextlib.ExitStack() as stack:
        store = project.store
        state = Journal(store).state(repair(project, EventBus(), goal="locate").job)
        request, observation = load(store, Request, state.opened.request), state.round.observation
        observed = load(store, Observation, observation)
        if any(test.hangs for test in observed.having("failed")):
            return None  # every way would only be waiting for its timeouts
        actions = [
            suspect.action(suspect.probes[0], depth, cold=False, skip=0, take=999)
            for suspect in observed.suspects[:SITES]
            for depth in (0, 1)
        ]
        linked = tuple(Tree.load(store, request.tree).linked)
        confinement = launch.Confinement("", *state.sites, request.name, linked, (), project.settings)
        scratch = Scratch()
        stack.callback(scratch.remove)
        start = launch.prepare(confinement, scratch.path, store.folder([]), request.tree)
        task = {"observation": observation, "actions": actions, "seconds": 600, "sample": sample}
        command = [*start.command[:-2], "-c", WAYS.read_text(), str(launch.ENGINE), json.dumps(task)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=start.folder, env=start.variables, **pipes) as process:
            return json.loads(process.stdout.readline())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sample", type=int, default=100, help="candidates for the fork; a tenth go to fresh pytest")
    arguments = parser.parse_args()
    print(
        f"{'case':<20}{'candidates':>11}{'runs':>7}{'survivors':>10}{'fresh/s':>9}{'fork/s':>8}{'pForge/s':>10}", end=""
    )
    print(f"{'x fresh':>9}{'x fork':>8}{'compared':>10}{'differ':>8}")
    rows: dict[str, dict[str, Any]] = {}
    for name, folder in seeded_cases(arguments.corpus, rows):
        if not (row := measure(folder, arguments.sample)):
            continue
        rows[package_of(name)] = row
        print(
            f"{name:<20}{row['candidates']:>11}{row['runs']:>7}{row['survivors']:>10}{row['fresh']:>9.1f}{row['fork']:>8.1f}",
            end="",
        )
        print(f"{row['pforge']:>10.0f}{row['pforge'] / row['fresh']:>9.0f}{row['pforge'] / row['fork']:>8.0f}", end="")
        print(f"{row['compared']:>10}{len(row['differing']):>8}", *row["differing"], sep="\n    ", flush=True)
    fresh, fork = (statistics.median(row["pforge"] / row[way] for row in rows.values()) for way in ("fresh", "fork"))
    differing = sum(len(row["differing"]) for row in rows.values())
    print(f"median: {fresh:.0f}x a fresh pytest, {fork:.0f}x a fork for each; {differing} verdicts differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
