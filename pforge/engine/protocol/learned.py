"""The figures that are fitted on real fixes, for both the engine and the host. `benchmarks/learning/` writes them."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")


@functools.cache
def table(name: str) -> dict[str, float]:
    found: dict[str, float] = json.loads(FILE.read_bytes())[name]
    return found


def weighted_sum(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    """A feature that the fit has never met counts for nothing."""
    return sum(weights.get(name, 0.0) * value for name, value in features.items())
