"""Reviews the difference between two trees. The checkout must hold the later one."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Iterator
from typing import Any

from ..code import history
from ..code.project import Project
from ..code.sites import sites_of
from ..code.source import Source
from ..suite.records import Plan
from ..suite.runs import run_suite
from ..trials.generation import text_of
from ..trials.records import Brief
from .cycles import new_cycle
from .rules import EXITS, Breach, breaches

MOST_TESTS_READ = 50


def review(project: Project, brief: Brief, originals: dict[str, str], plan: Plan) -> dict[str, Any]:
    """`originals` has the digest that each changed file had."""
    failing = [test for test in brief.tests.values() if test.failure][:MOST_TESTS_READ]
    tests = "\n".join(text_of(test, project) for test in failing)
    found, reverts = [], []
    for path, digest in originals.items():
        before, after = project.source(path, digest), project.source(path)
        assert before
        assert after
        faults = [*breaches(before, after, tests), *_shadowed(project, before, after, plan)]
        if cycle := new_cycle(project, before, after):
            faults.append(Breach("import-cycle", 1, f"it makes an import cycle: {' → '.join(cycle)}"))
        found += [{"path": path, **fault._asdict()} for fault in faults]
        for older_digest, uncommitted in brief.older.get(path, []):
            older = project.source(path, older_digest)
            if older and before.tree and history.takes_back(older, before, after):
                reverts.append({"path": path, "uncommitted": uncommitted})
    return {"breaches": found, "reverts": reverts}


def _shadowed(project: Project, before: Source, after: Source, plan: Plan) -> Iterator[Breach]:
    """A new guard that no test ever gets past has not handled a case: it has switched the rest off."""
    new_lines = {line for hunk in history.hunks(before, after) if not hunk.old for line in hunk.lines}
    guards = [
        site
        for site in sites_of(after).values()
        if site.line in new_lines
        and isinstance(site.node, ast.If)
        and isinstance(site.node.body[-1], EXITS)
        and site.node is not site.block[-1]
    ]
    if guards:
        run = run_suite(project.checkout, dataclasses.replace(plan, trace=True))
        ran = set(run.imported.get(after.path, ())).union(
            *(one.lines.get(after.path, ()) for one in run.outcomes.values())
        )
        for guard in guards if run.complete else []:
            if ran.isdisjoint(range(guard.node.end_lineno + 1, guard.block[-1].end_lineno + 1)):
                yield Breach(
                    "behaviour-deleted", guard.line, "no test gets past its new guard, so it only switches code off"
                )
