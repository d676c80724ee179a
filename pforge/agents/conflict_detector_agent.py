"""Finds the edits of a patch that are to blame for a violation or a dead end, or that a green patch can do without."""

import bisect

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.planning import conflicts, selection
from pforge.records.runs import Run
from pforge.sandbox.process import EngineLost
from pforge.storage.store import load
from pforge.tidy import planning
from pforge.tidy.check import examine_tidying
from pforge.tidy.edits import edits_for
from pforge.validation.patch_check import fresh_run


class ConflictDetectorAgent(BaseAgent):
    name = "conflict_detector"
    capabilities = ("fs.read", "fs.write", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.ConflictSuspected)
        if context.state.tidying:
            blamed = self._harmful_piece(message.refuted, context)
        elif check := context.state.round.checks.get(message.refuted):
            merits = {edit.op_id: -len(edit.data) for edit in check.patch.edits}
            blamed = conflicts.hitting_set([set(violation.op_ids) for violation in check.verdict.violations], merits)
        else:
            blamed = self._needless_edit(context) if message.green else self._blocking_edits(context)
        return Reply([amp.ConflictFound(blamed=blamed, refuted=message.refuted)])

    def without_engine(self, error: EngineLost) -> Reply:
        return Reply([amp.ConflictFound(blamed=[])])

    def _harmful_piece(self, refuted: str, context: Context) -> list[str]:
        """Bisects the pieces of a tidying for the first that turns a harmless set into a harmful one."""
        workspace, round_, tidying = context.workspace, context.state.round, context.state.tidying
        assert tidying
        keys = {edit.op_id for edit in round_.checks[refuted].patch.edits}
        pieces = [piece for piece in tidying.pieces if piece.key in keys]

        def harms(count: int) -> bool:
            if not (subset := planning.closed(pieces[:count])):
                return False
            tree = workspace.edited(round_.tree, edits_for(workspace, round_.tree, subset, context.deadline))
            dropped = [module for piece in subset for module in piece.modules]
            verdict = examine_tidying(workspace, round_.observation, tree, context.deadline, None, dropped)
            return bool(verdict.violations)

        return [pieces[bisect.bisect_left(range(1, len(pieces)), True, key=harms)].key]

    def _blocking_edits(self, context: Context) -> list[str]:
        round_ = context.state.round
        merits = {edit.op_id: selection.worth(check.patch) for check in round_.path for edit in check.patch.edits}
        return conflicts.hitting_set(conflicts.hypergraph(round_, context.observation(round_.observation)), merits)

    def _needless_edit(self, context: Context) -> list[str]:
        """The first edit without which all still passes. The planner asks again about what is left."""
        state, workspace = context.state, context.workspace
        edits, last = conflicts.edits_of(state.branch), state.branch[-1]
        passing = [test.key for test in load(workspace.store, Run, last.verdict.run).having("passed")]
        first = sorted({test.file for test in context.observation(state.rounds[0].observation).having("failed")})
        red_trees = {round_.tree for round_ in state.rounds}
        for op_id in dict.fromkeys(edit.op_id for edit in edits):
            tree = workspace.edited(context.request.tree, conflicts.without(edits, {op_id}))
            if tree not in red_trees:
                run = fresh_run(workspace, tree, context.deadline, first=first, must_pass=passing)
                if not run.having("failed") and {test.key for test in run.having("passed")}.issuperset(passing):
                    return [op_id]
        return []
