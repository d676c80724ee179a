"""Migrates the source, runs the failing tests, and repeats that. Then it compares the result with the old behaviour."""

from __future__ import annotations

import base64
import dataclasses
from collections.abc import Iterable

from ...code.project import Project
from ...code.source import Source
from ...process import forks
from ...protocol import replies, requests
from ...protocol.outcomes import Failure
from ...strategies.edit_context import joined
from ...suite.records import Plan as RunPlan
from ...trials.records import Brief
from . import behaviour, calls, members, renames
from .lookup import INSTALLED
from .plan import Plan, Versions

MOST_STEPS = 6
ENOUGH_SECONDS = 1.0  # for a trial in which a test has failed: the next step needs only that failure
Texts = dict[str, Source]  # the files that differ from the tree


def planned(sources: list[Source], failure: Failure, versions: Versions) -> Plan:
    """Every change of the failure's library, or of Python, that the evidence covers."""
    plan = Plan(sources, failure, versions)
    renames.follow(plan)
    if failure.library:
        calls.follow_keywords(plan)
        calls.follow_advice(plan)
        members.follow(plan)
    return plan


def migrate(project: Project, brief: Brief, request: requests.Migrate) -> replies.Migrate:
    failure = brief.tests[request["test"]].failure
    assert failure
    return _Migration(project, brief, request).run(failure)


@dataclasses.dataclass
class _Attempt:
    texts: Texts
    plans: list[Plan]
    recording: behaviour.Recording

    @property
    def failures(self) -> list[Failure]:
        return [test.failure for test in self.recording.run.failed() if test.failure]


class _Migration:
    def __init__(self, project: Project, brief: Brief, request: requests.Migrate) -> None:
        self._project, self._brief, self._options = project, brief, request["options"]
        self._versions = Versions(forks.now() + request["seconds"], request["previous"], request["oldest"])

    def run(self, failure: Failure) -> replies.Migrate:
        first = planned(self._sources({}), failure, self._versions)
        nothing: replies.Migrate = {"files": [], "reasons": [], "evidence": [], "doubts": [], "leaves": 0}
        if self._versions.previous and not first.has_met_it:
            return nothing
        best = self._in_steps(first)
        if self._versions.previous and (not best or best.failures):
            renames.follow_kept_copy(plan := Plan(self._sources({}), failure, self._versions))
            other = self._attempt(None, plan)
            best = other if other and not other.failures else best
        if not best:
            return nothing
        steps = [step for plan in best.plans for step in plan.steps]
        agreed, differences = self._compared(best)
        return {
            "files": [{"path": one.path, "data": base64.b64encode(one.data).decode()} for one in best.texts.values()],
            "reasons": [(step.path, step.line, step.reason) for step in steps],
            "evidence": [*dict.fromkeys(step.evidence for step in steps), *agreed],
            "doubts": list(dict.fromkeys([*differences, *(doubt for plan in best.plans for doubt in plan.doubts)])),
            "leaves": len(best.failures),
        }

    def _in_steps(self, first: Plan) -> _Attempt | None:
        """One error may hide the next. Another library's is left to the next round, which fetches that library."""
        done = self._attempt(None, first)
        for _ in range(MOST_STEPS):
            if not done:
                break
            ours = {one.message: one for one in done.failures if one.library == first.library and self._is_new(one)}
            plans = (planned(self._sources(done.texts), one, self._versions) for one in list(ours.values())[:3])
            if not (further := next(filter(None, (self._attempt(done, plan) for plan in plans)), None)):
                break
            done = further
        return done

    def _is_new(self, failure: Failure) -> bool:
        is_in_the_source = any(path in self._brief.editable for path, _ in failure.frames)
        return is_in_the_source and bool(failure.gone or (failure.library and failure.kind == "AttributeError"))

    def _attempt(self, before: _Attempt | None, plan: Plan) -> _Attempt | None:
        """None if the plan changes nothing, or time runs out."""
        texts, pieces = dict(before.texts if before else {}), plan.pieces()
        for source in (source for source in plan.sources if any(piece[0] == source.path for piece in pieces)):
            whole = joined(source.text, [piece[1:] for piece in pieces if piece[0] == source.path])
            data = source.data
            for start, end, text in sorted({piece[1:] for piece in pieces if piece[0] == source.path}, reverse=True):
                data = source.splice(start, end, text).apply(data)
            texts[source.path] = Source(source.path, data)
            if not texts[source.path].tree or texts[source.path].text != source.replaced(*whole):
                return None
        recording = self._record(texts.values(), INSTALLED) if pieces else None
        return _Attempt(texts, [*(before.plans if before else []), plan], recording) if recording else None

    def _compared(self, attempt: _Attempt) -> tuple[list[str], list[str]]:
        """What speaks for the patch and against it, after a run of the old code on the previous version."""
        previous, originals = self._versions.previous, list(filter(None, map(self._project.source, attempt.texts)))
        if not previous or not (old := self._record(originals, previous["folder"], share=0.4)):
            return [], []
        passed = {test.id for test in old.run.outcomes.values() if test.status == "passed"}
        passed &= {test.id for test in attempt.recording.run.outcomes.values() if test.status == "passed"}
        pairs = [pair for pair in behaviour.pairs(old.results, attempt.recording.results) if pair.test in passed]
        differing = [pair for pair in pairs if pair.old != pair.new]
        if differing and (
            again := self._record(originals, previous["folder"], share=0.4)
        ):  # a value may vary by itself
            varying = {pair[:2] for pair in behaviour.pairs(old.results, again.results) if pair.old != pair.new}
            pairs, differing = ([pair for pair in all_ if pair[:2] not in varying] for all_ in (pairs, differing))
        if differing or not pairs:
            return [], [pair.described(previous["name"]) for pair in differing[:1]]
        calls_return = "1 call returns what it" if len(pairs) == 1 else f"{len(pairs):,} calls return what they"
        return [f"{calls_return} did with {previous['name']}"], []

    def _record(self, sources: Iterable[Source], folder: str, share: float = 1.0) -> behaviour.Recording | None:
        """Runs the files that had a failure. If one could not be collected, it may have kept others from it."""
        failed = [test for test in self._brief.tests.values() if test.status == "failed"]
        plan = RunPlan(share * (self._versions.deadline - forks.now()), **self._options)
        plan.enough = ENOUGH_SECONDS if folder == INSTALLED else plan.enough
        plan.files = None if any(test.is_collection for test in failed) else sorted({test.file for test in failed})
        return behaviour.record(self._project.checkout, plan, list(sources), folder)

    def _sources(self, texts: Texts) -> list[Source]:
        paths = (path for path in self._brief.editable if path.endswith(".py"))
        return list(filter(None, (texts.get(path) or self._project.source(path) for path in paths)))
