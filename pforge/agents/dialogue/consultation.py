"""The fixer's dialogue with a model. Nothing that the model says counts until the sandbox has judged it."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from pforge.agents.base_agent import Context
from pforge.agents.dialogue import briefing, instructions, lookups, second_opinion
from pforge.errors import PForgeError
from pforge.llm.meter import Unavailable
from pforge.llm.texts import Answer, Message, Replacement, cut, lookups_in, quoted, replacements_in, verdict_in
from pforge.messaging import amp
from pforge.planning import conflicts
from pforge.records.observation import Observation
from pforge.records.patches import MODEL, SUCCESSOR, Edit, Opinion, Survivor
from pforge.records.runs import Run
from pforge.records.verdicts import Verdict
from pforge.snapshots import text_edits
from pforge.storage.store import load, save
from pforge.updates.check import examine_update
from pforge.updates.edits import editable_tests
from pforge.validation.observing import observe, patience, suspects_of
from pforge.validation.patch_check import check_patch, rejection, seconds_until
from pforge.validation.protection import can_be_added

MOST_TURNS, MOST_ATTEMPTS, MOST_LOOKUPS, MOST_FILES, LONGEST_REASON = 6, 3, 5, 6, 300
NEARBY_SECONDS, NEARBY_SITES = 6.0, 12
SCORE = 1.0  # a patch that has been through the whole suite goes to the oracle before any other
REASON = "as a model wrote it"
REPAIRED = "The model's own lines did not pass, and the search has changed one of them."
UNCOMPARED = "It replaces a migration that was in doubt, and has not been compared with the previous version."


class Attempt(NamedTuple):
    edits: list[Edit]
    tree: str
    verdict: Verdict
    doubts: Sequence[str] = ()

    @property
    def holds(self) -> bool:
        return bool(self.verdict.mended) and not self.verdict.violations

    @property
    def is_whole(self) -> bool:
        return self.holds and not self.verdict.remaining


class Consultation:
    """Asks for a repair, for an update of the tests, or for a second opinion on the job's patch."""

    def __init__(self, context: Context, task: amp.FixTask) -> None:
        self._context, self._workspace, self._round = context, context.workspace, context.state.round
        self._observation, self._tree = (
            context.observation(self._round.observation),
            self._workspace.tree(self._round.tree),
        )
        self._deadline = None if context.deadline is None else context.started + task.until
        self._doubted = context.state.patches if task.source == "opinion" else []
        self._updates_tests = context.request.goal == "update"
        self._attempts: list[Attempt] = []
        self._opinion: Opinion | None = None
        self._judged = 0

    def run(self) -> amp.FixReport:
        trouble, model, began = "", None, time.monotonic()
        try:
            model, opening = self._context.model(), self._opening()
            system = instructions.UPDATE if self._updates_tests else instructions.REPAIR
            messages = [Message("user", opening.text)]
            for _ in range(MOST_TURNS):
                answer = model.ask(system, messages, self._deadline, opening.code)
                feedback = self._respond(answer)
                if not feedback or len(self._attempts) >= MOST_ATTEMPTS:
                    break
                messages += [Message("assistant", answer.text.strip() or "(nothing)"), Message("user", feedback)]
        except Unavailable as error:
            trouble = str(error)
        survivors, (calls, tokens) = self._survivors(), (model.calls, model.tokens) if model else (0, 0)
        refusals = [(tried.edits[0], first) for tried in self._attempts for first in tried.verdict.violations[:1]]
        return amp.FixReport(
            judged=self._judged,
            survivors=survivors,
            opinion=self._opinion,
            refused=[(edit, violation.witness) for edit, violation in refusals if violation.constraint != "tests"],
            spend=amp.Spend(calls=calls, tokens=tokens, seconds=time.monotonic() - began, trouble=trouble),
        )

    def _opening(self) -> briefing.Briefing:
        edits = conflicts.edits_of(self._doubted)
        is_its_own = bool(edits) and all(edit.strategy == MODEL for edit in edits)  # it has seen the other suspects
        opening = briefing.opening(self._context, self._observation, [(e.path, e.line) for e in edits], is_its_own)
        return (
            opening._replace(text=f"{opening.text}\n\n{second_opinion.question(self._context)}") if edits else opening
        )

    def _survivors(self) -> list[Survivor]:
        held = [attempt for attempt in self._attempts if (attempt.is_whole if self._doubted else attempt.holds)]
        if not held:
            return []
        best = min(held, key=lambda attempt: len(attempt.verdict.remaining))
        # What a better patch adds to one that passes is, by its nature, more than the tests need.
        edits, _, verdict, doubts = best if self._doubted else self._minimal(best)
        if any(check.patch.doubts and check.patch.edit.strategy == SUCCESSOR for check in self._doubted):
            doubts = [*doubts, UNCOMPARED]
        mends, leaves, overrules = len(verdict.mended), len(verdict.remaining), bool(self._doubted)
        return [
            Survivor(edits=edits, score=SCORE, mends=mends, leaves=leaves, doubts=list(doubts), overrules=overrules)
        ]

    def _respond(self, answer: Answer) -> str:
        """The feedback for the model, or an empty string once the dialogue is over."""
        if answer.cut_off:  # its last block may be missing, and the others make no sense without it
            return "Your answer was cut off, and none of it was used. Answer more briefly: only the blocks."
        if replacements := replacements_in(answer.text):
            try:
                return self._try(self._diff(self._files(replacements), REASON))
            except PForgeError as error:
                return f"{error} None of your blocks was used."
        if wishes := lookups_in(answer.text):
            more = f"\n\nOnly the first {MOST_LOOKUPS} were answered." if wishes[MOST_LOOKUPS:] else ""
            return "\n\n".join(self._look_up(*wish) for wish in wishes[:MOST_LOOKUPS]) + more
        if self._doubted and (verdict := verdict_in(answer.text)):
            reason = cut(verdict[1], LONGEST_REASON) or "it gives no reason."
            self._opinion = Opinion(confirms=verdict[0] == "CONFIRM", reason=reason)
            return ""
        return "Your answer had no SEARCH/REPLACE block, and no line in one of the other forms."

    def _look_up(self, verb: str, what: str) -> str:
        workspace, round_ = self._workspace, self._round
        if verb != "RUN":
            return (lookups.show if verb == "SHOW" else lookups.find)(workspace, round_.tree, what)
        trees = {"RUN": round_.tree, **({"With the patch": self._doubted[-1].tree} if self._doubted else {})}
        test = briefing.leading_tests(self._observation)[0].key
        return "\n".join(
            f"{title}:\n{lookups.run(workspace, tree, round_.observation, test, what, self._deadline)}"
            for title, tree in trees.items()
        )

    def _try(self, edits: list[Edit]) -> str:
        if self._doubted and self._workspace.edited(self._round.tree, edits) == self._doubted[-1].tree:
            self._opinion = Opinion(confirms=True)
            return ""
        if not edits or edits[0].op_id in {*self._round.checks, *(tried.edits[0].op_id for tried in self._attempts)}:
            raise PForgeError("That changes nothing, or has been tried before.")
        if self._doubted:
            self._opinion = Opinion(confirms=False, reason="it would write another patch, which has not held.")
        attempt = self._judge(edits)
        only_fails = all(violation.constraint == "tests" for violation in attempt.verdict.violations)
        is_near = only_fails and not attempt.is_whole and not self._updates_tests
        self._attempts.append((is_near and self._nearby(attempt)) or attempt)
        return "" if self._attempts[-1].is_whole else self._complaint(attempt)

    def _files(self, replacements: Sequence[Replacement]) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for path, old, new in replacements:
            if not self._may_edit(path):
                raise PForgeError(
                    f"{path} is not a {'test' if self._updates_tests else 'source'} file that you may change."
                )
            data = files.get(path) or self._workspace.read(self._tree, path)
            old, new = text_edits.unmasked(text_edits.text_of(path, data), old, new)
            files[path] = text_edits.replaced(path, data, old, new)
        return files

    def _may_edit(self, path: str) -> bool:
        observation, protect = self._observation, self._context.request.settings.protect
        if self._updates_tests:
            return path in editable_tests(self._workspace, observation)
        return path in observation.editable or can_be_added(self._tree, path, observation.test_code, protect)

    def _diff(self, files: dict[str, bytes], reason: str) -> list[Edit]:
        sides = {path: (self._workspace.read(self._tree, path), data) for path, data in files.items()}
        return text_edits.edits_between(sides, reason, MODEL)

    def _judge(self, edits: list[Edit]) -> Attempt:
        workspace, parent, observation = self._workspace, self._round.tree, self._round.observation
        tree, self._judged = workspace.edited(parent, edits), self._judged + 1
        if self._updates_tests:
            return Attempt(edits, tree, examine_update(workspace, observation, tree, self._deadline))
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
                return attempt._replace(doubts=[REPAIRED])
        return None

    def _search(self, tree: str, lines: set[tuple[str, int]]) -> list[Survivor]:
        workspace, editable = self._workspace, self._observation.editable
        wait, seconds = min(patience(workspace.request.settings), 5), seconds_until(self._deadline) / 2
        with workspace.engine(tree) as engine:
            run, trace = observe(engine, tree, seconds, trusted=False, patience=wait)
            if run.error or not run.having("failed"):
                return []
            suspects = suspects_of(engine, tree, trace, editable, {})
        near = [suspect for suspect in suspects if (suspect.path, suspect.line) in lines and suspect.probes]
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
        """Drop each file that the tests do not need. Within a file, a hunk may mend a case that no test has."""
        for path in list(dict.fromkeys(edit.path for edit in attempt.edits))[:MOST_FILES]:
            rest = [edit for edit in attempt.edits if edit.path != path]
            if rest and seconds_until(self._deadline) and (smaller := self._judge(rest)).holds:
                as_good = smaller.verdict.complete and set(smaller.verdict.remaining) <= set(attempt.verdict.remaining)
                attempt = smaller._replace(doubts=attempt.doubts) if as_good else attempt
        return attempt
