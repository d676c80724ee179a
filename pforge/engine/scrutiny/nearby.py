"""Runs a test on inputs near its own, and says how two versions of the code differ there."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import NamedTuple

from ..code.project import Project
from ..protocol.outcomes import ADDRESS, Outcome
from ..suite.watchdog import Stalled
from ..trials.generation import definition_of
from ..trials.trial_context import TrialContext
from .perturb import SEE, Perturbation, Probe, is_literal

LONGEST_VALUE = 200
ENDING = -1
Sighting = tuple[int, str]  # a check's number and what it saw, or ENDING and how the test was cut short


class Difference(NamedTuple):
    input: str
    ours: str  # such as "gives 3" or "raises TypeError"
    theirs: str
    test: str  # a test that only our side passes, if one can be written


class NearbyTest:
    """Making one runs none of the project's code. Raises ValueError if the test is no plain function."""

    def __init__(self, context: TrialContext, project: Project, test: Outcome) -> None:
        item, replay = context.runner.items.get(test.key), context.replay_of(test)
        self._function = inspect.unwrap(getattr(item, "function", None))  # type: ignore[arg-type]
        first = self._function.__code__.co_firstlineno if inspect.isfunction(self._function) else 0
        definition = next((node for node in definition_of(test, project)[1] if node.lineno >= first), None)
        if not (item and replay and first and isinstance(definition, ast.FunctionDef)) or self._function.__closure__:
            raise ValueError(test.id)
        self.test, self._context, self._replay = test, context, replay
        frames = test.failure.frames if test.failure else []
        line = next((line for path, line in frames if path == test.file), definition.end_lineno or 0)
        self.probe = Probe(definition, item.callspec.params if hasattr(item, "callspec") else {}, line)
        self._can_be_kept = self.probe.is_whole and self._function is item.function
        self._codes: dict[Perturbation, CodeType] = {}

    def prepare(self, change: Perturbation) -> CodeType:
        """Compile the changed test. Done before a fork, that serves all the forks."""
        if change not in self._codes:
            module = compile(self.probe.watching(change), "<probe>", "exec", dont_inherit=True)
            self._codes[change] = next(code for code in module.co_consts if isinstance(code, CodeType))
        return self._codes[change]

    def watch(self, change: Perturbation) -> list[Sighting]:
        """What the test's checks see with one input changed. Call it in a fork."""
        seen: list[Sighting] = []
        setattr(builtins, SEE, lambda check, value: seen.append((check, ADDRESS.sub("", repr(value))[:2000])))
        original, self._function.__code__ = self._function.__code__, self.prepare(change)
        try:
            error = self._context.run(self._replay, 0.05 + (0 if self.test.hangs else 5 * self.test.seconds))
        finally:
            self._function.__code__ = original
        ending = "never ends" if isinstance(error, Stalled) else f"raises {type(error).__name__}"
        return [*seen, (ENDING, ending.replace("raises Failed", "raises nothing"))] if error else seen

    def difference(self, change: Perturbation, ours: list[Sighting], theirs: list[Sighting]) -> Difference:
        over = [(ENDING, "ends as the test expects")]
        our, their = next(pair for pair in zip(ours + over * 2, theirs + over * 2) if pair[0] != pair[1])
        check, name = max(our[0], their[0]), self._function.__name__
        subject = self.probe.subject(change, check) if check != ENDING else ""
        changed = f"{name} with {change.new} for {change.old}"
        once = [number for number, _ in ours].count(check) == 1 and our[0] != ENDING
        test = self.probe.asserting(change, check, our[1]) if once and self._can_be_kept and is_literal(our[1]) else ""
        where = subject if change.new in subject else f"{subject} in {changed}" if subject else changed
        return Difference(where, _said(our), _said(their), test if len(test) < 10 * LONGEST_VALUE else "")


def nearby_tests(context: TrialContext, project: Project, tests: Iterable[Outcome]) -> Iterator[NearbyTest]:
    for test in tests:
        with contextlib.suppress(ValueError, RecursionError):
            yield NearbyTest(context, project, test)


def _said(sighting: Sighting) -> str:
    return sighting[1] if sighting[0] == ENDING else f"gives {sighting[1][:LONGEST_VALUE]}"
