"""Goes back to the last snapshot that has no blamed edit, prunes the branch, and keeps the innocent edits."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.planning import conflicts


class BacktrackerAgent(BaseAgent):
    name = "backtracker"
    capabilities = ("fs.read", "fs.write")
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.ConflictFound)
        state = context.state
        branch = [*state.round.path, state.round.checks[message.refuted]] if message.refuted else state.branch
        has_blame = [any(edit.op_id in message.blamed for edit in check.patch.edits) for check in branch]
        if not any(has_blame):
            return Reply([amp.BacktrackCompleted(round=state.current)])
        depth = has_blame.index(True)
        number, later = [*state.round.ancestors, state.current][depth], conflicts.edits_of(branch[depth:])
        innocent = [] if state.tidying else conflicts.without(later, message.blamed)  # the planner picks pieces anew
        done = amp.BacktrackCompleted(
            round=number,
            pruned=branch[depth].patch.op_id,
            retracted=[edit for edit in later if edit.op_id in message.blamed],
            innocent=branch[-1].patch.model_copy(update={"edits": innocent, "site": None}) if innocent else None,
            tree=context.workspace.edited(state.rounds[number].tree, innocent) if innocent else "",
        )
        return Reply([done])
