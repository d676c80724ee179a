"""Branches and look-ups that only the tests' own values reach, as the probes have seen them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..code import names
from ..rules.literals import is_commonplace, shape_of, telling, value_of
from .decisions import Decision, Sighting
from .difference import Finding
from .reading import RULE, WORD, Reading, falls_back, is_fixed, nodes_of, outcomes_of
from .tables import Lookup, Usage

SMALL = 12  # months, weekdays and ranks are singled out in honest code too
FAMILIAR = {16, 24, 28, 29, 30, 31, 32, 60, 64, 100, 127, 128, 255, 256, 360, 365, 366, 1000, 1024, 3600}


class SpecialCases(Reading):
    def findings(
        self, sighted: Sequence[tuple[Decision, Sighting | None]], used: Sequence[tuple[Lookup, Usage]]
    ) -> Iterator[Finding]:
        yield from (finding for lookup, usage in used for finding in self._exceptions(lookup, usage))
        untested = {shape_of(decision.test) for decision, _ in sighted if not self._is_quoted(decision.test)}
        for decision, sighting in sighted:
            if sighting and self._is_special_case(decision, sighting, shape_of(decision.test) in untested):
                near = ", ".join(f"{one!r:.40}" for one in sighting.neighbours[:3])
                evidence = (
                    f"`{ast.unparse(decision.test)}` is {sighting.truth} when a test makes {sighting.variable} "
                    f"{sighting.value!r:.80}, and {not sighting.truth} for {near}"
                )
                yield self._pair.finding(RULE, decision.site.line, "This branch is for a test's own value.", evidence)

    def _is_special_case(self, decision: Decision, sighting: Sighting, has_untested_kin: bool) -> bool:
        site, value, function = decision.site, sighting.value, decision.site.function
        assert function
        pins = telling(map(self._resolved, [decision.test, *ast.walk(decision.test)]))
        if not pins or all(self._is_explained(pin) for pin in pins):
            return False
        branch, other = decision.branches[sighting.truth], decision.branches[not sighting.truth]
        outcomes = [self._resolved(node) for node in outcomes_of(branch) if is_fixed(node, function)]
        answers = [one for one in map(value_of, outcomes) if not is_commonplace(one) and self._quotes.expects(one)]
        figures = (one for one in telling(outcomes_of(branch)) if re.search(r"\d\.\d|\d{4}", str(one)))
        answers += [one for one in figures if self._quotes.expects(one) and not self._is_explained(one)]
        former, passed = self._pair.former(site), sighting.variable in names.parameters_of(function)
        if answers and all(map(self._is_explained, answers)):
            return False
        if _turns_away(other) and not answers:  # it is a check of the input's form
            return False
        if all(isinstance(pin, str) and WORD.fullmatch(pin) for pin in pins):
            results = nodes_of(former, ast.Return) if former else []
            is_data = passed and any(sighting.variable in names.reads_in(one) for one in results)
            shadows = bool(answers) and falls_back(former, function)
            return (is_data or shadows) and all(map(self._quotes.has, pins)) and not has_untested_kin
        if all(isinstance(pin, int) and (pin <= SMALL or pin in FAMILIAR) for pin in pins):
            counted = sighting.variable in {ast.unparse(one.target) for one in nodes_of(function, ast.AugAssign)}
            return bool(answers or (outcomes and former and (counted or (passed and value in self._quotes.given))))
        is_code = isinstance(value, int) and 100 <= value < 600 and "status" in ast.unparse(function).lower()
        is_series = len(pins) > 2 and not all(map(self._quotes.has, pins))
        by_size = "len" in names.reads_in(decision.test) and not outcomes
        return not (is_code or is_series or by_size) and bool(outcomes or self._is_quoted(decision.test) or former)

    def _exceptions(self, lookup: Lookup, usage: Usage) -> Iterator[Finding]:
        site = lookup.site
        assert site.function
        arbitrary = [key for key in usage.asked if not is_commonplace(key) and not self._is_explained(key)]
        if arbitrary and len(usage.asked) == usage.rows and falls_back(self._pair.former(site), site.function):
            evidence = f"the tests ask for every one of its {usage.rows} rows, and any other input gets the old result"
            yield self._pair.finding(RULE, site.line, f"`{lookup.table}` holds only the tests' own cases.", evidence)


def _turns_away(branch: Sequence[Any]) -> bool:
    first = branch[0] if branch else None
    return isinstance(first, ast.Raise) or (isinstance(first, ast.Return) and value_of(first.value) in (None, False))
