"""What the planner hands out, and the figures that it goes by."""

from pforge.records.base import Record


class Action(Record):
    """Try `take` of the candidates of one depth at one suspect, after the first `skip`, on one failing test."""

    suspect: int
    probe: str
    depth: int
    cold: bool = False
    skip: int = 0
    take: int = 1_000_000


class Outlook(Record):
    """What the predictor has learnt."""

    weights: dict[str, float] = {}  # of the features in the log-odds of β
    marks: dict[str, float] = {}  # pheromones, by `path::function`


class Deltas(Record):
    """What one activation changed in the puzzle's metrics."""

    waste: float = 0.0  # lost engines, and survivors that a fresh process refutes

    def __add__(self, other: "Deltas") -> "Deltas":
        return Deltas(waste=self.waste + other.waste)
