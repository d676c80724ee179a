"""The efficiency E of a puzzle's state, and its entropy H."""

import math
from collections.abc import Iterable

from pforge.records.pieces import Piece
from pforge.records.planning import Deltas

EDIT_PRICE, BACKTRACK_PRICE, SECOND_PRICE = 0.02, 0.05, 0.001
PIECE_PRICE = 0.03
TOLERATED_WASTE = 4.0


def entropy(deltas: Deltas) -> float:
    """H_process, from 0 towards 1: pForge's own wasted work, such as survivors that a fresh process refutes."""
    return 1 - math.exp(-deltas.waste / TOLERATED_WASTE)


def efficiency(gaps: float, edits: int, deltas: Deltas) -> float:
    """Gaps count by their logarithm: closing one of two is worth an edit, and closing one of two hundred is not."""
    spent = EDIT_PRICE * edits + BACKTRACK_PRICE * deltas.backtracks + SECOND_PRICE * deltas.cost
    return -math.log1p(gaps) - spent - entropy(deltas)


def disorder(pieces: Iterable[Piece]) -> float:
    """H_style and H_struct together."""
    return sum(piece.disorder for piece in pieces)


def burden(pieces: list[Piece]) -> float:
    """What misfits and false pieces take from E."""
    return PIECE_PRICE * len(pieces) + disorder(pieces)
