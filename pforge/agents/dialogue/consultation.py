"""The fixer's dialogue with a model. Nothing that the model says counts until the sandbox has judged it."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from pforge.agents.base_agent import Context
from pforge.agents.dialogue import briefing
from pforge.errors import PForgeError
from pforge.llm.meter import Unavailable
from pforge.llm.texts import Answer, Message, Replacement, lookups_in, quoted, replacements_in
from pforge.messaging import amp
from pforge.records.observation import Observation
from pforge.records.patches import MODEL, Edit, Survivor
from pforge.records.runs import Run
from pforge.records.verdicts import Verdict
from pforge.snapshots import text_edits
from pforge.storage.store import load, save
from pforge.validation.observing import observe, patience
from pforge.validation.patch_check import check_patch, rejection, seconds_until

MOST_TURNS, MOST_ATTEMPTS, MOST_LOOKUPS, MOST_HUNKS = 6, 3, 5, 12
NEARBY_SECONDS, NEARBY_SITES = 6.0, 12
SCORE = 1.0  # a patch that has been through the whole suite goes to the oracle before any other
REASON = "as a model wrote it"


class Attempt(NamedTuple):
    edits: list[Edit]
    tree: str
    verdict: Verdict

    @property
    def holds(self) -> bool:
        return bool(self.verdict.mended) and not self.verdict.violations

    @property
    def is_whole(self) -> bool:
        return self.holds and not self.verdict.remaining


class Consultation:
    def __init__(self, context: Context, until: float) -> None:
        self._context, self._workspace, self._round = context, context.workspace, context.state.round
        self._observation = context.observation(self._round.observation)
        self._tree, self._deadline = self._workspace.tree(self._round.tree), context.started + until
        self._attempts: list[Attempt] = []
        self._judged = 0

    def run(self) -> amp.FixReport:
        trouble, model = "", None
        try:
            model = self._context.model()
            messages = [Message("user", briefing.opening(self._context, self._observation))]
            for _ in range(MOST_TURNS):
                answer = model.ask(briefing.SYSTEM, messages, self._deadline)
                feedback = self._respond(answer)
                if not feedback or len(self._attempts) >= MOST_ATTEMPTS:
                    break
                messages += [Message("assistant", answer.text.strip() or "(nothing)"), Message("user", feedback)]
        except Unavailable as error:
            trouble = str(error)
        held = [attempt for attempt in self._attempts if attempt.holds]
        survivors = []
        if held:
            edits, _, verdict = self._minimal(min(held, key=lambda attempt: len(attempt.verdict.remaining)))
            survivors = [Survivor(edits=edits, score=SCORE, mends=len(verdict.mended), leaves=len(verdict.remaining))]
        refusals = [(tried.edits[0], first) for tried in self._attempts for first in tried.verdict.violations[:1]]
        return amp.FixReport(
            judged=self._judged,
            survivors=survivors,
            refused=[(edit, violation.witness) for edit, violation in refusals if violation.constraint != "tests"],
            spend=amp.Spend(calls=model.calls if model else 0, tokens=model.tokens if model else 0, trouble=trouble),
        )

    def _respond(self, answer: Answer) -> str:
        """The feedback for the model, or an empty string once its patch mends every test."""
        if answer.cut_off:  # its last block may be missing, and the others make no sense without it
            return "Your answer was cut off, and none of it was used. Answer more briefly: only the blocks."
        if not (replacements := replacements_in(answer.text)):
            lookups = lookups_in(answer.text)[:MOST_LOOKUPS]
            shown = (briefing.more(self._workspace, self._round.tree, *lookup) for lookup in lookups)
            return "\n\n".join(shown) or "Your answer had no SEARCH/REPLACE block, and no SHOW or FIND line."
        try:
            edits = self._edits(self._files(replacements))
        except PForgeError as error:
            return f"{error} None of your blocks was used."
        attempt = self._judge(edits)
        violations = attempt.verdict.violations
        is_near = not attempt.is_whole and all(violation.constraint == "tests" for violation in violations)
        self._attempts.append((is_near and self._nearby(attempt)) or attempt)
        return "" if self._attempts[-1].is_whole else self._complaint(attempt)

    def _files(self, replacements: Sequence[Replacement]) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for path, old, new in replacements:
            if path not in self._observation.editable:
                raise PForgeError(f"{path} is not a source file that you may change.")
            data = files.get(path) or self._workspace.read(self._tree, path)
            old, new = text_edits.unmasked(text_edits.text_of(path, data), old, new)
            files[path] = text_edits.replaced(path, data, old, new)
        return files

    def _edits(self, files: dict[str, bytes]) -> list[Edit]:
        edits = self._diff(files, REASON)
        tried = {*self._round.checks, *(attempt.edits[0].op_id for attempt in self._attempts)}
        if not edits or edits[0].op_id in tried:
            raise PForgeError("That changes nothing, or has been tried before.")
        return edits

    def _diff(self, files: dict[str, bytes], reason: str) -> list[Edit]:
        sides = {path: (self._workspace.read(self._tree, path), data) for path, data in files.items()}
        return text_edits.edits_between(sides, reason, MODEL)

    def _judge(self, edits: list[Edit]) -> Attempt:
        workspace, parent, observation = self._workspace, self._round.tree, self._round.observation
        tree, self._judged = workspace.edited(parent, edits), self._judged + 1
        verdict = rejection(workspace, tree) or check_patch(workspace, observation, parent, tree, self._deadline)
        return Attempt(edits, tree, verdict)

    def _complaint(self, attempt: Attempt) -> str:
        verdict = attempt.verdict
        failing = load(self._workspace.store, Run, verdict.run).having("failed") if verdict.run else []
        facts = [*(violation.witness for violation in verdict.violations[:5]), *map(briefing.failure_of, failing[:4])]
        again = "It has been taken back. Give the whole patch again, for the files as you were first shown them."
        return f"Your patch does not hold:\n{quoted(chr(10).join(facts))}\n{again}"

    def _nearby(self, miss: Attempt) -> Attempt | None:
        """Searches the lines that the model wrote for the one slip that keeps them from passing."""
        patched = self._workspace.tree(miss.tree)
        written = {
            (path, line)
            for path in {edit.path for edit in miss.edits}
            for hunk in text_edits.hunks(self._workspace.read(patched, path), self._workspace.read(self._tree, path))
            for line in range(hunk.line, hunk.line + len(hunk.old.splitlines()))
        }
        for survivor in self._search(miss.tree, written)[:2]:
            tree = self._workspace.tree(self._workspace.edited(miss.tree, survivor.edits))
            files = {path: self._workspace.read(tree, path) for path in self._tree.differences(tree)}
            edits = self._diff(files, f"{REASON}, with one repair: {survivor.edit.reason}")
            if edits and (attempt := self._judge(edits)).is_whole:
                return attempt
        return None

    def _search(self, tree: str, lines: set[tuple[str, int]]) -> list[Survivor]:
        workspace, editable = self._workspace, self._observation.editable
        wait, seconds = min(patience(workspace.request.settings), 5), seconds_until(self._deadline) / 2
        with workspace.engine(tree) as engine:
            run, trace = observe(engine, tree, seconds, trusted=False, patience=wait)
            if run.error or not run.having("failed"):
                return []
            found = engine.locate(
                tree=tree,
                seconds=NEARBY_SECONDS,
                trace=trace,
                editable=editable,
                older={},
                bases=[],
                blame_seconds=0,
                options={"patience": wait},
                watched=[],
            )
        near = [suspect for suspect in found["suspects"] if (suspect.path, suspect.line) in lines and suspect.probes]
        observation = save(workspace.store, Observation(**dict(run), editable=editable))
        actions = [
            suspect.action(suspect.probes[0], depth, cold=False, skip=0, take=1000)
            for depth in (0, 1)
            for suspect in near[:NEARBY_SITES]
        ]
        if not actions:
            return []
        with workspace.engine(tree, observation) as engine:
            seconds = min(NEARBY_SECONDS, seconds_until(self._deadline) / 2)
            answer = engine.search(
                tree=tree, seconds=seconds, observation=observation, actions=actions, refuted=[], partial=False
            )
        report = amp.FixReport.model_validate(answer)
        self._judged += report.judged
        return sorted((patch for patch in report.survivors if not patch.leaves), key=lambda patch: -patch.score)

    def _minimal(self, attempt: Attempt) -> Attempt:
        """Drop each hunk that the tests do not need."""
        for edit in attempt.edits[:MOST_HUNKS]:
            rest = [kept for kept in attempt.edits if kept is not edit]
            if rest and time.time() < self._deadline and (smaller := self._judge(rest)).holds:
                as_good = smaller.verdict.complete and set(smaller.verdict.remaining) <= set(attempt.verdict.remaining)
                attempt = smaller if as_good else attempt
        return attempt
