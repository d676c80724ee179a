"""Runs the failing tests, updates the check at which each fails, and repeats that until they pass."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
from collections.abc import Collection, Iterator, Sequence

from ..code.project import Project
from ..code.sites import sites_of
from ..code.source import Source
from ..process import forks
from ..protocol import replies, requests
from ..protocol.outcomes import Failure, Outcome
from ..suite.records import Plan, Run
from ..suite.runs import run_suite
from ..trials.records import Brief
from . import doctests, errors, interface, values
from .checks import Check, Files, Proposal, site_on

# A call that no longer fits its signature comes first, so that its wrong result is never expected.
PROPOSERS = (interface.signatures, interface.renames, values.equalities, errors.exceptions, values.predicates)
Texts = dict[str, Source]  # the files that differ from the tree
Batch = list[tuple[Outcome, Proposal]]


def update_tests(project: Project, brief: Brief, request: requests.UpdateTests) -> replies.UpdateTests:
    """A test that cannot be brought to pass is left as it was."""
    deadline, left_alone = forks.now() + request["seconds"], set[str]()
    updater = _Updater(project, brief, request, deadline, left_alone)
    while stuck := updater.run():
        left_alone |= stuck
        updater = _Updater(project, brief, request, deadline, left_alone)
    return {
        "updates": [{"path": one.path, "data": base64.b64encode(one.data).decode()} for one in updater.texts.values()],
        "reasons": updater.reasons,
    }


class _Updater:
    def __init__(
        self,
        project: Project,
        brief: Brief,
        request: requests.UpdateTests,
        deadline: float,
        left_alone: Collection[str],
    ) -> None:
        self._project, self._brief, self._deadline, self._left_alone = project, brief, deadline, left_alone
        self._editable, self._plan = request["editable"], Plan(0, **request["options"])
        self._tried: set[object] = set()
        self.texts: Texts = {}
        self.reasons: list[tuple[str, int, str]] = []

    def run(self) -> set[str]:
        """Returns the keys of the tests that were changed and still fail."""
        run, is_careful, changed = self._run({}), False, set[str]()
        while forks.now() < self._deadline and (batch := self._batch(run, 1 if is_careful else len(run.outcomes))):
            texts = self._with(batch)
            trial = self._run(texts)
            kept = [pair for pair in batch if self._has_helped(*pair, texts, trial)]
            if self._breaks_a_test(trial):
                if batch[1:]:  # any of them may be to blame
                    is_careful = True
                    self._tried.difference_update(_identity(*pair) for pair in batch)
                    continue
                kept = []
            if kept:
                changed.update(test.key for test, _ in kept)
                self.reasons += [self._described(proposal) for _, proposal in kept]
                self.texts = self._with(kept)
                run = trial if kept == batch else self._run(self.texts)
        return {test.key for test in run.failed() if test.key in changed}

    def _source(self, path: str, texts: Texts) -> Source | None:
        return texts.get(path) or self._project.source(path)

    def _described(self, proposal: Proposal) -> tuple[str, int, str]:
        path, start, *_ = proposal.pieces[0]
        source = self._source(path, self.texts)
        return path, source.line_of(start) if source else 0, proposal.reason

    def _batch(self, run: Run, most: int) -> Batch:
        """For each failing test its likeliest untried proposal, unless that is in the way of another."""
        batch: Batch = []
        files = self._files()
        for test in run.failed():
            if len(batch) >= most or test.key in self._left_alone or self._has_passed(test):
                continue
            untried = (
                one for one in self._proposals(test, files) if one.pieces and _identity(test, one) not in self._tried
            )
            proposal = next(untried, None)
            if proposal and not any(_overlap(proposal, other) for _, other in batch):
                self._tried.add(_identity(test, proposal))
                batch.append((test, proposal))
        return batch

    def _proposals(self, test: Outcome, files: Files) -> Iterator[Proposal]:
        def run_with(proposal: Proposal) -> Failure | None:
            found = self._run(self._with([(test, proposal)]), test).outcomes.get(test.key)
            return found.failure if found else None

        failure, document = test.failure, self._source(test.file, self.texts)
        assert failure
        if failure.kind == "DoctestFailure" and document and test.file in self._editable:
            yield from doctests.examples(document, failure)
        for path, line in reversed(failure.frames):
            source = next((source for source in files.tests if source.path == path), None)
            if source and (site := site_on(source, line)):
                yield from (
                    one for proposer in PROPOSERS for one in proposer(Check(test, failure, site, files, run_with))
                )

    def _files(self) -> Files:
        project, brief = self._project, self._brief
        tests = (path for path in self._editable if path.endswith(".py") and path not in brief.editable)
        older = (
            (path, blob) for path, versions in brief.older.items() for blob, _ in versions if path in brief.editable
        )
        changes = ((project.source(path, blob), project.source(path)) for path, blob in older)
        return Files(
            project,
            list(filter(None, (self._source(path, self.texts) for path in tests))),
            list(filter(None, map(project.source, brief.editable))),
            [(before, after) for before, after in changes if before and after],
        )

    def _with(self, batch: Batch) -> Texts:
        texts, pieces = dict(self.texts), [piece for _, proposal in batch for piece in proposal.pieces]
        for path in {piece[0] for piece in pieces}:
            source = self._source(path, self.texts)
            assert source
            data = source.data
            for _, start, end, text in sorted({piece for piece in pieces if piece[0] == path}, reverse=True):
                with contextlib.suppress(UnicodeError):  # the file's encoding has no such character
                    data = source.splice(start, end, text).apply(data)
            texts[path] = Source(path, data)
        return texts

    def _run(self, texts: Texts, only: Outcome | None = None) -> Run:
        """The files that had a failure, and those that have been changed."""
        tests = self._brief.tests.values()
        files = {test.file for test in tests if test.status == "failed" or test.file in texts}
        plan = dataclasses.replace(self._plan, seconds=self._deadline - forks.now())
        plan.files, plan.keys = ([only.file], [only.key]) if only else (sorted(files), None)
        plan.files = None if any(file.endswith("conftest.py") for file in files) else plan.files
        with contextlib.ExitStack() as held:
            for path, source in texts.items():
                held.enter_context(self._project.checkout.holding(path, source.data))
            return run_suite(self._project.checkout, plan)

    def _has_passed(self, test: Outcome) -> bool:
        """Before any update, or now and then."""
        return test.key in self._brief.tests and self._brief.tests[test.key].status in ("passed", "flaky")

    def _breaks_a_test(self, trial: Run) -> bool:
        is_new = (test.is_collection and test.key not in self._brief.tests for test in trial.failed())
        return any(is_new) or any(map(self._has_passed, trial.failed()))

    def _has_helped(self, test: Outcome, proposal: Proposal, texts: Texts, trial: Run) -> bool:
        """Whether the test passes now, or fails for another reason."""
        later = trial.outcomes.get(test.key)
        if not (later and later.failure and test.failure):
            return later.status == "passed" if later else test.is_collection and trial.complete
        if self._place(test.failure, self.texts) != self._place(later.failure, texts):
            return True
        is_unsteady = proposal.pins in later.failure.compared  # it is expected now, and the result has changed again
        said = [(failure.kind, failure.compared or failure.message) for failure in (test.failure, later.failure)]
        return said[0] != said[1] and not is_unsteady and later.failure.kind != "NameError"

    def _place(self, failure: Failure, texts: Texts) -> Sequence[object]:
        """Where a test fails, in a form that stays the same when lines are added above."""
        places: list[object] = [failure.message] if failure.kind == "DoctestFailure" else []
        for path, line in failure.frames:
            source = self._source(path, texts)
            if source and path not in self._brief.editable and (site := site_on(source, line)):
                places.append([one for one in sites_of(source).values() if one.name == site.name].index(site))
        return places


def _identity(test: Outcome, proposal: Proposal) -> object:
    return (test.key.partition("#")[0], proposal.reason) if proposal.once else (test.key, proposal.pieces)


def _overlap(first: Proposal, second: Proposal) -> bool:
    return any(a[0] == b[0] and a[1] <= b[2] and b[1] <= a[2] for a in first.pieces for b in second.pieces)
