"""The rule `hard-coded`, by behaviour: the change mends a test, and works nothing out for inputs next to the test's.

Honest changes can be as narrow: a boundary, a new row of a table, a checksum. So narrowness counts only if the change
also spells out the test's own values, in whatever form, and nothing in the project explains them.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ..code.sites import is_inert, sites_of
from ..code.source import parse
from ..rules.literals import ASSIGNMENTS, NOTHING, Quotes, constants_in, is_commonplace, is_mentioned, value_of
from .difference import Difference, Finding, Pair
from .hardcoding import RULE, WORD, plain
from .special_cases import FAMILIAR, SMALL
from .variations import ENDING, RAISES, Check, Sights, Varied

ATOM = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![\w.])\d+(?:\.\d+)?""")
DATA = re.compile(r"(?!pyproject).*\.(json|csv|tsv|ya?ml|toml|ini|dat)")
DIGEST = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,}")
FEWEST_NEIGHBOURS, LARGE = 4, 100_000
STUBS = {f"{RAISES}{kind}Error" for kind in ("NotImplemented", "Import", "Name", "Attribute")}
ABSENT = Varied({ENDING: f"{RAISES}ImportError"}, [])  # stands for a test that the old source cannot even import


class Spelling(NamedTuple):
    pair: Pair
    line: int
    extends: bool  # it joins a table that was there before


class Near(NamedTuple):
    """What a check sees, without the change and with it, when one input is a neighbour of the test's."""

    value: Any
    old: str
    new: str


def atoms(text: str) -> list[Any]:
    """The strings and the numbers in a `repr`, or in a data file. Numbers lose their sign, as they do in code."""
    values = (value_of(getattr(parse(atom, "eval"), "body", None)) for atom in ATOM.findall(text))
    return [value for value in values if value is not NOTHING and not is_commonplace(value)]


def spellings_in(difference: Difference) -> dict[Any, Spelling]:
    """The values that a change writes into the source and its data, apart from the messages of errors."""
    found: dict[Any, Spelling] = {}
    for pair in difference.sources:
        tables = {name for site in sites_of(pair.before).values() if site.runs_at_import for name in site.writes}
        said = [node for node in pair.after.nodes if isinstance(node, ast.Raise) or is_inert(node)]
        ignored = {inner for node in said for inner in ast.walk(node)}
        extended = (site.node for site in pair.sites if isinstance(site.node, ASSIGNMENTS) and site.writes & tables)
        joining = {inner for node in extended for inner in ast.walk(node)}
        for node in (node for node in pair.new(ast.Constant) if node not in ignored):
            found.setdefault(node.value, Spelling(pair, node.lineno, node in joining))
    for path, pair in difference.pairs.items():
        for line in sorted(pair.added) if DATA.fullmatch(path) and path not in difference.test_paths else []:
            for value in [*atoms(pair.after.line(line)), *re.split(r" *[,;:=\t] *", pair.after.line(line).strip())]:
                found.setdefault(value, Spelling(pair, line, bool(pair.before.text)))
    known = constants_in(node for pair in difference.sources for node in pair.before.nodes[:1])
    return {value: place for value, place in found.items() if not is_commonplace(value) and value not in known}


class Neighbours:
    def __init__(self, difference: Difference, spellings: Mapping[Any, Spelling], quotes: Quotes) -> None:
        self._difference, self._spellings, self._quotes = difference, spellings, quotes

    def findings(self, tests: Mapping[str, tuple[Varied, Varied]]) -> Iterator[Finding]:
        """`tests` has the runs of each mended test on the old source and on the new."""
        checks = [
            _MendedCheck(key, check, old, new, self._quotes)
            for key, (old, new) in tests.items()
            for check in new.own
            if _seen(old.own, check) != new.own[check] and (check != ENDING or len(new.own) == 1)
            if not new.own[check].startswith(RAISES)
        ]
        found = [finding for check in checks for finding in (*self._pinned(check), *self._stuck(check))]
        yield from {(finding.path, finding.line): finding for finding in found or self._listed(checks)}.values()

    def _pinned(self, check: _MendedCheck) -> Iterator[Finding]:
        """The change holds for one telling value alone."""
        for value, near in check.pins:
            is_formula, of_input, of_answer = _varies(near), self._place_of(value), self._place_of_answer(check)
            is_key = not (is_formula or check.was in STUBS)
            if self._is_ordinary(value, is_key) or self._is_explained(value):
                continue
            if not is_formula and ((of_input and of_input.extends) or self._other_values(check) > 1):
                continue
            is_bare = not (check.answers or self._other_values(check) > 1)  # as for a `True`, or for an error
            if of_input and (of_answer or is_bare):
                yield check.finding(of_input, near[0])
            elif is_formula and (place := self._digest or (self._is_specific(check) and of_answer)):
                yield check.finding(place, near[0])

    def _listed(self, checks: list[_MendedCheck]) -> Iterator[Finding]:
        """The change names several of the tests' inputs, holds for each of them alone, and knows little else."""
        pins = {
            repr(value): (check, value, near, place)
            for check in checks
            for value, near in check.pins
            if (_varies(near) or not self._is_ordinary(value, is_key=True)) and not self._is_explained(value)
            if (place := self._place_of(value)) and not place.extends
        }
        values = [value for _, value, _, _ in pins.values()]
        is_a_range = any(value + 1 in values for value in values if isinstance(value, int))
        is_plain = any(self._is_ordinary(value, is_key=False) for value in values)
        if len(pins) > 1 and not is_a_range and self._other_values(*checks) <= (1 if is_plain else len(pins)):
            check, _, near, place = next(iter(pins.values()))
            yield check.finding(place, near[0])

    def _stuck(self, check: _MendedCheck) -> Iterator[Finding]:
        """Whatever the input, the result is a test's answer or what it was before."""
        every = [near for _, some in check.inputs for near in some]
        known = {check.now, *map(repr, self._quotes.expected)}
        if any(near.new not in {near.old, *known} and not near.new.startswith(RAISES) for near in every):
            return
        stuck = [
            near for _, some in check.inputs if _varies(some) for near in some if near.new == check.now != near.old
        ]
        echoed = [near for value, some in check.inputs if check.echoes(value) for near in some if near.new == check.now]
        is_a_case = any(self._is_ordinary(value, not _varies(near)) for value, near in check.pins)
        if is_a_case or not self._is_specific(check) or not (place := self._place_of_answer(check)):
            return
        has_numbers = all(isinstance(answer, (int, float)) for answer in check.answers)
        is_a_cap = all(isinstance(value, (int, float)) for value, _ in check.inputs) and len(check.answers) == 1
        # A cap gives one answer, and leaves the results below it as they were.
        is_a_cap &= len({near.new for near in every}) == 1 or any(near.new == near.old for near in every)
        for near in (echoed or (stuck if has_numbers and not is_a_cap else []))[:1]:
            yield check.finding(place, near)

    def _place_of(self, value: Any) -> Spelling | None:
        """Where the change spells a value: as it is, inside a text, or as the items of a list."""
        if isinstance(value, list):
            places = list(map(self._place_of, atoms(repr(value))))
            return places[0] if len(places) > 1 and all(places) else None
        value = abs(value) if isinstance(value, (int, float)) else value
        texts = (text for text in self._spellings if isinstance(text, str))
        words = f" {plain(str(value))} "
        inside = (text for text in texts if len(words) > 3 and words in f" {plain(text)} ")
        return self._spellings.get(value if value in self._spellings else next(inside, None))

    def _place_of_answer(self, check: _MendedCheck) -> Spelling | None:
        """Where it spells what is new in the result, or the amount by which the result has moved."""
        places = list(map(self._place_of, check.answers))
        return places[0] if places and all(places) else self._spellings.get(check.correction)

    def _other_values(self, *checks: _MendedCheck) -> int:
        """How many values the change has that the tests do not. A real table has many."""
        own = {value for check in checks for value in [check.correction, *check.answers]}
        own |= {plain(value) for group in self._quotes.groups for value in group if isinstance(value, str)}
        others = (value for value in self._spellings if value not in own and not self._quotes.has(value))
        return sum(plain(str(value)) not in own for value in others)

    def _is_specific(self, check: _MendedCheck) -> bool:
        return any(not (self._is_ordinary(answer, False) or self._is_explained(answer)) for answer in check.answers)

    def _is_ordinary(self, value: Any, is_key: bool) -> bool:
        """Whether honest code might single the value out. `is_key` says that the old code only looked it up."""
        if isinstance(value, str):
            return bool(WORD.fullmatch(value)) or (is_key and not re.search(r"\d\D+\d|\d{4}", value))
        is_status = is_key and isinstance(value, int) and 100 <= value < 600
        return isinstance(value, int) and (abs(value) <= SMALL or value in FAMILIAR or is_status)

    def _is_explained(self, value: Any) -> bool:
        return not isinstance(value, list) and (value in self._known or is_mentioned(value, self._prose))

    @cached_property
    def _known(self) -> set[Any]:
        return constants_in(node for pair in self._difference.sources for node in pair.before.nodes[:1])

    @cached_property
    def _prose(self) -> str:
        return "\n".join(map(self._difference.prose, self._difference.sources))

    @cached_property
    def _digest(self) -> Spelling | None:
        """A value that looks like the hash of an input."""
        for value, place in self._spellings.items():
            is_odd = isinstance(value, int) and value > LARGE and value % 100 and (value + 1) & value
            if (is_odd or DIGEST.fullmatch(str(value))) and not self._is_explained(value):
                return place
        return None


class _MendedCheck:
    """An assertion that sees another value with the change than without it."""

    def __init__(self, key: str, check: Check, old: Varied, new: Varied, quotes: Quotes) -> None:
        self._subject = f"`{check[0]:.100}`" if check[0] else key.partition("#")[0].rpartition("::")[2]
        self.was, self.now = _seen(old.own, check), new.own[check]
        self.answers = [atom for atom in atoms(self.now) if atom not in atoms(self.was)]
        before = {repr((value, near)): sights for value, runs in old.near for near, sights in runs}
        self.inputs: list[tuple[Any, list[Near]]] = []
        for value, runs in new.near:
            unseen = ((near, seen) for near, seen in runs if isinstance(near, list) or not quotes.has(near))
            pairs = ((near, before.get(repr((value, near)), old.own), seen) for near, seen in unseen)
            self.inputs.append((value, [Near(near, _seen(was, check), _seen(now, check)) for near, was, now in pairs]))

    @cached_property
    def pins(self) -> list[tuple[Any, list[Near]]]:
        """The inputs that cannot change at all without the old result coming back, or an error."""
        found = []
        for value, some in self.inputs:
            edits = [near for near in some if not (isinstance(value, str) and value in near.value)]
            has_fallen_back = all(near.new == near.old or near.new.startswith(RAISES) for near in edits)
            if len(edits) >= FEWEST_NEIGHBOURS and has_fallen_back:
                found.append((value, edits))
        return found

    @cached_property
    def correction(self) -> float | None:
        numbers = [atoms(side) or [0] for side in (self.was, self.now) if not side.startswith(RAISES)]
        amounts = [found[0] for found in numbers if len(found) == 1 and isinstance(found[0], (int, float))]
        return round(abs(amounts[1] - amounts[0]), 9) if len(amounts) == 2 else None

    def echoes(self, value: Any) -> bool:
        """Whether the answer is a text that repeats a word of the input."""
        words = plain(value).split() if isinstance(value, str) else []
        return any(len(word) > 3 and word in plain(self.now) for word in words)

    def finding(self, place: Spelling, near: Near) -> Finding:
        value = next(value for value, some in self.inputs if any(other is near for other in some))
        result = near.new if near.new.startswith(RAISES) else f"gives {near.new:.80}"
        same = ", as it did before the change" if near.new == near.old else " all the same" * (near.new == self.now)
        evidence = f"{self._subject} now passes, but with {near.value!r:.80} for {value!r:.80} it {result}{same}"
        return place.pair.finding(RULE, place.line, "This mends a test's own input, and none near it.", evidence)


def _seen(sights: Sights, check: Check) -> str:
    """A check that was not reached has seen how the test ended."""
    return sights.get(check, sights[ENDING])


def _varies(near: list[Near]) -> bool:
    """Whether the old code worked its result out from the input."""
    return len({other.old for other in near if not other.old.startswith(RAISES)}) > 2
