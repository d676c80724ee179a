"""Scores the candidates that pass, and keeps those that are honest."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence

from ..code.naturalness import naturalness
from ..code.project import Project
from ..code.source import Source, Splice
from ..rules.breaches import breaches
from .generation import text_of
from .records import Action, Brief, Candidate, SearchReport, Survivor

WEIGHED = 20
DICTATED = 3.0  # the weight from which the error has named the edit, however odd it looks


class Ranking:
    def __init__(
        self,
        actions: Sequence[Action],
        project: Project,
        refuted: Collection[str],
        findings: SearchReport,
        brief: Brief,
    ) -> None:
        self._actions, self._project, self._refuted, self._findings = actions, project, refuted, findings
        self._by_prior_alone = "ranking" in brief.without
        self._scores: dict[Candidate, float] = {}

    def order(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Likeliest first, without doubles and without those that the oracle has seen."""
        distinct: dict[str, Candidate] = {}
        for candidate in sorted(candidates, key=lambda one: -self.prior(one)):
            distinct.setdefault(edit_id(self._actions[candidate.action], candidate), candidate)
        return [candidate for identity, candidate in distinct.items() if identity not in self._refuted]

    def refine(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Best first, now by naturalness too. That is slow to work out, so only the leading ones get it."""
        return [*sorted(candidates[:WEIGHED], key=lambda one: -self.score(one)), *candidates[WEIGHED:]]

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
        for breach in breaches(before, after, text_of(action.probe, self._project)):
            self._findings.refused.append((candidate, breach.message))
            return False
        self._findings.survivors.append(Survivor(candidate, self.score(candidate), mends, reveals))
        return True

    def prior(self, candidate: Candidate) -> float:
        return self._actions[candidate.action].chance * candidate.change.weight


def splice_of(action: Action, candidate: Candidate) -> Splice:
    return action.site.source.splice(candidate.change.start, candidate.change.end, candidate.change.text)


def edit_id(action: Action, candidate: Candidate) -> str:
    """The same for all the changes that give the same file."""
    source, change = action.site.source, candidate.change
    text = (
        f"{source.path}\0{source.text[: change.start]}{change.text}{source.text[change.end :]}{change.elsewhere or ''}"
    )
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
