"""The 0/1 knapsack, by dynamic programming."""

import math
from collections.abc import Sequence

UNITS = 120


def pack(items: Sequence[tuple[float, float]], budget: float) -> list[int]:
    """The positions of the (value, cost) pairs that are worth most together. Costs round up to whole units."""
    best = [0.0] * (UNITS + 1)
    rows = []
    for value, cost in items:
        size = max(math.ceil(cost / budget * UNITS), 1)
        rows.append((size, best))
        best = best[:size] + [max(without, rest + value) for without, rest in zip(best[size:], best, strict=False)]
    chosen, room = [], UNITS
    for position, (size, earlier) in reversed(list(enumerate(rows))):
        if best[room] > earlier[room]:
            chosen.append(position)
            room -= size
        best = earlier
    return chosen[::-1]
