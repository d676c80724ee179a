"""A site under suspicion. Its score follows from its evidence, by the weights in the table of learned figures."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ..code.sites import Site
from ..protocol import learned

NOTABLE = math.log(1.5)  # evidence that adds more than this to a score's logarithm is shown to the user


@dataclass
class Suspect:
    site: Site
    tests: int  # a bit for each test that the site can affect
    evidence: dict[str, float] = field(default_factory=dict)
    witnesses: list[str] = field(default_factory=list)
    at_import: bool = False  # it takes effect while the project is imported
    chance: float = 0.0  # its share of all the scores, once they are known

    @property
    def score(self) -> float:
        return math.exp(learned.weighted_sum(learned.table("suspects"), self.evidence))

    def note(self, feature: str, witness: str = "", amount: float = 1.0) -> None:
        self.evidence[feature] = self.evidence.get(feature, 0.0) + amount
        is_notable = learned.table("suspects").get(feature, 0.0) * self.evidence[feature] > NOTABLE
        if witness and is_notable and witness not in self.witnesses:
            self.witnesses.append(witness)
