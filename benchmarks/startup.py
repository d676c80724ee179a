"""How long `pforge --help` takes, beside `pytest --help` with no plugins.

usage: python benchmarks/startup.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 15


def seconds(program: str) -> float:
    variables = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    command = [Path(sys.executable).with_name(program), "--help"]
    started = time.perf_counter()
    subprocess.run(command, cwd=tempfile.gettempdir(), env=variables, capture_output=True, check=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    pairs = [(seconds("pforge"), seconds("pytest")) for _ in range(RUNS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"pforge --help {ours:.3f} s   pytest --help {theirs:.3f} s")
