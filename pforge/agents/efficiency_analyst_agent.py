"""Computes the efficiency E, the entropy H, and how much a checked patch or a tidied piece improves them."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.engine.protocol.outcomes import COLLECTION
from pforge.messaging import amp
from pforge.messaging.subscriptions import subscribers
from pforge.orchestrator.state import PuzzleState, Tidying
from pforge.planning.efficiency import efficiency, entropy

HALFWAY = 0.5  # the share of a gap that counts as closed when its test gets further


class EfficiencyAnalystAgent(BaseAgent):
    name = "efficiency_analyst"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state = context.state
        assert state.round.tick
        if state.tidying:
            return self._assess_pieces(message, state, state.tidying)
        edits = len(state.round.path)
        present, gain = efficiency(state.round.tick.gaps, edits), 0.0
        if isinstance(message, amp.SpecChecked) and not message.verdict.violations:
            # Tests that could not be collected were gaps too, so making them run counts as progress.
            mended, remaining = len(message.verdict.mended), len(message.verdict.remaining)
            hidden = any(key.endswith(COLLECTION) for key in message.verdict.mended)
            present = efficiency(remaining, edits + 1)
            closed = mended + (remaining if hidden else 0) + HALFWAY * len(message.verdict.advanced)
            gain = present - efficiency(remaining + closed, edits)
        return Reply([amp.EffUpdated(efficiency=present, entropy=entropy(state.deltas), gain=gain)])

    def _assess_pieces(self, message: amp.Payload, state: PuzzleState, tidying: Tidying) -> Reply:
        """Waits for the reports of both the misfit and the false piece agent, and answers them only once."""
        is_early = len(tidying.reports) < len(subscribers("TIDY.REQUESTED"))
        if isinstance(message, amp.PiecesFound) and (is_early or tidying.gains is not None):
            return Reply()
        mended = {edit.op_id for check in state.patches for edit in check.patch.edits}
        disorder = sum(piece.disorder for piece in tidying.pieces if not piece.doubt and piece.key not in mended)
        gains = {piece.key: piece.disorder for piece in tidying.pieces}
        total = entropy(state.deltas) + disorder
        return Reply([amp.EffUpdated(efficiency=-disorder, entropy=total, gain=0, gains=gains)])
