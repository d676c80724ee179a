"""Reads the recorded searches, and the model's labels for the survivors that are not exact."""

import gzip
import json
from pathlib import Path
from typing import Any

RECORDS = Path(__file__).with_name("records")


def cases() -> list[dict[str, Any]]:
    files = sorted(RECORDS.glob("*.jsonl.gz"))
    return [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]


def labels() -> dict[str, str]:
    """`right` or `wrong`, by "CASE ID". A survivor without a label counts as wrong."""
    return json.loads((RECORDS / "labels.json").read_text())
