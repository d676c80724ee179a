"""Says which edits of a patch are to blame for a dead end, and which a green patch can do without."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.records import Run
from pforge.orchestrator import choice, conflicts
from pforge.sandbox.engine import EngineLost
from pforge.storage.store import load
from pforge.validation.examination import fresh_run


class ConflictDetectorAgent(BaseAgent):
    name = "conflict_detector"
    capabilities = ("fs.read", "fs.write", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.ConflictSuspected)
        return Reply(
            [amp.ConflictFound(blamed=self._needless(context) if message.green else self._in_the_way(context))]
        )

    def without_engine(self, error: EngineLost) -> Reply:
        return Reply([amp.ConflictFound(blamed=[])])

    def _in_the_way(self, context: Context) -> list[str]:
        round_ = context.state.round
        merits = {edit.op_id: choice.worth(check.patch) for check in round_.path for edit in check.patch.edits}
        return conflicts.hitting_set(conflicts.hypergraph(round_, context.observation(round_.observation)), merits)

    def _needless(self, context: Context) -> list[str]:
        """The first edit without which all still passes. The planner asks again about what is left."""
        state, workspace = context.state, context.workspace
        edits, last = conflicts.edits_of(state.branch), state.branch[-1]
        passing = [test.key for test in load(workspace.store, Run, last.verdict.run).having("passed")]
        first = sorted({test.file for test in context.observation(state.rounds[0].observation).having("failed")})
        red = {one.tree for one in state.rounds}
        for op_id in dict.fromkeys(edit.op_id for edit in edits):
            tree = workspace.edited(context.request.tree, conflicts.without(edits, {op_id}))
            if tree not in red:
                run = fresh_run(workspace, tree, context.deadline, first=first, must_pass=passing)
                if not run.having("failed") and {test.key for test in run.having("passed")}.issuperset(passing):
                    return [op_id]
        return []
