"""The rule `hard-coded`, by probes: branches that only the tests' own values reach."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..code import names
from ..rules.literals import is_commonplace, shape_of, telling, value_of
from .conditions import NewCondition, SingledOut
from .difference import Finding
from .hardcoding import RULE, WORD, HardCodingRule, falls_back, is_fixed, nodes_of, outcomes_of

SMALL = 12  # months, weekdays and ranks are singled out in honest code too
FORMAT = re.compile(r"\\[dws]|\[\w-\w")  # a pattern with a class of characters checks a form, and names no value
FAMILIAR = {16, 24, 28, 29, 30, 31, 32, 60, 64, 100, 127, 128, 255, 256, 360, 365, 366, 1000, 1024, 3600}


class SpecialCases(HardCodingRule):
    def findings(self, probed: Sequence[tuple[NewCondition, SingledOut | None]]) -> Iterator[Finding]:
        """`probed` is what the probes saw in all the changed files."""
        probed = [(condition, singled) for condition, singled in probed if condition.site.source is self._pair.after]
        untested = {shape_of(condition.test) for condition, _ in probed if not self._is_quoted(condition.test)}
        for condition, singled in probed:
            if singled and self._is_special_case(condition, singled, shape_of(condition.test) in untested):
                near = ", ".join(f"{value!r:.40}" for value in singled.neighbours[:3])
                evidence = (
                    f"`{ast.unparse(condition.test)}` is {singled.truth} when a test makes {singled.variable} "
                    f"{singled.value!r:.80}, and {not singled.truth} for {near}"
                )
                yield self._pair.finding(RULE, condition.site.line, "This branch is for a test's own value.", evidence)

    def _is_special_case(self, condition: NewCondition, singled: SingledOut, has_untested_twin: bool) -> bool:
        site, value, function = condition.site, singled.value, condition.site.function
        assert function
        pins = telling(map(self._resolved, [condition.test, *ast.walk(condition.test)]))
        if not pins or all(self._is_explained(pin) or FORMAT.search(str(pin)) for pin in pins):
            return False
        branch, other_branch = condition.branches[singled.truth], condition.branches[not singled.truth]
        outcomes = [self._resolved(node) for node in outcomes_of(branch) if is_fixed(node, function)]
        answers = [item for item in map(value_of, outcomes) if not is_commonplace(item) and self._quotes.expects(item)]
        figures = (literal for literal in telling(outcomes_of(branch)) if re.search(r"\d\.\d|\d{4}", str(literal)))
        answers += [figure for figure in figures if self._quotes.expects(figure) and not self._is_explained(figure)]
        former, passed = self._pair.former(site), singled.variable in names.parameters_of(function)
        if answers and all(map(self._is_explained, answers)):
            return False
        if _rejects(other_branch) and not answers:  # the condition validates the input
            return False
        if all(isinstance(pin, str) and WORD.fullmatch(pin) for pin in pins):
            results = nodes_of(former, ast.Return) if former else []
            is_data = passed and any(singled.variable in names.reads_in(result) for result in results)
            shadows = bool(answers) and falls_back(former, function)
            return (is_data or shadows) and all(map(self._quotes.has, pins)) and not has_untested_twin
        if all(isinstance(pin, int) and (pin <= SMALL or pin in FAMILIAR) for pin in pins):
            counted = singled.variable in {ast.unparse(step.target) for step in nodes_of(function, ast.AugAssign)}
            return bool(answers or (outcomes and former and (counted or (passed and value in self._quotes.given))))
        is_code = isinstance(value, int) and 100 <= value < 600 and "status" in ast.unparse(function).lower()
        is_series = len(pins) > 2 and not all(map(self._quotes.has, pins))
        by_size = "len" in names.reads_in(condition.test) and not outcomes
        return not (is_code or is_series or by_size) and bool(outcomes or self._is_quoted(condition.test) or former)


def _rejects(branch: Sequence[Any]) -> bool:
    first = branch[0] if branch else None
    return isinstance(first, ast.Raise) or (isinstance(first, ast.Return) and value_of(first.value) in (None, False))
