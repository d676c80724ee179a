"""Learns the risk β that an edit will not be kept, and marks (pheromones) on functions where edits were or were not."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pforge.engine.protocol import learned
from pforge.orchestrator.state import PuzzleState, Round
from pforge.records.memory import Lesson
from pforge.records.patches import Edit
from pforge.records.planning import Outlook

USUAL_RISK, PRIOR_VARIANCE = 0.3, 1.0
# Marks are in the logarithm of a line's chance. Those of kept edits are fitted, but no history records the others.
NOT_KEPT = {"mark": 0.7, "strongest": 1.5, "decay": 0.85}
LEAD_MARK, WAVE_DECAY = 1.2, 0.8
STRONGEST_MARK = max(NOT_KEPT["strongest"], learned.table("predictor")["strongest"])


def features(path: str, strategy: str) -> list[str]:
    return [f"module {path}", f"strategy {strategy}"]


def function_key(path: str, function: str) -> str:
    return f"{path}::{function}"


def risk(weights: dict[str, float], names: Sequence[str]) -> float:
    odds = USUAL_RISK / (1 - USUAL_RISK) * math.exp(sum(weights.get(name, 0.0) for name in names))
    return odds / (1 + odds)


def strength(ages: Iterable[int], figures: Mapping[str, float]) -> float:
    """The mark that edits in one function leave together. An edit's age is the number of jobs since."""
    return min(figures["mark"] * sum(figures["decay"] ** age for age in ages), figures["strongest"])


def _marks(lessons: Sequence[Lesson]) -> dict[str, float]:
    jobs = list(dict.fromkeys(lesson.job for lesson in reversed(lessons)))
    ages, marks = defaultdict[tuple[str, bool], list[int]](list), defaultdict[str, float](float)
    for lesson in lessons:
        ages[function_key(lesson.path, lesson.function), lesson.kept].append(jobs.index(lesson.job))
    for (name, kept), found in ages.items():
        marks[name] += strength(found, learned.table("predictor")) if kept else -strength(found, NOT_KEPT)
    return dict(marks)


def learn(lessons: Sequence[Lesson]) -> Outlook:
    """Online Bayesian logistic regression: one Newton step for each lesson, on a diagonal Gaussian posterior."""
    means, precisions = defaultdict[str, float](float), defaultdict[str, float](lambda: 1 / PRIOR_VARIANCE)
    for lesson in lessons:
        names = features(lesson.path, lesson.strategy)
        expected = risk(means, names)
        for name in names:
            precisions[name] += expected * (1 - expected)
            means[name] += ((not lesson.kept) - expected) / precisions[name]
    return Outlook(weights=means, marks=_marks(lessons))


def lessons_of(state: PuzzleState) -> list[Lesson]:
    """The edits that the oracle has refuted, and those that the backtracker has retracted."""
    checks = [round_.checks[op_id] for round_ in state.rounds for op_id in sorted(round_.refuted())]
    refuted = [check.patch.edit for check in checks if not check.verdict.violations[0].is_untried]
    edits = [*refuted, *(edit for edit in state.retracted if all(edit.op_id != known.op_id for known in refuted))]
    return [] if state.tidying else [Lesson(**dict(edit), job=state.job, kept=False) for edit in edits]


def favour(outlook: Outlook, edit: Edit) -> float:
    """A factor for a survivor's score, which is 1 where nothing has been learnt."""
    kept = (1 - risk(outlook.weights, features(edit.path, edit.strategy))) / (1 - USUAL_RISK)
    return kept * math.exp(outlook.marks.get(function_key(edit.path, edit.function), 0.0))


def added_risk(outlook: Outlook, path: str) -> float:
    """What a module's history adds to the risk that an action there is wasted."""
    return max(risk(outlook.weights, features(path, "")) - USUAL_RISK, 0.0) / 4


def lead_marks(round_: Round) -> dict[int, float]:
    """Marks on the suspects at which a lead has made a test pass. They fade with every wave."""
    answered = round_.answered()
    latest = max((task.wave for task, _ in answered), default=0)
    return {
        task.actions[index].suspect: LEAD_MARK * WAVE_DECAY ** (latest - task.wave)
        for task, report in answered
        for index, _ in report.leads
    }
