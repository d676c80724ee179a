"""Shows whether a project's earlier fixes predict where its later ones fall, and fits the pheromone of a kept edit.

usage: python benchmarks/learning/predictor.py CACHE [--write]

CACHE is what `mining.py` wrote. Each history is replayed as if every fix had been a job whose patch was kept. Without
the predictor, a function's chance goes by its length and a file's by its size. A gain is the factor by which the
predictor raises the chance of the true place, as a geometric mean. The pheromone is judged among the functions of the
fixed file, and the risk of modules among the files. Neither is judged on top of localization, which needs a test run.
"""

import argparse
import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import mining
import table

from pforge.memory.past_jobs import MOST_LESSONS
from pforge.planning import risk
from pforge.records.memory import Lesson

GRID = {
    "mark": (0.0, 0.4, 0.7, 1.0, 1.3, 1.6, 2.0, 2.5, 3.0),
    "strongest": (0.5, 1.0, 1.5, 2.0, 2.5, 3.0),
    "decay": (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 1.0),
}

Figures = Mapping[str, float]


class Job(NamedTuple):
    function: str
    shares: dict[str, float]  # of the file's lines, by function
    ages: dict[str, list[int]]  # of the earlier fixes in each of these functions


def replay(fixes: Sequence[mining.MinedFix]) -> Iterator[Job]:
    for index, fix in enumerate(fixes):
        ages, lines = defaultdict(list), sum(fix.functions.values())
        for age, earlier in enumerate(fixes[:index][::-1][:MOST_LESSONS]):
            if earlier.path == fix.path and earlier.function in fix.functions:
                ages[earlier.function].append(age)
        yield Job(fix.function, {name: length / lines for name, length in fix.functions.items()}, ages)


def gain(job: Job, figures: Figures) -> float:
    """In logarithms."""
    marks = {name: risk.strength(ages, figures) for name, ages in job.ages.items()}
    total = 1 + sum(job.shares[name] * math.expm1(mark) for name, mark in marks.items())
    return marks.get(job.function, 0.0) - math.log(total)


def file_gains(fixes: Sequence[mining.MinedFix]) -> Iterator[float]:
    """What the risk of each module gains among the project's files, in logarithms."""
    lessons = [
        Lesson(job=str(index), path=fix.path, function=fix.function, strategy=str(index), kept=True)
        for index, fix in enumerate(fixes)
    ]
    for index, fix in enumerate(fixes):
        weights = risk.learn(lessons[:index][-MOST_LESSONS:]).weights
        kept = {path: 1 - risk.risk(weights, risk.features(path, "")) for path in fix.modules}
        yield math.log(kept[fix.path] / statistics.fmean(kept.values(), fix.modules.values()))


def _factor(gains: Sequence[float]) -> str:
    mean, margin = statistics.fmean(gains), 1.96 * statistics.stdev(gains) / math.sqrt(len(gains))
    return f"{math.exp(mean):.2f} (95%: {math.exp(mean - margin):.2f} to {math.exp(mean + margin):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--write", action="store_true", help="put the figures into the table")
    options = parser.parse_args()
    histories = mining.load(options.cache)
    jobs = {project: list(replay(fixes)) for project, fixes in histories.items()}
    grid = [dict(zip(GRID, point, strict=True)) for point in itertools.product(*GRID.values())]
    sums = [{project: sum(gain(job, figures) for job in jobs[project]) for project in jobs} for figures in grid]

    def best(without: str = "") -> dict[str, float]:
        totals = [sum(by_project.values()) - by_project.get(without, 0.0) for by_project in sums]
        return grid[totals.index(max(totals))]

    every, held_out = list(itertools.chain(*jobs.values())), []
    again = sum(job.function in job.ages for job in every)
    by_chance = sum(job.shares[name] for job in every for name in job.ages)
    print(f"{again} of {len(every)} fixes fall in a function that was fixed before; by length, {by_chance:.0f} would.")
    print("Package, fixes, gain with figures that were fitted without it:")
    for project in jobs:
        figures = best(without=project)
        gains = [gain(job, figures) for job in jobs[project]]
        held_out += gains
        print(f"  {project:16} {len(gains):4} {math.exp(sum(gains) / max(len(gains), 1)):.2f}")
    print(f"Gain among functions: {_factor(held_out)}")
    print(f"Gain among files: {_factor([found for fixes in histories.values() for found in file_gains(fixes)])}")
    print(f"Fitted on all: {best()}")
    if options.write:
        table.write("predictor", best())


if __name__ == "__main__":
    main()
