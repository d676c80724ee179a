"""The engine's operations on order: cleaning up after polluters, and looking for an order in which a test fails."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterator

from ..code.project import Project
from ..code.source import Source
from ..process import forks
from ..protocol import replies, requests
from ..protocol.outcomes import UNKNOWN_POLLUTERS, Outcome
from ..suite.records import Plan, Run
from ..suite.runs import run_suite
from ..trials.records import Brief
from . import in_source, in_tests, polluters
from .in_tests import CleanUp
from .session import Session, in_session

MOST_ROUNDS, MOST_TRIED = 6, 8


def clean_up(project: Project, brief: Brief, request: requests.CleanUp) -> replies.UpdateTests:
    """Edits either the source or the tests, never both. The source comes first, if the request allows it."""
    for editable in filter(None, [request["sources"], request["tests"]]):
        with contextlib.ExitStack() as held:
            cleaner = _Cleaner(project, brief, request, editable, held)
            cleaner.run()
        if cleaner.contents:
            encoded = {path: base64.b64encode(data).decode() for path, data in cleaner.contents.items()}
            return {
                "updates": [{"path": path, "data": data} for path, data in encoded.items()],
                "reasons": cleaner.reasons,
            }
    return {"updates": [], "reasons": []}


class _Cleaner:
    def __init__(
        self, project: Project, brief: Brief, request: requests.CleanUp, editable: list[str], held: contextlib.ExitStack
    ) -> None:
        self._project, self._checkout, self._tests = project, project.checkout, brief.tests
        self._request, self._editable, self._held = request, editable, held
        self._deadline = forks.now() + request["seconds"]
        self.contents: dict[str, bytes] = {}
        self.reasons: list[tuple[str, int, str]] = []

    def run(self) -> None:
        victims = [test for test in self._tests.values() if test.status == "failed" and test.fails_after]
        keys = {test.key for test in victims}
        for _ in range(MOST_ROUNDS):
            edited = set(self.contents), len(self.reasons)
            for victim in (test for test in victims if test.leaks):
                # An edit has moved the lines of its file, so another leak there has to be found again.
                if not {path for leak in victim.leaks for path, _ in leak.frames} & (self.contents.keys() - edited[0]):
                    self._mend(victim)
            if len(self.reasons) == edited[1] or not self._request["thorough"]:
                return
            run = self._run()  # more tests may leak, and only the whole suite shows which
            victims = [test for test in run.failed() if test.key in keys]
            for test in victims:
                test.fails_after = UNKNOWN_POLLUTERS
            polluters.explain(self._checkout, run, self._plan())

    def _mend(self, victim: Outcome) -> None:
        """Keep the first proposal that saves the victim from all of its polluter's file, or else from the polluter."""
        culprits = [test for test in self._tests.values() if test.id in victim.fails_after]
        homes = {test.file for test in culprits}
        passing = [test for test in self._tests.values() if test.file in homes and test.status == "passed"]
        helpful = []
        for proposal, _ in zip(self._proposals(victim, culprits), range(MOST_TRIED)):
            if proposal.source.path not in self._editable or not (data := _applied(proposal)):
                continue
            with self._checkout.holding(proposal.source.path, data):
                if not _all_pass(self._run([*culprits, victim]), [*culprits, victim]):
                    continue
                run = self._run([*passing, *culprits, victim])
            if _all_pass(run, [*passing, victim]):
                helpful = [(proposal, data)]
                break
            helpful += [(proposal, data)] if _all_pass(run, passing) else []
        for (source, pieces, reason), data in helpful[:1]:
            self._held.enter_context(self._checkout.holding(source.path, data))
            self.contents[source.path] = data
            self.reasons.append((source.path, source.line_of(pieces[-1][0]), reason))

    def _proposals(self, victim: Outcome, culprits: list[Outcome]) -> Iterator[CleanUp]:
        if self._editable is self._request["sources"]:
            yield from (
                one for leak in victim.leaks for one in in_source.proposals(self._project, leak, self._editable)
            )
        elif culprits:
            yield from in_tests.proposals(self._project, victim.leaks, culprits[-1].file)

    def _plan(self) -> Plan:
        return Plan(self._deadline - forks.now(), **self._request["options"])

    def _run(self, tests: list[Outcome] | None = None) -> Run:
        plan = self._plan()
        if tests:
            plan.keys, plan.files = [test.key for test in tests], sorted({test.file for test in tests})
        return run_suite(self._checkout, plan)


def _applied(proposal: CleanUp) -> bytes:
    """Empty if the file's encoding cannot hold the new text."""
    source = proposal.source
    try:
        for start, end, text in sorted(proposal.pieces, key=lambda piece: piece[:2])[::-1]:
            source = Source(source.path, source.splice(start, end, text).apply(source.data))
    except UnicodeError:
        return b""
    return source.data


def _all_pass(run: Run, tests: list[Outcome]) -> bool:
    return all(test.key in run.outcomes and run.outcomes[test.key].status == "passed" for test in tests)


def failing_order(project: Project, request: requests.FailingOrder) -> list[str] | None:
    """The keys of the fewest tests after which the victim fails: none if it fails alone, and None if it never does."""

    def find(session: Session) -> list[str] | None:
        victim = request["victim"]
        if victim not in session.items or session.statuses([victim]) == ["failed"]:
            return [] if victim in session.items and polluters.bisect(session, [], victim, []) == [] else None
        for order in request["orders"]:
            earlier = [key for key in order if key in session.items and key != victim]
            if session.statuses([*earlier, victim])[-1] == "failed":
                return polluters.bisect(session, earlier, victim, earlier)
        return None

    project.checkout.suites_run += 1
    return in_session(project.checkout.tree, find, forks.now() + request["seconds"])
