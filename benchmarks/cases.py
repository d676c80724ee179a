"""Builds the corpus's seeded cases for the benchmarks."""

import subprocess
import tempfile
from collections.abc import Container, Iterator
from pathlib import Path


def seeded_cases(corpus: Path, done: Container[str]) -> Iterator[tuple[str, Path]]:
    """The cases of the packages that are not done, each in a folder that is gone when the next is asked for."""
    script = corpus / "corpus.py"
    listing = subprocess.run([script, "list", "--family", "seeded"], capture_output=True, text=True, check=True)
    names = [line.split()[0] for line in listing.stdout.splitlines() if line.startswith("seeded-")]
    for name in (name for name in names if package_of(name) not in done):
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder, "project")
            subprocess.run([script, "make", name, project], capture_output=True, check=True)
            yield name, project


def package_of(case: str) -> str:
    return case.split("-")[1]
