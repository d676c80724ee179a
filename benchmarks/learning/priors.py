"""Fits each strategy's prior on real fixes, and counts the shapes of the fixes that no strategy makes.

usage: python benchmarks/learning/priors.py CACHE [--corpus FOLDER --manifest FILE...] [--most N] [--write]

CACHE is what `mining.py` wrote. FOLDER holds the corpus's tools, and each manifest its cases. Their slips are
not fitted on: they show what the fit costs on that kind of fault.

The strategies run at the changed statements with no live values and no failure. An edit's chance is its weight over
that of all the edits there, and the priors maximize the likelihood of the true edits. The defaults were set on
slips, which matter as much as shipped bugs, so each prior ends halfway between its default and its fit, in logarithms.
A strategy that needs a live failure for most of its own examples cannot be judged so, and keeps its default prior.
"""

import argparse
import functools
import gc
import importlib
import math
import pickle
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import mining
import table
from fixes import Fix

from pforge.engine import strategies
from pforge.engine.code.live import Live
from pforge.engine.code.sites import Site, sites_of
from pforge.engine.code.source import Source
from pforge.engine.strategies.edit_context import Change, Clues, EditContext, Strategy

SLIP_FAMILIES = ("seeded", "multi", "regression")
SHRINKAGE = 3.0  # how many fixes' worth of evidence says that a strategy's prior is its default
ROUNDS = 60
MOST_ADDED = 16  # a fix that adds more, or that changes several places, counts as out of reach without a trial

Priors = dict[str, float]


class Sample(NamedTuple):
    """What the strategies offer at one fix. Each figure is by strategy, and before its prior is applied."""

    project: str
    is_slip: bool
    shape: str
    true: dict[str, float]  # the weight of the true edit
    others: dict[str, list[float]]  # the weights of all other edits
    totals: dict[str, float]


def slips(corpus: Path, manifests: Sequence[Path]) -> Iterator[Fix]:
    sys.path.insert(0, str(corpus))
    projects, manifest = importlib.import_module("projects"), importlib.import_module("manifest")
    for loaded in map(manifest.load, manifests):
        trees = {}
        for case in (case for case in loaded.cases.values() if case.family in SLIP_FAMILIES):
            release = case.release.package, case.release.version
            if release not in trees:
                trees[release] = projects.published_tree(case.release, loaded.sha256)
            for edit in (edit for edit in case.edits if edit.span and edit not in case.release.port):
                versions = projects.edited(trees[release], [edit]), trees[release]
                before, after = (Source(edit.path, tree[edit.path]).text for tree in versions)
                yield Fix(case.release.package, edit.path, before, after)


def offers(strategy: Strategy, site: Site) -> list[Change]:
    """A strategy's edits without a run, as if its prior were 1. A lead stands for its followers."""
    changes = strategies.weighed(strategy, EditContext(site, Live(), Clues()))
    edits = {edit[:3]: edit for change in changes for edit in change.followers}
    edits.update((change[:3], change) for change in changes if not change.lead)
    return [edit._replace(weight=edit.weight / strategies.prior(strategy)) for edit in edits.values() if edit.weight]


@functools.cache
def is_static(name: str) -> bool:
    """Whether the strategy mends at least half of its own examples without a run."""
    strategy, mended = next(strategy for strategy in strategies.strategies() if strategy.name == name), []
    for example in strategy.examples:
        source = Source("example.py", f"{example.broken}\n".encode())
        sites = [site for site in sites_of(source).values() if source.line(site.line).endswith("#!\n")]
        edits = (edit for site in sites for edit in offers(strategy, site))
        mended.append(any(example.fixed in source.replaced(*edit[:3]) for edit in edits))
    return 2 * sum(mended) >= len(mended)


def changed_sites(fix: Fix) -> list[Site]:
    """The statements that change. An insertion may come from the statement on either side, or from their header."""
    sites = sites_of(Source(fix.path, fix.before.encode()))
    at = [sites.get((step.node.lineno, step.node.col_offset)) for step in fix.old]
    found = []
    for old, _ in fix.changes:
        near = at[old.start : old.stop] if old else at[max(old.start - 1, 0) : old.start + 1]
        found += near if old else [*near, near[0] and near[0].parent]
    return [site for site in dict.fromkeys(found) if site]


def sample(fix: Fix, is_slip: bool) -> Sample:
    true, others, totals = defaultdict(float), defaultdict(list), defaultdict(float)
    for site in changed_sites(fix) if len(fix.changes) == 1 and fix.added <= MOST_ADDED else []:
        for strategy in (strategy for strategy in strategies.strategies() if strategy.needs_syntax):
            for edit in offers(strategy, site):
                totals[strategy.name] += edit.weight
                if fix.is_made_by(*edit[:3]):
                    true[strategy.name] += edit.weight
                else:
                    others[strategy.name].append(edit.weight)
    return Sample(fix.project, is_slip, fix.shape, dict(true), dict(others) if true else {}, dict(totals))


def _forget_files() -> None:
    """The engine caches what it learns of each file, which suits one project but not a thousand versions."""
    for module in [module for name, module in sys.modules.items() if name.startswith("pforge.engine.")]:
        for function in vars(module).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()
    gc.collect()


def _mass(weights: dict[str, float], priors: Priors) -> float:
    return sum(priors[name] * weight for name, weight in weights.items())


def fit(samples: Sequence[Sample], defaults: Priors, free: Sequence[str]) -> Priors:
    """Expectation-maximization with a gamma prior around each default. The geometric mean of the free priors stays."""
    real = [sample for sample in samples if sample.true and not sample.is_slip]
    priors = dict(defaults)
    for _ in range(ROUNDS):
        found, expected = defaultdict(float), defaultdict(float)
        for sample in real:
            for sums, weights in ((found, sample.true), (expected, sample.totals)):
                mass = _mass(weights, priors)
                for name, weight in weights.items():
                    sums[name] += weight / mass
        factors = {
            name: (priors[name] * found[name] + SHRINKAGE) / (defaults[name] * expected[name] + SHRINKAGE)
            for name in free
        }
        drift = statistics.geometric_mean(factors.values())
        priors |= {name: defaults[name] * factor / drift for name, factor in factors.items()}
    return {name: math.sqrt(prior * defaults[name]) for name, prior in priors.items()}


def judge(sample: Sample, priors: Priors) -> tuple[float, int]:
    """The true edit's log-likelihood, and its rank among the edits at its statements."""
    best = max(priors[name] * weight for name, weight in sample.true.items())
    ahead = sum(priors[name] * weight > best for name, weights in sample.others.items() for weight in weights)
    return math.log(_mass(sample.true, priors) / _mass(sample.totals, priors)), ahead + 1


def report(samples: Sequence[Sample], defaults: Priors, free: Sequence[str]) -> None:
    """Each package is judged by priors that were fitted without it."""
    reached = [sample for sample in samples if sample.true]
    projects = sorted({sample.project for sample in reached})
    held_out = {
        project: fit([sample for sample in reached if sample.project != project], defaults, free)
        for project in projects
    }
    for is_slip, title in ((False, "Real fixes"), (True, "Slips")):
        group = [sample for sample in reached if sample.is_slip == is_slip]
        print(f"{title}: {len(group)} of {sum(sample.is_slip == is_slip for sample in samples)} in reach")
        for name, priors_of in (
            (("default", dict.fromkeys(projects, defaults)), ("held out", held_out)) if group else ()
        ):
            likelihoods, ranks = zip(*(judge(sample, priors_of[sample.project]) for sample in group), strict=True)
            print(
                f"  {name:9} log-likelihood {statistics.mean(likelihoods):.3f}, median rank {statistics.median(ranks)},"
                f" geometric mean rank {statistics.geometric_mean(ranks):.1f},"
                f" in the first five {statistics.mean(rank <= 5 for rank in ranks):.0%},"
                f" in the first depth {statistics.mean(rank <= strategies.DEPTHS[0] for rank in ranks):.0%}"
            )
    print("The commonest shapes of the real fixes out of reach:")
    missed = Counter(sample.shape for sample in samples if not sample.true and not sample.is_slip)
    for shape, count in missed.most_common(25):
        print(f"  {count:4} {shape}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--manifest", type=Path, action="append", default=[])
    parser.add_argument("--most", type=int, default=0, help="use only the latest N fixes of each repository")
    parser.add_argument("--again", action="store_true", help="fit on the last run's samples, which CACHE keeps")
    parser.add_argument("--write", action="store_true", help="put the priors into the table")
    options = parser.parse_args()
    if options.manifest and not options.corpus:
        parser.error("--manifest needs --corpus")
    kept = options.cache / "samples.pickle"
    if not options.again:
        fixes = [(fix, False) for found in mining.load(options.cache).values() for fix in found[-options.most :]]
        fixes += [(fix, True) for fix in slips(options.corpus, options.manifest)] if options.manifest else []
        samples = []
        gc.disable()  # it would walk the syntax trees again and again
        while fixes:
            fix, is_slip = fixes.pop()
            samples += [sample(fix, is_slip)] if fix.size else []
            if len(fixes) % 20 == 0:
                _forget_files()
        kept.write_bytes(pickle.dumps(samples))
    samples = pickle.loads(kept.read_bytes())
    defaults = {strategy.name: strategy.prior for strategy in strategies.strategies()}
    free = [name for name in defaults if is_static(name)]
    report(samples, defaults, free)
    priors = fit(samples, defaults, free)
    print("Strategy, real fixes, slips, default prior, fitted prior:")
    for name in defaults:
        made = Counter(sample.is_slip for sample in samples if name in sample.true)
        fitted = f"{priors[name]:.2f}" if name in free else "needs a live failure"
        print(f"  {name:22} {made[False]:4} {made[True]:4} {defaults[name]:6.2f}  {fitted}")
    if options.write:
        table.write("priors", {name: priors[name] for name in free})


if __name__ == "__main__":
    main()
