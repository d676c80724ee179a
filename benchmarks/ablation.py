"""Mends some of the cases that a corpus run has mended again, with one part switched off at a time.

usage: python benchmarks/ablation.py CORPUS RUN [--every N] [--kinds KIND...] [--parts PART...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

PARTS = ("angelic", "grouping", "predictor", "ranking")


def attempt(script: Path, case: str, part: str) -> tuple[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        subprocess.run([script, "make", case, project], capture_output=True, check=True)
        command, started = [sys.executable, "-P", "-m", "pforge", "fix", project, "--diff"], time.monotonic()
        variables = {**os.environ, "PFORGE_WITHOUT": part}
        diff = subprocess.run([*command, "--time-limit", "30"], env=variables, capture_output=True).stdout
        seconds = time.monotonic() - started
        subprocess.run(["git", "apply"], input=diff, cwd=project, capture_output=True)
        scored = subprocess.run([script, "score", case, project], capture_output=True, text=True)
        return scored.stdout.split()[0], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("run", type=Path, help="the --output of corpus.py run")
    parser.add_argument("--every", type=int, default=1, help="take every so many-th case")
    parser.add_argument("--kinds", nargs="+", help="take only cases of these kinds")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    records = [json.loads(line) for line in arguments.run.read_text().splitlines()]
    records = [record for record in records if not arguments.kinds or record["kind"] in arguments.kinds]
    mended = [record for record in records if record["verdict"] in ("exact", "plausible")][:: arguments.every]
    rows = {"nothing": [(record["verdict"], record["seconds"]) for record in mended]}
    for number, record in enumerate(mended):
        for part in arguments.parts:
            rows.setdefault(part, []).append(attempt(arguments.corpus / "corpus.py", record["case"], part))
        print(f"{record['case']:<22}", *("{:>10} {:4.1f}".format(*row[number]) for row in rows.values()), flush=True)
    for part, row in rows.items():
        tally, times = Counter(verdict for verdict, _ in row), [seconds for _, seconds in row]
        print(f"without {part:<10} green {tally['exact'] + tally['plausible']}, exact {tally['exact']}", end=", ")
        print(f"median {statistics.median(times):.1f} s, sum {sum(times):.0f} s")


if __name__ == "__main__":
    main()
