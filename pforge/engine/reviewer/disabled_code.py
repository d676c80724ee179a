"""Finds code that a patch has disabled: it is behind a new guard or condition, and no test reaches it any more."""

from __future__ import annotations

import ast
import dataclasses
from collections import Counter
from collections.abc import Iterator

from ..code import history
from ..code.project import Project
from ..code.sites import EXITS, Site, sites_of
from ..code.source import Source
from ..rules.patch_rules import Breach
from ..suite.records import Plan
from ..suite.runs import run_suite
from ..trials.records import Brief

FIRST_TRIED = 25  # tests; most often one of the cheapest shows that the code still runs
IDLE_SECONDS = 0.25
Behind = tuple[Site, range, str]  # a statement, the lines that it may disable, and the words for that


def disabled_code(project: Project, brief: Brief, before: Source, after: Source, plan: Plan) -> list[Breach]:
    behind = [*_behind_guards(before, after), *_behind_conditions(before, after), *_behind_yields(before, after)]
    tests = brief.through(after.path, {site.name for site, _, _ in behind})
    batches = [batch for batch in (tests[:FIRST_TRIED], tests[FIRST_TRIED:]) if batch]
    for batch in batches if tests and brief.complete else [*batches[:1], []]:
        if not behind:
            break
        chosen = {"keys": [test.key for test in batch], "files": sorted({test.file for test in batch})} if batch else {}
        run = run_suite(project.checkout, dataclasses.replace(plan, trace=True, idle=IDLE_SECONDS, **chosen))  # type: ignore[arg-type]
        ran = set(run.imported.get(after.path, ()))
        ran.update(*(outcome.lines.get(after.path, ()) for outcome in run.outcomes.values()))
        behind = [suspect for suspect in behind if run.complete and ran.isdisjoint(suspect[1])]
    message = "{}, so it only switches code off"
    return [Breach("behaviour-deleted", lines.start, message.format(why)) for _, lines, why in behind]


def _behind_guards(before: Source, after: Source) -> Iterator[Behind]:
    new_lines = {line for hunk in history.hunks(before, after) if not hunk.old for line in hunk.lines}
    for site in sites_of(after).values():
        is_guard = isinstance(site.node, ast.If) and isinstance(site.node.body[-1], EXITS)
        if is_guard and site.line in new_lines and site.node is not site.block[-1]:
            rest = range(site.node.end_lineno + 1, site.block[-1].end_lineno + 1)
            yield site, rest, "no test gets past its new guard"


def _behind_conditions(before: Source, after: Source) -> Iterator[Behind]:
    def statements(source: Source) -> Counter[tuple[str, str]]:
        edited = (site for site in sites_of(source).values() if site.line in changed[source])
        return Counter((site.name, ast.dump(site.node)) for site in edited)

    changed = {after: {line for hunk in history.hunks(before, after) for line in hunk.lines}}
    changed[before] = {line for hunk in history.hunks(after, before) for line in hunk.lines}
    moved = statements(before) & statements(after)
    for site in sites_of(after).values():
        under_new_if = site.parent and isinstance(site.parent.node, ast.If) and site.parent.line in changed[after]
        if under_new_if and site.line in changed[after] and moved[site.name, ast.dump(site.node)]:
            yield site, site.lines, "no test meets its new condition"


def _behind_yields(before: Source, after: Source) -> Iterator[Behind]:
    def yielding(source: Source) -> list[Site]:
        return [site for site in sites_of(source).values() if site.find(ast.Yield, ast.YieldFrom)]

    generators = {site.name for site in yielding(before)}
    for site in yielding(after):
        if site.name not in generators:
            yield site, site.lines, "no test runs the generator that it makes"
