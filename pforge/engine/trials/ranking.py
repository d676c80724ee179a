"""Ranks the candidates that pass, and keeps as survivors those that break none of the rules for a patch."""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Collection, Sequence

from ..code.naturalness import naturalness
from ..code.project import Project
from ..code.source import Source, Splice
from ..rules.patch_rules import breaches
from .generation import text_of
from .records import Action, Brief, Candidate, SearchReport, Survivor

WEIGHED = 20
DICTATED = 3.0  # from this weight up, the error message has named the edit, so it may look unnatural
# The right operand with which an operator leaves a number as it is.
NEUTRAL = {ast.Add: 0, ast.Sub: 0, ast.BitOr: 0, ast.BitXor: 0, ast.Mult: 1, ast.Div: 1, ast.FloorDiv: 1, ast.Pow: 1}


class Ranking:
    def __init__(
        self, actions: Sequence[Action], project: Project, refuted: Collection[str], report: SearchReport, brief: Brief
    ) -> None:
        self._actions, self._project, self._refuted, self._report = actions, project, refuted, report
        self._by_prior_alone = "ranking" in brief.without
        self._scores: dict[Candidate, float] = {}

    def order(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Likeliest first, without duplicates and without the candidates that the oracle has seen."""
        distinct: dict[str, Candidate] = {}
        for candidate in sorted(candidates, key=self.prior, reverse=True):
            distinct.setdefault(edit_id(self._actions[candidate.action], candidate), candidate)
        return [candidate for identity, candidate in distinct.items() if identity not in self._refuted]

    def refine(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Best first, now by naturalness too. That is slow to work out, so only the leading ones get it."""
        return [*sorted(candidates[:WEIGHED], key=self.score, reverse=True), *candidates[WEIGHED:]]

    def score(self, candidate: Candidate) -> float:
        if self._by_prior_alone:
            return self.prior(candidate)
        if candidate not in self._scores:
            site, change = self._actions[candidate.action].site, candidate.change
            factor = naturalness(site.source, *change[:3], site.line)
            self._scores[candidate] = self.prior(candidate) * (max(factor, 1) if change.weight >= DICTATED else factor)
        return self._scores[candidate]

    def keep(self, candidate: Candidate, mends: int, reveals: int = 0) -> bool:
        action = self._actions[candidate.action]
        before = action.site.source
        after = Source(before.path, splice_of(action, candidate).apply(before.data))
        if _idle_operations(after) > _idle_operations(before):
            return False  # another candidate drops the operation, as a person would
        for breach in breaches(before, after, text_of(action.probe, self._project)):
            self._report.refused.append((candidate, breach.message))
            return False
        self._report.survivors.append(Survivor(candidate, self.score(candidate), mends, reveals))
        return True

    def prior(self, candidate: Candidate) -> float:
        return self._actions[candidate.action].chance * candidate.change.weight


def _idle_operations(source: Source) -> int:
    """How many operations such as `a + 0` and `a * 1` the file has."""
    operations = (node for node in source.nodes if isinstance(node, ast.BinOp) and type(node.op) in NEUTRAL)
    operands = ((getattr(node.right, "value", None), NEUTRAL[type(node.op)]) for node in operations)
    return sum(type(value) is int and value == neutral for value, neutral in operands)


def splice_of(action: Action, candidate: Candidate) -> Splice:
    return action.site.source.splice(*candidate.change[:3])


def edit_id(action: Action, candidate: Candidate) -> str:
    """The same for all the changes that give the same file."""
    source, change = action.site.source, candidate.change
    text = f"{source.path}\0{source.replaced(*change[:3])}{change.elsewhere or ''}"
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
