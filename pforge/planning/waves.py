"""Cuts the next wave out of the agenda, and the wave into shards. Neither depends on how many workers there are."""

import math
from collections import defaultdict
from collections.abc import Sequence

from pforge.planning.agenda import Option
from pforge.planning.knapsack import pack

FIRST_WAVE, USUAL_WAVE, LARGEST_WAVE = 0.7, 10.0, 56.0  # in estimated seconds
GROWTH, LATE_GROWTH, LATE = 1.8, 1.4, 6
SHARD, MOST_SHARDS = 0.9, 64
CONSIDERED = 400


def wave_budget(number: int) -> float:
    """Early waves are small, since most faults are mended by one of the first few hundred candidates.

    Late waves are large, since workers stand idle at the end of each.
    """
    number = min(number, 20)
    return min(FIRST_WAVE * GROWTH**number, USUAL_WAVE * LATE_GROWTH ** max(number - LATE, 0), LARGEST_WAVE)


def choose(options: Sequence[Option], budget: float) -> list[Option]:
    """The two options of highest priority, however costly, and the best filling of what is left of the budget."""
    first, rest = options[:2], options[2:CONSIDERED]
    room = max(budget - _cost(first), budget / 2)
    return [*first, *(rest[position] for position in pack([(option.chance, option.cost) for option in rest], room))]


def shard(wave: Sequence[Option]) -> list[list[Option]]:
    """An even number of shards of similar cost. A site's actions stay together, since they share their routing."""
    groups: dict[tuple[int, bool], list[Option]] = defaultdict(list)
    for option in wave:
        groups[option.action.suspect, option.action.cold].append(option)
    count = min(2 * math.ceil(_cost(wave) / SHARD / 2), MOST_SHARDS)
    shards: list[list[Option]] = [[] for _ in range(count)]
    for group in sorted(groups.values(), key=lambda group: -_cost(group)):
        min(shards, key=_cost).extend(group)
    return [sorted(options, key=lambda option: -option.priority) for options in shards if options]


def _cost(options: Sequence[Option]) -> float:
    return sum(option.cost for option in options)
