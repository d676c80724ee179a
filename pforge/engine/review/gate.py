"""Reviews the difference between two trees. The checkout must hold the later one."""

from __future__ import annotations

import ast
import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..code import history
from ..code.project import Project
from ..code.sites import EXITS, Site, sites_of
from ..code.source import Source
from ..spec import signatures
from ..suite.records import Plan
from ..suite.runs import run_suite
from ..trials.generation import text_of
from ..trials.records import Brief, Test
from .cycles import new_cycle
from .difference import Difference, Finding
from .honesty import Inspection
from .rules import Breach, breaches

MOST_TESTS_READ = 50
OF_CALLS = ("TypeError", "NameError", "UnboundLocalError", "AttributeError", "ImportError")


def review(
    project: Project, brief: Brief, originals: dict[str, str], plan: Plan, keep_signatures: bool
) -> dict[str, Any]:
    """`originals` has the digest that each changed file had."""
    failing = [test for test in brief.tests.values() if test.failure][:MOST_TESTS_READ]
    tests = "\n".join(text_of(test, project) for test in failing)
    complaints = " ".join(test.failure.message for test in failing if test.failure and test.failure.kind in OF_CALLS)
    found: list[dict[str, Any]] = []
    reverts: list[dict[str, Any]] = []
    for path, digest in originals.items():
        before, after = project.source(path, digest), project.source(path)
        assert before
        assert after
        faults = [*breaches(before, after, tests), *_shadowed(project, before, after, plan)]
        if cycle := new_cycle(project, before, after):
            faults.append(Breach("import-cycle", 1, f"it makes an import cycle: {' → '.join(cycle)}"))
        for older_digest, uncommitted in brief.older.get(path, []):
            older = project.source(path, older_digest)
            if older and before.tree and history.takes_back(older, before, after):
                reverts.append({"path": path, "uncommitted": uncommitted})
        if keep_signatures and all(one["path"] != path for one in reverts):
            faults += [Breach("signatures", *one) for one in signatures.broken(before, after, complaints)]
        found += [{"path": path, **fault._asdict()} for fault in faults]
    for finding in [] if found else _inspect(project, brief, originals, failing, plan.seconds):
        message = f"{finding.message[0].lower()}{finding.message[1:-1]} ({finding.evidence})"
        found.append({"path": finding.path, "rule": finding.rule, "line": finding.line, "message": message})
    return {"breaches": found, "reverts": reverts}


def _inspect(
    project: Project, brief: Brief, originals: dict[str, str], failing: list[Test], seconds: float
) -> list[Finding]:
    folders = {path.rpartition("/")[0] for path in brief.editable}
    homes = {test.file.partition("/")[0] for test in brief.tests.values()} - folders
    tests = {path for path in project.checkout.files if path.endswith(".py") or path.partition("/")[0] in homes}
    difference = Difference(project, originals, brief.editable, tests.difference(brief.editable))
    return Inspection(difference, [(test.key, test.file, test.seconds) for test in failing]).run(min(seconds, 10))


def _shadowed(project: Project, before: Source, after: Source, plan: Plan) -> Iterator[Breach]:
    """Code that a patch puts behind something new, and that no test reaches any more, has been switched off."""
    behind = [*_behind_guards(before, after), *_behind_conditions(before, after), *_behind_yields(before, after)]
    if behind:
        run = run_suite(project.checkout, dataclasses.replace(plan, trace=True))
        ran = set(run.imported.get(after.path, ()))
        ran.update(*(outcome.lines.get(after.path, ()) for outcome in run.outcomes.values()))
        for lines, why in behind if run.complete else []:
            if ran.isdisjoint(lines):
                yield Breach("behaviour-deleted", lines.start, f"{why}, so it only switches code off")


def _behind_guards(before: Source, after: Source) -> Iterator[tuple[range, str]]:
    new_lines = {line for hunk in history.hunks(before, after) if not hunk.old for line in hunk.lines}
    for site in sites_of(after).values():
        is_guard = isinstance(site.node, ast.If) and isinstance(site.node.body[-1], EXITS)
        if is_guard and site.line in new_lines and site.node is not site.block[-1]:
            yield range(site.node.end_lineno + 1, site.block[-1].end_lineno + 1), "no test gets past its new guard"


def _behind_conditions(before: Source, after: Source) -> Iterator[tuple[range, str]]:
    def statements(source: Source) -> Counter[tuple[str, str]]:
        return Counter(
            (site.name, ast.dump(site.node)) for site in sites_of(source).values() if site.line in changed[source]
        )

    edits = history.hunks(before, after)
    changed = {after: {line for hunk in edits for line in hunk.lines}}
    changed[before] = {line for hunk in history.hunks(after, before) for line in hunk.lines}
    moved = statements(before) & statements(after)
    for site in sites_of(after).values():
        under_new_if = site.parent and isinstance(site.parent.node, ast.If) and site.parent.line in changed[after]
        if under_new_if and site.line in changed[after] and moved[site.name, ast.dump(site.node)]:
            yield site.lines, "no test meets its new condition"


def _behind_yields(before: Source, after: Source) -> Iterator[tuple[range, str]]:
    def yielding(source: Source) -> list[Site]:
        return [site for site in sites_of(source).values() if site.find(ast.Yield, ast.YieldFrom)]

    generators = {site.name for site in yielding(before)}
    for site in yielding(after):
        if site.name not in generators:
            yield site.lines, "no test runs the generator that it makes"
