"""The only reader of the metric deltas, and the only author of E and H."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.messaging import amp
from pforge.messaging.records import COLLECTION
from pforge.orchestrator.efficiency import efficiency, entropy

HALFWAY = 0.5  # of a gap is closed when its test gets further


class EfficiencyAnalystAgent(BaseAgent):
    name = "efficiency_analyst"
    decides = True

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        state = context.state
        assert state.round.tick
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
