"""Fits a conditional logit: of several options, each is the right one with odds that follow from its features."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy
from scipy import optimize, sparse

Weights = dict[str, float]


class Option(NamedTuple):
    features: Mapping[str, float]
    is_right: bool
    count: int = 1  # of options that are all alike


class Belief(NamedTuple):
    """A Gaussian prior for one weight, and the range that the weight must stay in."""

    mean: float = 0.0
    spread: float = 1.0
    least: float | None = None
    most: float | None = None


def fit(choices: Sequence[Sequence[Option]], beliefs: Mapping[str, Belief], may_be_none: bool) -> Weights:
    """Only the features with a belief get a weight. With `may_be_none`, "none of these" has the odds 1."""
    names, options = {name: column for column, name in enumerate(beliefs)}, [one for all_ in choices for one in all_]
    cells = [
        (row, names[name], value)
        for row, one in enumerate(options)
        for name, value in one.features.items()
        if name in names
    ]
    rows, columns, values = zip(*cells, strict=True)
    matrix = sparse.csr_array((values, (rows, columns)), shape=(len(options), len(names)))
    group = numpy.repeat(numpy.arange(len(choices)), [len(choice) for choice in choices])
    right, counts = numpy.array([one.is_right for one in options]), numpy.array([one.count for one in options])
    none_right = numpy.bincount(group, right) == 0
    mean, spread = numpy.array([belief[:2] for belief in beliefs.values()]).T

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        odds = counts * numpy.exp(numpy.clip(matrix @ weights, -200, 200))
        of_all, of_right = may_be_none + numpy.bincount(group, odds), none_right + numpy.bincount(group, odds * right)
        pull = (weights - mean) / spread
        slope = matrix.T @ (odds / of_all[group] - odds * right / of_right[group]) + pull / spread
        return numpy.log(of_all / of_right).sum() + pull @ pull / 2, slope

    bounds = [belief[2:] for belief in beliefs.values()]
    return dict(zip(names, optimize.minimize(loss, mean, jac=True, bounds=bounds).x.tolist(), strict=True))
