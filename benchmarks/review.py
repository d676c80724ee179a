"""Reviews the maintainers' own fix of every history case, and times that beside a plain run of the suite.

usage: python benchmarks/review.py CORPUS
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(command: list[str | Path], folder: Path) -> tuple[float, bytes]:
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=600)
    return time.monotonic() - started, done.stdout


def main(corpus: Path) -> None:
    cases = [case for case in json.loads((corpus / "cases.json").read_text())["cases"] if case["family"] == "history"]
    accepted, ratios = 0, []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            project, clean = Path(folder, "project"), Path(folder, "clean")
            for name, place in ((case["id"], project), (case["release"], clean)):
                subprocess.run([corpus / "corpus.py", "make", name, place], capture_output=True, check=True)
            for edit in case["edits"]:
                shutil.copy(clean / edit["path"], project / edit["path"])
            plain = timed([clean / ".venv/bin/python", "-m", "pytest", "-q"], clean)[0]
            seconds, output = timed(
                [sys.executable, "-P", "-m", "pforge", "review", "--output-format", "json"], project
            )
        result = json.loads(output)
        accepted += result["decision"] == "accept"
        ratios.append(seconds / plain)
        found = (f"\n    {one['rule']} {one['path']}:{one['line']} {one['evidence']}" for one in result["findings"])
        print(f"{case['id']:<22}{result['decision']:<10}{seconds:5.1f} s{ratios[-1]:5.1f}x", *found, flush=True)
    print(f"accepted {accepted} of {len(cases)}; median {statistics.median(ratios):.1f}x, most {max(ratios):.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
