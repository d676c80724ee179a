"""The efficiency E, which says whether a partial patch is progress, and the entropy H, which measures wasted work."""

import math

from pforge.records.planning import Deltas

EDIT_PRICE = 0.02
TOLERATED_WASTE = 4.0


def entropy(deltas: Deltas) -> float:
    """H_process, from 0 towards 1: pForge's own wasted work, such as survivors that a fresh process refutes."""
    return 1 - math.exp(-deltas.waste / TOLERATED_WASTE)


def efficiency(gaps: float, edits: int) -> float:
    """Gaps count by their logarithm: closing one of two is worth an edit, and closing one of two hundred is not."""
    return -math.log1p(gaps) - EDIT_PRICE * edits
