"""The only reader of the metric deltas, and the only author of E and H."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.subscriptions import subscribers
from pforge.orchestrator.state import PuzzleState, Tidying
from pforge.planning.efficiency import burden, disorder, efficiency, entropy
from pforge.records.runs import COLLECTION

HALFWAY = 0.5  # of a gap is closed when its test gets further


class EfficiencyAnalystAgent(BaseAgent):
    name = "efficiency_analyst"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state = context.state
        assert state.round.tick
        if state.tidying:
            return self._of_the_pieces(message, state, state.tidying)
        edits = len(state.round.path)
        present, gain = efficiency(state.round.tick.gaps, edits, state.deltas), 0.0
        if isinstance(message, amp.SpecChecked) and not message.verdict.violations:
            # Tests that could not be collected were gaps too, and worse ones than they are now.
            mended, remaining = len(message.verdict.mended), len(message.verdict.remaining)
            hidden = any(key.endswith(COLLECTION) for key in message.verdict.mended)
            present = efficiency(remaining, edits + 1, state.deltas)
            closed = mended + hidden * remaining + HALFWAY * len(message.verdict.advanced)
            gain = present - efficiency(remaining + closed, edits, state.deltas)
        return Reply([amp.EffUpdated(efficiency=present, entropy=entropy(state.deltas), gain=gain)])

    def _of_the_pieces(self, message: amp.Payload, state: PuzzleState, tidying: Tidying) -> Reply:
        """It speaks once both finders have, and once only."""
        is_early = len(tidying.reports) < len(subscribers("TIDY.REQUESTED"))
        if isinstance(message, amp.PiecesFound) and (is_early or tidying.gains is not None):
            return Reply()
        mended = {edit.op_id for check in state.patches for edit in check.patch.edits}
        left = [one for one in tidying.pieces if not one.doubt and one.key not in mended]
        updated = amp.EffUpdated(
            efficiency=efficiency(0, 0, state.deltas) - burden(left),
            entropy=entropy(state.deltas) + disorder(left),
            gain=burden([one for one in tidying.pieces if one.key in mended]),
            gains={one.key: burden([one]) for one in tidying.pieces},
        )
        return Reply([updated])
