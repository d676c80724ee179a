"""Builds the corpus's seeded cases for the benchmarks."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path


def seeded_cases(corpus: Path, per_package: int) -> Iterator[tuple[str, Path]]:
    """The first cases of each package, each in a folder that is gone when the next is asked for."""
    script = corpus / "corpus.py"
    listing = subprocess.run([script, "list", "--family", "seeded"], capture_output=True, text=True, check=True)
    names = [line.split()[0] for line in listing.stdout.splitlines() if line.startswith("seeded-")]
    for name in (name for name in names if int(name.rpartition("-")[2]) <= per_package):
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder, "project")
            subprocess.run([script, "make", name, project], capture_output=True, check=True)
            yield name, project
