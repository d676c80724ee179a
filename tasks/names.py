"""The names by which code sends the tasks that hear no AMP message, and the queue of every task."""

from pforge.messaging.subscriptions import AGENTS

FIX, OPEN, MEND = "pforge.fix", "pforge.recovery.open", "pforge.self_repair.mend"
REVIEW, TIDY, ASK, CANCEL = "pforge.review", "pforge.tidy", "pforge.ask", "pforge.summarizer.cancel"
TICK, RUN_SHARE, WARM_ENGINE = "pforge.observer.tick", "pforge.observer.run_share", "pforge.fixer.warm"
SWEEP, COLLECT, WARM_CACHES = "pforge.self_repair.sweep", "pforge.self_repair.collect", "pforge.self_repair.warm"

ENTRIES = (FIX, REVIEW, TIDY, ASK, OPEN, MEND)  # each may open a job, whose id is the task's
QUIET = (SWEEP, TICK)  # these run every few seconds, so Flower shows only the runs that find work
JOB = "pforge_job"  # the message header that holds the job's id


def agent_of(task: str) -> str:
    """The task's queue. An unknown task goes to `recovery`, so that a worker fails it and its caller does not hang."""
    agent = "intent_router" if task == ASK else task.removeprefix("pforge.").partition(".")[0]
    return agent if agent in AGENTS else "recovery"
