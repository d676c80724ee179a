"""The names of the tasks that answer no AMP message, and the queue of every task."""

from pforge.messaging.subscriptions import AGENTS

FIX, OPEN, MEND = "pforge.fix", "pforge.recovery.open", "pforge.self_repair.mend"
REVIEW, TIDY, ASK, CANCEL = "pforge.review", "pforge.tidy", "pforge.ask", "pforge.summarizer.cancel"
TICK, WARM_ENGINE = "pforge.observer.tick", "pforge.fixer.warm"
SWEEP, COLLECT, WARM_CACHES = "pforge.self_repair.sweep", "pforge.self_repair.collect", "pforge.self_repair.warm"

ENTRIES = (FIX, REVIEW, TIDY, ASK, OPEN, MEND)  # each may open a job, whose id is the task's
QUIET = (SWEEP, TICK)  # they come every few seconds, so Flower hears only of those that find work
JOB = "pforge_job"  # a header


def agent_of(task: str) -> str:
    """An unknown task goes to recovery too, where a worker gives it a failed result instead of none."""
    agent = "intent_router" if task == ASK else task.removeprefix("pforge.").partition(".")[0]
    return agent if agent in AGENTS else "recovery"
