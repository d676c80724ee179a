"""The peak memory of all the processes of `pforge fix`, beside that of one plain pytest run.

usage: python benchmarks/memory.py CORPUS

Memory is the sum of proportional set sizes (PSS), which counts once a page that forks share. Needs Linux.
"""

import contextlib
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
from cases import package_of, seeded_cases

INTERVAL = 0.03


def peak_megabytes(command: list[str], folder: Path) -> float:
    peak = 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            total = 0
            with contextlib.suppress(psutil.Error):
                for member in [process, *process.children(recursive=True)]:
                    with contextlib.suppress(psutil.Error):
                        total += member.memory_full_info().pss
            peak = max(peak, total)
            time.sleep(INTERVAL)
    return peak / 1e6


def main(corpus: Path) -> None:
    excesses: dict[str, float] = {}
    for name, folder in seeded_cases(corpus, excesses):
        command = [sys.executable, "-m", "pforge", "fix", "--apply", "--time-limit", "30"]
        ours = peak_megabytes(command, folder)
        green = folder.with_name("green")
        subprocess.run([corpus / "corpus.py", "make", package_of(name), green], capture_output=True, check=True)
        plain = peak_megabytes([str(green / ".venv/bin/python"), "-m", "pytest", "-q"], green)
        excesses[package_of(name)] = ours - plain
        print(
            f"{name:<20} pForge {ours:5.0f} MB   pytest {plain:4.0f} MB   above it {ours - plain:5.0f} MB", flush=True
        )
    print(
        f"above a plain run: median {statistics.median(excesses.values()):.0f} MB, most {max(excesses.values()):.0f} MB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
