"""The tasks that users call, as in `celery -A pforge call pforge.fix --kwargs '{"project": "/srv/shop"}'`.

Each opens a job with the task's id, and the job's result becomes the task's. `pforge.ask` runs on the queue
`intent_router`, and the others on `recovery`. The models in `pforge/fleet/calls.py` list their arguments.
"""

from typing import Any

from pforge.fleet.calls import AskCall, Call, FixCall, ReviewCall, read_call
from pforge.tasks.base import AgentTask, task
from pforge.tasks.intent_router import interpret


@task("pforge.fix")
def fix(self: AgentTask, /, *arguments: Any, **keywords: Any) -> None:
    """Look for a patch that makes the project's suite pass: to the source, or with `update_tests` to the tests."""
    self.dispatcher().open_job(self, lambda: self.dispatcher().request_for(read_call(arguments, keywords, FixCall)))


@task("pforge.review")
def review(self: AgentTask, /, *arguments: Any, **keywords: Any) -> None:
    """Review the project's changes since `base`."""
    self.dispatcher().open_job(self, lambda: self.dispatcher().request_for(read_call(arguments, keywords, ReviewCall)))


@task("pforge.tidy")
def tidy(self: AgentTask, /, *arguments: Any, **keywords: Any) -> None:
    """Look for unused and ill-fitting code."""
    dispatcher = self.dispatcher()
    dispatcher.open_job(self, lambda: dispatcher.request_for(read_call(arguments, keywords, Call), goal="tidy"))


@task("pforge.ask")
def ask(self: AgentTask, /, *arguments: Any, **keywords: Any) -> None:
    """Do what `text` asks for in plain words."""
    self.dispatcher().open_job(self, lambda: interpret(self, read_call(arguments, keywords, AskCall)))
