"""Finds the smallest set of recent changes without which the failing tests pass."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import NamedTuple

from ..code import history
from ..code.project import Project
from ..code.source import Source, Splice
from ..process import forks
from ..protocol.requests import Base
from ..suite.ddmin import smallest
from ..suite.observe import representatives
from ..suite.records import Plan, Run
from ..suite.runs import run_suite

MOST_TESTS = 8
FINDING_SHARE = 0.3  # the share of the time that may go into finding a green tree


class SuspectHunk(NamedTuple):
    source: Source
    hunk: history.Hunk

    @property
    def retraction(self) -> Splice:
        start, end = map(self.source.line_start, (self.hunk.lines.start, self.hunk.lines.stop))
        return self.source.splice(start, end, self.hunk.old)


class Regression(NamedTuple):
    base: int
    name: str
    hunks: list[SuspectHunk]  # within a file, the last comes first, so that each can be retracted in turn


def find(project: Project, run: Run, bases: list[Base], editable: set[str], plan: Plan) -> Regression | None:
    """Revert source hunks, never the tests. If time runs out, the result suffices but may not be minimal."""
    began, tests = forks.now(), representatives(run.failed())[:MOST_TESTS]
    reached = {path for test in run.failed() for path in test.lines} | run.imported.keys()
    reached |= {path for test in tests if test.failure for path, _ in test.failure.frames}
    keys = None if any(test.is_collection for test in tests) else [test.key for test in tests]
    plan = dataclasses.replace(plan, keys=keys, files=sorted({test.file for test in tests}), must_pass=keys or [])

    def mends(hunks: list[SuspectHunk]) -> bool:
        if (left := began + plan.seconds - forks.now()) <= 0:
            return False
        contents: dict[str, bytes] = {}
        for hunk in hunks:
            source = hunk.source
            contents[source.path] = hunk.retraction.apply(contents.get(source.path, source.data))
        with contextlib.ExitStack() as held:
            for path, data in contents.items():
                held.enter_context(project.checkout.holding(path, data))
            trial = run_suite(project.checkout, dataclasses.replace(plan, seconds=left))
        statuses = [trial.outcomes[key].status if key in trial.outcomes else "" for key in keys or []]
        return trial.complete and not (trial.error or trial.failed()) and set(statuses) <= {"passed"}

    tried: list[list[SuspectHunk]] = [[]]
    for number, base in enumerate(bases):
        hunks = []
        for path in sorted(base["files"].keys() & editable & reached):
            older, present = project.source(path, base["files"][path][0]), project.source(path)
            if present and not present.tree:  # unfinished work, which is not ours to take back
                return None
            if older and present:
                hunks += [SuspectHunk(present, hunk) for hunk in reversed(history.hunks(older, present))]
        if hunks not in tried and forks.now() < began + FINDING_SHARE * plan.seconds:
            tried.append(hunks)
            if mends(hunks):
                return Regression(number, base["name"], smallest(hunks, mends))
    return None
