"""Compares what the code does without a patch and with it, on the tests' own inputs and on nearby ones."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..protocol.outcomes import Outcome
from .conduct import RESULT, Condition, Conduct, Slot
from .findings import Finding
from .nearby import ENDING, NearbyTest, Sighting
from .patches import Part, conditions_of
from .perturb import Perturbation

# These are raised by mistake far more often than on purpose.
CRASHES = {
    f"raises {kind}Error"
    for kind in ("Type", "Attribute", "Name", "UnboundLocal", "Index", "Key", "ZeroDivision", "Recursion")
} | {"never ends"}


class Pair(NamedTuple):
    """A test that passes with the patch."""

    test: Outcome
    old: Conduct
    new: Conduct


class Neighbour(NamedTuple):
    """A test with one input changed."""

    test: NearbyTest
    change: Perturbation
    old: list[Sighting]
    new: list[Sighting]

    def doubt(self) -> str:
        where, new, old, _ = self.test.difference(self.change, self.new, self.old)
        return f"`{where}` {old} without the patch, and {new} with it. No test covers that."


def results(pairs: Sequence[Pair]) -> Iterator[Finding]:
    """Does it change only what was wrong? A passing test may not notice that the function's results have changed."""
    passing, doubts = [pair for pair in pairs if not pair.test.failure and pair.old.results], []
    for test, old, new in passing:
        for (call, was), (same_call, now) in zip(old.results, new.results):
            if call == same_call and was != now:
                name = test.id.rpartition("::")[2]
                doubts.append(f"`{call}` gave {was} and now gives {now}, which {name} does not notice.")
                break
    if doubts:
        yield Finding("changes unchecked results", math.sqrt(len(doubts) / len(passing)), doubts[0])


def branches(parts: Sequence[Part], pairs: Sequence[Pair]) -> Iterator[Finding]:
    """Does it switch something off? The tests should take a new condition both ways, and the others as before."""
    before, after = (
        {(site.name, text) for site in side for text in conditions_of(site).values()} for side in zip(*parts)
    )
    old = {branch for pair in pairs for branch in pair.old.branches}
    new = {branch for pair in pairs for branch in pair.new.branches}

    def ways(condition: Condition, taken: set[tuple[Condition, bool]]) -> list[bool]:
        return [truth for truth in (True, False) if (condition, truth) in taken]

    for condition in sorted(after - before):
        if len(taken := ways(condition, new)) == 1:
            doubt = f"`{condition[1]}` is {taken[0]} in every test that was tried, so none shows that it is right."
            yield Finding("adds a one-sided condition", 1, doubt)
        elif taken:
            yield Finding("adds a two-sided condition", 1)
    for condition in sorted(before - after):
        yield Finding(f"removes a {'two' if len(ways(condition, old)) == 2 else 'one'}-sided condition", 1)
    kept = before & after
    for (function, text), truth in sorted(branch for branch in old - new if branch[0] in kept)[:1]:
        yield Finding("loses a branch", 1, f"With it, `{text}` in {function}() is no longer {truth} in any test tried.")
    if any(condition in kept for condition, _ in new - old):
        yield Finding("gains a branch", 1)


def accidents(pairs: Sequence[Pair]) -> Iterator[Finding]:
    """Does it pass for the right reason? An error by accident can stand in for one that a test or a handler expects."""
    usual = {accident[:2] for pair in pairs if not pair.test.failure for accident in pair.old.accidents}
    crashed = {accident.function for pair in pairs if pair.test.failure for accident in pair.old.accidents}
    for function in sorted(crashed.difference(*(pair.new.entered for pair in pairs)))[:1]:
        yield Finding("goes round the crash", 1, f"The tests no longer reach {function}(), where they crashed.")
    for test, _, new in pairs:
        for kind, function, is_patched in sorted(accident for accident in new.accidents if accident[:2] not in usual):
            doubt = f"{test.id.rpartition('::')[2]} passes by way of a {kind} in {function}() that no `raise` asks for."
            yield Finding("passes by an accident" if is_patched else "meets an accident elsewhere", 1, doubt)


def types(pairs: Sequence[Pair]) -> Iterator[Finding]:
    """Do the values fit? What the patched code passes on or returns should have a type that passing tests know."""
    usual: dict[Slot, set[str]] = defaultdict(set)
    for run in (pair.old for pair in pairs if not pair.test.failure):
        for slot, kinds in run.types.items():
            usual[slot] |= kinds
    old, new = _misfits([pair.old for pair in pairs], usual), _misfits([pair.new for pair in pairs], usual)
    for slot, kind in sorted(new - old)[:1]:
        place = "returns" if slot.name == RESULT else f"gets as `{slot.name}`"
        known = " or ".join(sorted(usual[slot]))
        yield Finding("gives an unusual type", 1, f"{slot.function}() now {place} a {kind}. Elsewhere it is {known}.")
    if old - new:
        yield Finding("ends an unusual type", 1)


def _misfits(runs: Sequence[Conduct], usual: Mapping[Slot, set[str]]) -> set[tuple[Slot, str]]:
    return {(slot, kind) for run in runs for slot in run.fed if slot in usual for kind in run.types[slot] - usual[slot]}


def neighbours(near: Sequence[Neighbour], lost: Sequence[str]) -> Iterator[Finding]:
    """Does it mend more than the test's own input, and leave the other inputs alone?

    `lost` has the strings that the patch removes. They were tried as inputs too.
    """

    def crashes(seen: list[Sighting]) -> bool:
        return any(check == ENDING and ending in CRASHES for check, ending in seen)

    def holds(seen: list[Sighting]) -> bool:
        return all(check != ENDING for check, _ in seen)

    worked = [neighbour for neighbour in near if holds(neighbour.old) and neighbour.old != neighbour.new]
    dropped = [neighbour for neighbour in worked if neighbour.change.new in map(repr, lost)]
    crashed = [neighbour for neighbour in worked if crashes(neighbour.new)]
    for name, found in (("drops a case", dropped), ("crashes nearby", crashed)):
        if found:
            yield Finding(name, 1, found[0].doubt())
    of_passing = [neighbour for neighbour in near if not neighbour.test.test.failure and holds(neighbour.old)]
    if changed := [neighbour for neighbour in of_passing if neighbour.old != neighbour.new]:
        witness = [*dropped, *crashed, *changed][0]  # one input says enough
        yield Finding("changes passing neighbours", math.sqrt(len(changed) / len(of_passing)), witness.doubt())
    if of_failing := [neighbour for neighbour in near if neighbour.test.test.failure]:
        same = sum(neighbour.old == neighbour.new for neighbour in of_failing)
        doubt = f"It changes nothing for {same} of {len(of_failing)} inputs that are close to the failing test's."
        yield Finding("leaves failing neighbours", same / len(of_failing) - 0.5, doubt)
