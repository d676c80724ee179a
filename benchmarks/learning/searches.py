"""Reads the recorded searches, and the model's labels for the survivors that are not exact."""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

RECORDS = Path(__file__).with_name("records")
FOLDS = 6
Case = dict[str, Any]


def cases() -> list[Case]:
    files = sorted(RECORDS.glob("*.jsonl.gz"))
    return [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]


def labels() -> dict[str, str]:
    """`right` or `wrong`, by "CASE ID". A survivor without a label counts as wrong."""
    return json.loads((RECORDS / "labels.json").read_text())


def folds(all_cases: Sequence[Case]) -> Iterator[tuple[list[Case], list[Case]]]:
    """The cases to fit on, and those to test on. No package is in both."""
    packages = sorted({case["package"] for case in all_cases})
    for left_out in (packages[start::FOLDS] for start in range(FOLDS)):
        yield [c for c in all_cases if c["package"] not in left_out], [c for c in all_cases if c["package"] in left_out]
