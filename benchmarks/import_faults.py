"""Candidates a second, for a fault that shows while the tests are imported and that no patch mends.

usage: python benchmarks/import_faults.py CORPUS [PFORGE]

PFORGE is the program to time, such as that of an earlier release.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FILES = {  # a module of each package, and the folder of its tests
    "sqlparse": ("sqlparse/formatter.py", "tests"),
    "tinydb": ("tinydb/database.py", "tests"),
    "schema": ("schema/__init__.py", "."),
}
SOURCE = '\n\nWIDTHS = [len(name) * 2 + 1 for name in ("tram", "bus", "ferry") if name[0] != "b"]\n'
HOPELESS = """
import hashlib
from {} import WIDTHS

assert hashlib.sha256(repr(WIDTHS).encode()).hexdigest().startswith("0123456789")
"""


def rate(corpus: str, program: str, package: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        project, (source, tests) = Path(folder, "project"), FILES[package]
        subprocess.run([Path(corpus, "corpus.py"), "make", package, project], check=True, capture_output=True)
        with (project / source).open("a") as file:
            file.write(SOURCE)
        module = source.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        (test := project / tests / "test_hopeless.py").write_text(HOPELESS.format(module))
        command = [program, "fix", "--time-limit=15", "--output-format=json", "--", test.relative_to(project)]
        result = json.loads(subprocess.run(command, cwd=project, capture_output=True).stdout)
        print(f"{package:<10}{result['candidates']:>6} candidates in {result['seconds']:.1f} s", flush=True)
        return result["candidates"] / result["seconds"]


if __name__ == "__main__":
    corpus, program = [*sys.argv[1:], "pforge"][:2]
    print(f"median: {statistics.median(rate(corpus, program, package) for package in FILES):.1f} a second")
