"""Bars and columns made of block characters."""

from collections.abc import Sequence

EIGHTHS = " ▁▂▃▄▅▆▇█"


def bar(share: float, width: int) -> str:
    filled = round(min(max(share, 0), 1) * width)
    return "━" * filled + "╌" * (width - filled)


def columns(values: Sequence[float], low: float, high: float, width: int, height: int) -> list[str]:
    """The latest values that fit, stretched over the width; the top row comes first. Even `low` leaves a trace."""
    values = values[-width:]
    levels = [1 + round((value - low) / (high - low or 1) * (8 * height - 1)) for value in values]
    stretched = [levels[column * len(levels) // width] for column in range(width)]
    return ["".join(EIGHTHS[min(max(level - 8 * row, 0), 8)] for level in stretched) for row in reversed(range(height))]
