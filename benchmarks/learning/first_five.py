"""In how many cases of a corpus run a faulty statement is the first suspect, and among the first five.

usage: python benchmarks/learning/first_five.py CORPUS MANIFEST RUN
"""

import importlib
import json
import sys
from collections import defaultdict
from pathlib import Path

from truth import Truth


def main(corpus: Path, manifest_file: Path, run: Path) -> None:
    sys.dont_write_bytecode = True
    sys.path.append(str(corpus))
    manifest, projects = importlib.import_module("manifest").load(manifest_file), importlib.import_module("projects")
    hits = defaultdict[str, list[list[bool]]](list)
    for record in map(json.loads, run.read_text().splitlines()):
        case = manifest.case(record["case"])
        broken = projects.broken_tree(case, manifest.sha256)
        truth = Truth(
            {edit.path: broken[edit.path] for edit in case.edits}, projects.clean_tree(case.release, manifest.sha256)
        )
        places = (suspect.rpartition(":") for suspect in record["suspects"][:5])
        found = [truth.is_faulty(path, int(line)) for path, _, line in places]
        for family in (case.family, "all"):
            hits[family].append(found)
    for family, some in hits.items():
        print(f"{family:<12}{len(some):>4}: first {sum(any(one[:1]) for one in some)}, in five {sum(map(any, some))}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
