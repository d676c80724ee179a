"""Turns each file's formatting habits into a vector, and measures its distance from the project's other files."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pforge.engine.protocol import replies

# Each habit, with the words for it and how much its rate is magnified: some are striking long before they are the rule.
HABITS = {
    "single": ("of its strings are in single quotes", 1),
    "tabs": ("of its indented statements are indented with tabs", 1),
    "narrow": ("of its indented statements are indented by fewer than four spaces", 1),
    "wide": ("of its indented statements are indented by more than four spaces", 1),
    "crlf": ("of its lines end in CRLF", 1),
    "cramped-operator": ("of its operators lack a space around them", 1),
    "cramped-comma": ("of its commas have no space after them", 1),
    "cramped-comment": ("of its comments have no space after the #", 1),
    "spaced-keyword": ("of its keyword arguments have spaces around the =", 1),
    "padded": ("of its brackets are padded with spaces", 2),
    "packed": ("of its definitions have too few blank lines above them", 1),
    "airy": ("of its definitions have three or more blank lines above them", 1),
    "trailing": ("of its lines end in spaces", 3),
    "crowded": ("of its statements share a line with another", 3),
    "long": ("of its lines are much longer than the project's", 3),
    "camel": ("of its functions are named in camelCase", 1),
}
FEWEST_FILES, CORE = 3, 0.8  # the share of the files, nearest the median, that defines the project's style
FLOOR, NOISE = 0.006, 0.16  # variances: that of any habit, and that of one sample
FAR, STRIKING = 16.0, 0.3  # a squared distance; a difference in one habit
USUAL_WIDTH, MUCH_LONGER = 88, 1.25

Vector = list[float]


class Deviation(NamedTuple):
    distance: float  # Mahalanobis, squared
    habits: dict[str, str]  # the habits that differ noticeably, each with its description

    @property
    def is_misfit(self) -> bool:
        return self.distance > FAR and bool(self.habits)


class Style:
    def __init__(self, files: Mapping[str, replies.Style]) -> None:
        self._files = files
        widths = sorted(file["widths"][-1] for file in files.values() if len(file["widths"]) > 20)
        self.width: int = max(widths[len(widths) * 2 // 3], 79) if widths else USUAL_WIDTH
        rates = [self._rates(file) for file in files.values()]
        known = ([rate[habit][0] for rate in rates if habit in rate] for habit in HABITS)
        self.usual = {habit: statistics.median(values or [0]) for habit, values in zip(HABITS, known, strict=True)}
        vectors = {path: self._vector(file) for path, file in files.items()}
        centre = self._vector({"habits": {}, "widths": []})
        nearest = sorted(vectors, key=lambda path: sum(abs(a - b) for a, b in zip(vectors[path], centre, strict=True)))
        self._core = {path: vectors[path] for path in nearest[: max(round(CORE * len(files)), FEWEST_FILES)]}
        self._sums = [sum(column) for column in zip(*self._core.values(), strict=True)]
        size = range(len(HABITS))
        self._products = [[sum(vector[i] * vector[j] for vector in self._core.values()) for j in size] for i in size]

    def deviation(self, path: str, measured: replies.Style | None = None) -> Deviation:
        """A file's distance from the other files. `measured` has the counts of another version of the file."""
        measured = measured or self._files[path]
        core_vector, size = self._core.get(path), range(len(HABITS))
        others, left_out = len(self._core) - bool(core_vector), core_vector or [0.0] * len(HABITS)
        if len(self._files) < FEWEST_FILES:
            return Deviation(0.0, {})
        mean = [(self._sums[i] - left_out[i]) / others for i in size]
        covariance = [
            [(self._products[i][j] - left_out[i] * left_out[j]) / others - mean[i] * mean[j] for j in size]
            for i in size
        ]
        rates, vector, striking = self._rates(measured), self._vector(measured), {}
        difference = [vector[i] - mean[i] if habit in rates else 0.0 for i, habit in enumerate(HABITS)]
        for i, (habit, (words, scale)) in enumerate(HABITS.items()):
            rate, samples = rates.get(habit, (0.0, 1))
            covariance[i][i] += FLOOR + NOISE / samples
            if abs(difference[i]) > STRIKING and difference[i] ** 2 > FAR / 2 * covariance[i][i]:
                striking[habit] = f"{rate:.0%} {words}, against {mean[i] / scale:.0%} in the rest of the project"
        distance = sum(a * b for a, b in zip(difference, _solve(covariance, difference), strict=True))
        return Deviation(distance, striking)

    def formatter_options(self) -> list[str]:
        """The options with which Ruff formats as the project does."""
        usual = self.usual
        quotes = "single" if usual["single"] > 0.7 else "double" if usual["single"] < 0.3 else "preserve"
        options = {
            "line-length": min(self.width, 320),
            "indent-width": 2 if usual["narrow"] > 0.5 else 4,
            "format.quote-style": f"'{quotes}'",
            "format.indent-style": "'tab'" if usual["tabs"] > 0.5 else "'space'",
            "format.line-ending": "'cr-lf'" if usual["crlf"] > 0.5 else "'lf'",
        }
        return ["--isolated", "--target-version=py39", *(f"--config={key}={value}" for key, value in options.items())]

    def _rates(self, measured: replies.Style) -> dict[str, tuple[float, int]]:
        long = [width > self.width * MUCH_LONGER for width in measured["widths"]]
        counts = {**measured["habits"], "long": (sum(long), len(long))}
        return {habit: (does / samples, samples) for habit, (does, samples) in counts.items() if samples}

    def _vector(self, measured: replies.Style) -> Vector:
        rates = self._rates(measured)
        return [min(rates.get(habit, (self.usual[habit],))[0] * scale, 1) for habit, (_, scale) in HABITS.items()]


def _solve(matrix: Sequence[Vector], right: Vector) -> Vector:
    """The matrix is positive definite, so elimination needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]
