"""The routing table: which task of which agent hears each topic.

It is here and not in `tasks/`, because folding a journal and replaying a job need it too, and run without Celery.
"""

from typing import NamedTuple


class Subscription(NamedTuple):
    agent: str
    verb: str
    topics: tuple[str, ...]

    @property
    def task(self) -> str:
        return f"pforge.{self.agent}.{self.verb}"

    def delivery(self, message: str) -> str:
        """The id of one delivery: the message with this id, to this agent."""
        return f"{self.agent}:{message}"


SUBSCRIPTIONS = (
    Subscription("recovery", "prepare", ("JOB.OPENED",)),
    Subscription("observer", "observe", ("ENV.READY", "OBS.REQUESTED")),
    Subscription("efficiency_analyst", "assess", ("OBS.TICK", "PIECES.FOUND", "SPEC.CHECKED", "BACKTRACK.COMPLETED")),
    Subscription("predictor", "predict", ("EFF.UPDATED",)),
    Subscription("planner", "plan", ("BETA.UPDATED", "FIX.PATCH_APPLIED", "FIX.PATCH_REJECTED", "SCRUTINY.DONE")),
    Subscription("fixer", "search", ("FIX.TASK",)),
    Subscription("spec_oracle", "scrutinize", ("SCRUTINY.REQUESTED",)),
    Subscription("spec_oracle", "check", ("SPEC.REQUESTED",)),
    Subscription("spec_oracle", "review", ("REVIEW.REQUESTED",)),
    Subscription("conflict_detector", "blame", ("CONFLICT.SUSPECTED",)),
    Subscription("backtracker", "retract", ("CONFLICT.FOUND",)),
    Subscription("misfit", "measure", ("TIDY.REQUESTED",)),
    Subscription("false_piece", "find", ("TIDY.REQUESTED",)),
    Subscription("summarizer", "summarize", ("JOB.ENDED",)),
)
AGENTS = (*dict.fromkeys(subscription.agent for subscription in SUBSCRIPTIONS), "intent_router", "self_repair")


def subscribers(topic: str) -> list[Subscription]:
    return [subscription for subscription in SUBSCRIPTIONS if topic in subscription.topics]


def agents_for(goal: str) -> list[str]:
    """The agents that a job with this goal needs in order to finish."""
    needed = (agent for agent, _, topics in SUBSCRIPTIONS if goal == "tidy" or "TIDY.REQUESTED" not in topics)
    return list(dict.fromkeys(needed))
