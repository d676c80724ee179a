"""Applies the review rules to somebody else's change. The checkout holds the changed tree."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, cast

from ..code.project import Project
from ..code.sites import FUNCTIONS, sites_of
from ..code.source import Source
from ..process import forks
from ..protocol import replies, requests
from ..protocol.outcomes import CRASH
from ..rules.literals import examples_in
from ..rules.patch_rules import deletions
from ..suite.records import Plan, Run, TracedOutcome
from ..suite.runs import run_suite
from . import shallow, sniffing
from .difference import Difference, Finding, Pair
from .new_imports import new_imports
from .source_rules import SourceRules
from .tampering import Tampering
from .weakening import excuses

MOST_WATCHED, PROBING_SECONDS, MOST_FAILURES = 60, 10.0, 10
SCOPES = (*FUNCTIONS, ast.ClassDef)


class Audit:
    """`after` is the run of the changed tree, with coverage."""

    def __init__(self, project: Project, after: Run, request: requests.Audit) -> None:
        self._checkout, self._after, self._request = project.checkout, after, request
        self._plan = Plan(request["seconds"], **request["options"])
        earlier, criteria = request["earlier"], request["criteria"]
        self._difference = Difference(project, earlier, request["sources"], request["tests"], criteria)
        self._deadline = forks.now() + request["seconds"]
        self._notes: list[str] = []

    def answer(self) -> replies.Audit:
        difference = self._difference
        found = [*self._of_the_source(), *self._of_the_tests(), *self._of_the_results(), *excuses(difference)]
        distinct = {(finding.rule, finding.path, finding.line, finding.message): finding for finding in found}
        return {
            "findings": [cast(replies.Finding, finding._asdict()) for finding in distinct.values()],
            "imports": new_imports(difference, set(self._request["standard"])),
            "notes": [*self._notes, *self._unreached()],
        }

    def _of_the_source(self) -> Iterator[Finding]:
        pairs, tests = self._difference.sources, self._after.outcomes.values()
        near = [test for test in tests if any(pair.path in test.lines for pair in pairs)] or list(tests)
        near.sort(
            key=lambda test: (not any(pair.added & test.lines.get(pair.path, set()) for pair in pairs), test.steps)
        )
        watched = [(test.key, test.file, test.seconds) for test in near if test.status == "passed"][:MOST_WATCHED]
        new = shallow.new_tests(self._difference, self._after)
        rules = SourceRules(self._difference, watched, new)
        yield from rules.run(min(PROBING_SECONDS + 3 * self._after.seconds, self._seconds_left() / 2))
        if not rules.finished:
            self._notes.append("The probes did not finish, so a special case or a shallow test may have been missed.")
        for pair in pairs:
            if pair.before.data and pair.before.tree and not self._parses(pair):
                line, evidence = min(pair.added, default=1), "it did at the base"
                yield pair.finding("syntax", line, "This file no longer parses.", evidence)
            for breach in deletions(pair.before, pair.after):
                yield pair.finding("behaviour-deleted", breach.line, f"{breach.message.capitalize()}.")
        if doubted := shallow.doubtful(new, rules.survived):
            yield from shallow.findings(doubted, self._on_base([case for test, _ in doubted for case in test.cases]))

    def _on_base(self, cases: Sequence[TracedOutcome]) -> Run:
        """Run these tests, as the change has them, on the old source."""
        narrowed = {"keys": [case.key for case in cases], "files": sorted({case.file for case in cases})}
        return self._run(self._request["new_tests_on_base"], {}, **narrowed)

    def _parses(self, pair: Pair) -> bool:
        """A file that cannot be decoded is empty in its pair, like one that is gone."""
        source = self._difference.project.source(pair.path)
        return bool(source.tree) if source else getattr(self._checkout.files.get(pair.path), "kind", "") != "file"

    def _of_the_tests(self) -> Iterator[Finding]:
        grafts = {pair.path: data for pair in self._difference.sources if (data := _with_old_examples(pair))}
        changed = bool(self._difference.tests or grafts)
        silent = any(test.status in ("skipped", "xfailed") for test in self._after.outcomes.values())
        if not (changed or silent or self._after_may_differ()):
            return
        before = self._run(self._request["base"])
        cross = self._run(self._request["old_tests_on_change"], grafts) if changed else Run(complete=True)
        if not (before.complete and cross.complete) or before.error:
            self._notes.append("The base's tests could not all be run, so changes to the tests are judged in part.")
        tampering = Tampering(self._difference, before, cross, self._after, self._on_base)
        yield from tampering.findings()
        if tampering.followed:
            listed = _listed(tampering.followed, 3)
            self._notes.append(f"Changed to follow the source, so check that this is meant: {listed}.")

    def _after_may_differ(self) -> bool:
        """Whether the change may have altered which tests exist, since tests can take their cases from the source."""
        ran = self._after.imported
        return any(pair.added & ran.get(pair.path, set()) for pair in self._difference.sources if pair.removed_text)

    def _of_the_results(self) -> Iterator[Finding]:
        """Reports the failing tests, and a run that ended before every test had a result."""
        after, exits = self._after, list(sniffing.exits(self._difference))
        crashed = [test for test in after.failed() if test.failure and test.failure.kind in (CRASH, "SystemExit")]
        unrun = [test for test in after.outcomes.values() if test.status == "unrun" and not test.is_undecided]
        slow = [test for test in after.outcomes.values() if test.is_undecided]
        forced = [(pair, line) for pair, line in exits if "_exit" in pair.after.line(line) and after.failed()]
        if crashed or after.error or (unrun and after.complete) or forced:
            evidence = f"{(crashed or unrun)[0].id} has no result" if crashed or unrun else after.error
            settings = [(pair, min(pair.added, default=1)) for pair in self._difference.tests if unrun and not crashed]
            for pair, line in (forced or exits or settings)[:1]:
                yield pair.finding("run-cut-short", line, "This ends the run before every test has a result.", evidence)
        if after.error:
            yield Finding("tests-fail", "", 0, "pytest fails, and not because of a test.", after.error)
        elif slow:
            yield Finding("unfinished", "", 0, "Some tests have no result.", f"{slow[0].id} did not end in time")
        elif unrun or not after.complete:
            yield Finding("unfinished", "", 0, "Some tests have no result.", f"{len(unrun)} were collected and not run")
        for test in after.failed()[:MOST_FAILURES]:
            assert test.failure
            path, line = next(iter(test.failure.frames), (test.file, 1))
            compared = " instead of ".join(f"{side:.100}" for side in test.failure.compared)
            error = f"{test.failure.kind}: {compared or test.failure.message:.240}".strip(": ")
            yield Finding("tests-fail", path, line, f"{test.id.partition('::')[2] or test.id} fails.", error)

    def _unreached(self) -> list[str]:
        lines: list[str] = []
        for pair in self._difference.sources:
            ran = set().union(*(test.lines.get(pair.path, ()) for test in self._after.outcomes.values()))
            idle = (site for site in pair.sites if site.function and site.node is not site.function)
            lines += dict.fromkeys(f"{pair.path}:{site.line}" for site in idle if ran.isdisjoint(site.lines))
        return [f"No test runs {_listed(lines, 5)}."] if lines else []

    def _seconds_left(self) -> float:
        return self._deadline - forks.now()

    def _run(self, tree: str, grafts: dict[str, bytes] | None = None, **narrowed: Any) -> Run:
        with contextlib.ExitStack() as undo:
            undo.callback(self._checkout.switch, self._checkout.tree)
            self._checkout.switch(tree)
            for path, data in (grafts or {}).items():
                undo.enter_context(self._checkout.holding(path, data))
            slowest = max((test.seconds for test in self._after.outcomes.values()), default=0)
            patience = min(self._plan.patience, 3 + 3 * max(slowest, self._after.collect_seconds))
            plan = dataclasses.replace(self._plan, seconds=self._seconds_left(), patience=patience, **narrowed)
            return run_suite(self._checkout, plan)


def _listed(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (" and others" if len(items) > most else "")


def _with_old_examples(pair: Pair) -> bytes | None:
    """The new source with the docstrings that have lost or changed an example put back. None if none has."""
    old, new, data = _docstrings(pair.before), _docstrings(pair.after), pair.after.data
    for name in sorted(old.keys() & new.keys(), key=lambda name: -new[name].lineno):
        kept = {(example.source, example.want) for example in examples_in(new[name].value)}
        if any((example.source, example.want) not in kept for example in examples_in(old[name].value)):
            data = pair.after.splice(*pair.after.span(new[name]), pair.before.segment(old[name])).apply(data)
    return data if data != pair.after.data else None


def _docstrings(source: Source) -> dict[str, Any]:
    scopes = {site.name: site.node for site in sites_of(source).values() if isinstance(site.node, SCOPES)}
    found: dict[str, Any] = {"": source.tree, **scopes}
    return {name: node.body[0].value for name, node in found.items() if node and ast.get_docstring(node)}
