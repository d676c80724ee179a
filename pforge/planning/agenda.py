"""Lists the actions that are still open in a round, by priority.

An action tries one depth of candidates at one suspect line. Its priority P is its estimated chance of finding the
fix, divided by its cost in seconds in the worst quarter of cases (the CVaR).
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pforge.engine.protocol.outcomes import Outcome
from pforge.engine.protocol.suspects import Suspect
from pforge.orchestrator.state import Round
from pforge.planning import risk
from pforge.records.observation import Observation
from pforge.records.planning import Action, Outlook


class Depth(NamedTuple):
    share: float  # of the faults at a site, how many this depth mends
    size: int  # how many candidates it typically holds
    top_score: float  # the score of a good candidate, as a multiple of its site's chance
    seconds: float  # to generate the candidates


DEPTHS = (
    Depth(0.6, 35, 1.0, 0.008),
    Depth(0.25, 160, 0.2, 0.03),
    Depth(0.1, 500, 0.01, 0.04),
    Depth(0.05, 1200, 0.001, 0.05),
)
TRIAL_SECONDS = {"swap": 0.0004, "fork": 0.012, "cold": 0.3}
OTHER_PROBE = 0.08  # a second failing test helps only where two faults meet
AT_IMPORT_TOO = 0.15  # the chance that a warm trial has missed an effect that the line had during import
FIRST_COLD_WINDOW = 4
SCREENED_SECONDS, SCREENED_WINDOW = 0.015, 64  # for cold candidates that can be tried in forks at an import
OVERRUN, TAIL = 10.0, 0.25
COLD_ONLY_ENTROPY = 0.5  # from this H on, refuted lines are tried in cold processes only


class Option(NamedTuple):
    action: Action
    chance: float  # that it finds the fix
    cost: float  # the CVaR, in seconds
    potential: float  # the score that its best survivor might have

    @property
    def priority(self) -> float:
        return self.chance / self.cost


def cvar(cost: float, overrun_risk: float) -> float:
    """The mean cost in the worst quarter of outcomes, for an action that may overrun tenfold."""
    return cost * (1 + (OVERRUN - 1) * min(overrun_risk / TAIL, 1))


class Agenda:
    def __init__(
        self, round_: Round, observation: Observation, flaky: set[str], entropy: float, outlook: Outlook
    ) -> None:
        self._suspects, self._tests, self._flaky = observation.suspects, observation.by_key(), flaky
        self._routes: dict[tuple[int, str], str] = {}
        self._sizes: dict[tuple[int, str, int], int] = {}
        self._deepest: dict[tuple[int, str], int] = {}
        self._screened: set[tuple[str, str]] = set()  # files, each with a test
        self._tried: Counter[tuple[int, str, int, bool]] = Counter()
        refuted = round_.refuted()
        self._refuted_lines = {(edit.path, edit.line) for op_id in refuted for edit in round_.checks[op_id].patch.edits}
        self._outlook = outlook
        self._lead_marks = {} if "predictor" in observation.without else risk.lead_marks(round_)
        self._cold_only = entropy >= COLD_ONLY_ENTROPY
        for task, report in round_.answered():
            # A shard that stopped at its first survivors has more to give if none of them has held.
            best = [patch for patch in report.survivors if not patch.leaves] or report.survivors
            reopened = report.more and best and all(patch.op_id in refuted for patch in best)
            for index, action in enumerate(task.actions):
                target = action.suspect, action.probe
                if report.screened and action.cold:
                    self._screened.add((self._suspects[action.suspect].path, action.probe))
                if report.routes:
                    self._routes[target], self._sizes[*target, action.depth] = report.routes[index], report.sizes[index]
                    if not report.deeper[index]:
                        self._deepest[target] = min(action.depth, self._deepest.get(target, len(DEPTHS)))
                if not reopened:
                    key = *target, action.depth, action.cold
                    self._tried[key] = max(self._tried[key], action.skip + action.take)

    def options(self) -> list[Option]:
        """Highest priority first."""
        found = [
            option
            for index, suspect in enumerate(self._suspects)
            for rank, probe in enumerate(key for key in suspect.probes if key not in self._flaky)
            for option in self._options_at(index, suspect, self._tests[probe], OTHER_PROBE if rank else 1.0)
        ]
        return sorted(found, key=lambda option: -option.priority)

    def _options_at(self, index: int, suspect: Suspect, probe: Outcome, weight: float) -> Iterator[Option]:
        target, refuted = (index, probe.key), (suspect.path, suspect.line) in self._refuted_lines
        route = "cold" if probe.is_collection or (refuted and self._cold_only) else self._routes.get(target, "swap")
        overrun = 0.01 + 0.02 * suspect.in_loop + 0.1 * refuted + risk.added_risk(self._outlook, suspect.path)
        mark = self._outlook.marks.get(risk.function_key(suspect.path, suspect.function), 0.0)
        weight *= math.exp(mark + self._lead_marks.get(index, 0.0))
        routes = [(route, weight)]
        if suspect.imported and route != "cold" and target in self._routes:
            routes.append(("cold", weight * AT_IMPORT_TOO))
        for route, factor in routes:
            cold, offered = route == "cold", 0
            start, each, window_size = 0.0, TRIAL_SECONDS[route], FIRST_COLD_WINDOW
            if cold and (suspect.path, probe.key) in self._screened and not refuted:
                start, each, window_size = each, SCREENED_SECONDS, SCREENED_WINDOW
            for number, depth in enumerate(DEPTHS[: self._deepest.get(target, len(DEPTHS)) + 1]):
                size, skip = self._sizes.get((*target, number), depth.size), self._tried[*target, number, cold]
                if skip >= size or offered == (1 if cold else 2):
                    continue
                take = max(skip, window_size) if cold else size
                # The candidates come likeliest first, and their chances fall roughly as 1/rank.
                mass = min(math.log((1 + skip + take) / (1 + skip)) / math.log(1 + size), 1.0)
                cost = depth.seconds + start + min(take, size - skip) * (each + probe.cost)
                window = {"skip": skip, "take": take} if cold else {}
                action = Action(suspect=index, probe=probe.key, depth=number, cold=cold, **window)
                chance = suspect.chance * factor
                offered += 1
                potential = chance * depth.top_score / (1 + skip)
                yield Option(action, chance * depth.share * mass, cvar(cost, overrun), potential)
