"""Generates the candidate changes for a site. Each file here registers strategies, with examples that tests run."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections import defaultdict

from ..protocol import learned
from . import tables
from .edit_context import REGISTRY, Change, EditContext, Strategy

# How many candidates each depth adds at one site. Every depth takes the likeliest that are left.
DEPTHS = (40, 160, 700, 3000)


@functools.cache
def strategies() -> list[Strategy]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return sorted(REGISTRY, key=lambda strategy: strategy.name)


def candidates(context: EditContext, depth: int) -> list[Change]:
    """The changes that belong to one depth at one site, likeliest first. No change belongs to two depths."""
    pool: dict[tuple[int, int, str], Change] = {}
    taken: dict[tuple[int, int, str], Change] = {}
    chosen: list[Change] = []
    entries = tables.entries(context)
    for level in range(depth + 1):
        for strategy in strategies():
            if strategy.depth == level and strategy.needs_syntax == (context.source.tree is not None):
                for change in tables.focused(weighed(strategy, context), entries):
                    key = change.start, change.end, change.text
                    if key not in taken and (key not in pool or pool[key].weight < change.weight):
                        pool[key] = change
        best = sorted(pool, key=lambda key: (-pool[key].weight, key))[: DEPTHS[level]]
        chosen = [taken.setdefault(key, pool.pop(key)) for key in best]
    return chosen


def has_deeper(depth: int, size: int) -> bool:
    """Whether a site that has `size` changes at one depth may have any at the next."""
    more_strategies = any(strategy.depth > depth for strategy in strategies())
    return depth + 1 < len(DEPTHS) and (size == DEPTHS[depth] or more_strategies)


def prior(strategy: Strategy) -> float:
    """How common the strategy's slip is: the fitted figure, or its own default if the table has none."""
    return learned.table("priors").get(strategy.name, strategy.prior)


def weighed(strategy: Strategy, context: EditContext) -> list[Change]:
    """A strategy's changes, with weights that compare across strategies: rivals for one span share its prior."""
    text, scale = context.source.text, prior(strategy)
    changes = [change for change in strategy.propose(context) if text[change.start : change.end] != change.text]
    changes = changes if context.clues.angelic else [change for change in changes if not change.lead]
    totals: dict[tuple[int, int], float] = defaultdict(float)
    for change in changes:
        totals[change.start, change.end] += change.weight

    def normalized(change: Change) -> Change:
        followers = tuple(map(normalized, sorted(change.followers, key=lambda follower: -follower.weight)[: DEPTHS[2]]))
        weight = scale * change.weight / max(totals[change.start, change.end], 1.0) * change.boost
        return Change(*change[:3], weight, *change[4:6], followers, 1.0, strategy.name, *change[9:])

    return list(map(normalized, changes))
