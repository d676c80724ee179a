"""Learns the risk β that an edit will not be kept, and marks (pheromones) on functions where edits were or were not."""

import math
from collections import defaultdict
from collections.abc import Sequence

from pforge.orchestrator.state import PuzzleState, Round
from pforge.records.memory import Lesson
from pforge.records.patches import Edit
from pforge.records.planning import Outlook

USUAL_RISK, PRIOR_VARIANCE = 0.3, 1.0
MARK, STRONGEST_MARK = 0.7, 1.5  # in the logarithm of a line's chance
JOB_DECAY, WAVE_DECAY = 0.85, 0.8
LEAD_MARK = 1.2


def features(path: str, strategy: str) -> list[str]:
    return [f"module {path}", f"strategy {strategy}"]


def function_key(path: str, function: str) -> str:
    return f"{path}::{function}"


def risk(weights: dict[str, float], names: Sequence[str]) -> float:
    odds = USUAL_RISK / (1 - USUAL_RISK) * math.exp(sum(weights.get(name, 0.0) for name in names))
    return odds / (1 + odds)


def learn(lessons: Sequence[Lesson]) -> Outlook:
    """Online Bayesian logistic regression: one Newton step for each lesson, on a diagonal Gaussian posterior."""
    means, precisions = defaultdict[str, float](float), defaultdict[str, float](lambda: 1 / PRIOR_VARIANCE)
    jobs, marks = list(dict.fromkeys(lesson.job for lesson in reversed(lessons))), defaultdict[str, float](float)
    for lesson in lessons:
        names = features(lesson.path, lesson.strategy)
        expected = risk(means, names)
        for name in names:
            precisions[name] += expected * (1 - expected)
            means[name] += ((not lesson.kept) - expected) / precisions[name]
        strength = MARK * JOB_DECAY ** jobs.index(lesson.job)
        marks[function_key(lesson.path, lesson.function)] += strength if lesson.kept else -strength
    bounded = {name: max(min(mark, STRONGEST_MARK), -STRONGEST_MARK) for name, mark in marks.items()}
    return Outlook(weights=means, marks=bounded)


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
