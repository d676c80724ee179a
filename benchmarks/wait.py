"""Times `pforge fix` on large projects, in plain runs of their suites: green, from cold, and after pytest has failed.

usage: python benchmarks/wait.py FOLDER [--bugs N] [--python PATH] [--xdist] PACKAGE...

The projects and their slips are those of `large.py`. Use another FOLDER for each Python.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import large

Ratios = dict[str, list[float]]


def timed_fix(root: Path, arguments: list[str], limit: float) -> tuple[str, float, float | None]:
    """The status, the seconds that the command took, and those until it first showed a patch."""
    shutil.rmtree(root / ".pforge", ignore_errors=True)
    with tempfile.NamedTemporaryFile("r") as events:
        fix = [sys.executable, "-P", "-m", "pforge", "fix", f"--time-limit={limit}", "--output-format=json"]
        command, began, shown = ["env", f"PFORGE_FD3={events.name}", *fix, "--", *arguments], time.monotonic(), None
        with tempfile.TemporaryFile() as report, subprocess.Popen(command, cwd=root, stdout=report) as process:
            while process.poll() is None:
                if shown is None and "patch_found" in events.read():
                    shown = time.monotonic() - began
                time.sleep(0.05)
            report.seek(0)
            return json.load(report).get("status", "error"), time.monotonic() - began, shown


def measure(root: Path, package: str, bugs: int, extra: list[str], ratios: Ratios) -> None:
    arguments = [*large.without_failures(root), *extra]
    began = time.monotonic()
    large.run_suite(root, arguments, 3600)
    plain = time.monotonic() - began
    limit = 5 * plain + 60
    ratios["green"].append(timed_fix(root, arguments, limit)[1] / plain)
    print(f"{package}: pytest takes {plain:.1f} s, and pForge {ratios['green'][-1]:.2f} times that", flush=True)
    for name, _, _ in large.planted(root, package, arguments, bugs, plain):
        for start in ("cold", "after pytest"):
            if start == "after pytest":
                large.run_suite(root, arguments, limit, with_cache=True)
            status, seconds, shown = timed_fix(root, arguments, limit)
            shutil.rmtree(root / ".pytest_cache", ignore_errors=True)
            if status in ("fixed", "plausible") and shown:
                ratios[start].append(seconds / plain)
                ratios[f"first shown, {start}"].append(shown / plain)
            print(f"  {name:<56}{start:<14}{status:<11}{seconds / plain:5.2f}, shown at {(shown or 0) / plain:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="+")
    parser.add_argument("--bugs", type=int, default=3)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--xdist", action="store_true", help="run pytest and pForge with `-n 2`")
    options = parser.parse_intermixed_args()
    options.folder.mkdir(exist_ok=True)
    ratios: Ratios = defaultdict(list)
    for package in options.packages:
        root = large.build(options.folder.resolve(), package, options.python)
        if options.xdist:
            subprocess.run(["uv", "pip", "install", "-q", "-p", root / ".venv", "pytest-xdist"], check=True)
        measure(root, package, options.bugs, ["-n", "2"] if options.xdist else [], ratios)
    for name, some in ratios.items():
        print(f"{name:<28}median {statistics.median(some):.2f} of {len(some)}")


if __name__ == "__main__":
    main()
