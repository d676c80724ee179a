"""How many mutants mutmut judges in a second, on one core, in one file of a green release.

usage: python benchmarks/mutmut_rate.py CORPUS PACKAGE FILE
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SECONDS, BYTES = 240, 2 << 30


def main(corpus: str, package: str, file: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        subprocess.run([Path(corpus, "corpus.py"), "make", package, project], capture_output=True, check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", project / ".venv", "mutmut"], check=True)
        (project / "setup.cfg").write_text(
            f"[mutmut]\npaths_to_mutate={file}\nalso_copy=\n    pytest.ini\n    {file.split('/')[0]}\n"
        )
        limits = ["timeout", str(SECONDS), "prlimit", f"--data={BYTES}"]
        command = [*limits, ".venv/bin/mutmut", "run", "--max-children", "1"]
        said = subprocess.run(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    counts, rate = re.findall(r"(\d+)/\d+ ", said), re.search(r"[\d.]+ mutations/second", said)
    print(f"{package}: {counts[-1]} mutants, {rate[0]}" if counts and rate else said[-2000:])


if __name__ == "__main__":
    main(*sys.argv[1:])
