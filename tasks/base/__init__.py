"""The base class of every task, and the decorator that declares a task."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from celery import Celery, Task

from pforge.errors import PForgeError
from pforge.fleet.leases import HandedBack
from pforge.messaging.amp import Envelope
from pforge.messaging.capabilities import Refused
from pforge.messaging.subscriptions import AGENTS, SUBSCRIPTIONS, Subscription
from pforge.reflector.adapters import describe
from pforge.tasks import names

if TYPE_CHECKING:  # the embedded mode has no dispatcher, and starts faster without importing redis
    from pforge.tasks.base.dispatch import Dispatcher

Body = TypeVar("Body", bound=Callable[..., object])
Deliver = Callable[[Subscription, str], list[Envelope]]
_SUBSCRIPTION_OF = {subscription.task: subscription for subscription in SUBSCRIPTIONS}
_declared: dict[str, tuple[Callable[..., object], dict[str, Any]]] = {}


class AgentTask(Task):  # type: ignore[type-arg]
    deliver: Deliver
    dispatcher: Callable[[], "Dispatcher"]  # that of the current process; only a fleet has one
    throws: tuple[type[Exception], ...] = (Refused, HandedBack)  # Celery logs no traceback for these

    def handle(self, message: str) -> str:
        """Give an AMP message to this task's agent, publish its replies, and describe them for Flower."""
        return "; ".join(map(describe, self.deliver(_SUBSCRIPTION_OF[self.name], message))) or "nothing to add"


class EntryTask(AgentTask):
    """The class of the tasks in `names.ENTRIES`, which open a job."""

    ignore_result = False
    throws = (PForgeError,)

    def on_failure(self, exc: Exception, task_id: str, *_: Any, **__: Any) -> None:
        """Wrong arguments fail before the task's first line. Fail the job, or self-repair would resend the call."""
        if isinstance(exc, TypeError):
            self.dispatcher().fail(task_id, PForgeError(f"{self.name} cannot take these arguments: {exc}."))


def task(name: str, **options: Any) -> Callable[[Body], Body]:
    """Like `app.task(bind=True)`. Celery's `shared_task` would also add the task to the user's own apps."""

    def declare(body: Body) -> Body:
        base = EntryTask if name in names.ENTRIES else AgentTask
        _declared[name] = body, {"base": base, "bind": True, "send_events": name not in names.QUIET, **options}
        return body

    return declare


def register(app: Celery, deliver: Deliver, dispatcher: Callable[[], "Dispatcher"] | None = None) -> None:
    """Add the tasks to an app. An app without a `dispatcher` gets only the tasks that hear messages."""
    modules = [*AGENTS, "entries"] if dispatcher else [subscription.agent for subscription in SUBSCRIPTIONS]
    for module in modules:
        importlib.import_module(f"pforge.tasks.{module}")
    hooks: dict[str, Any] = {"deliver": staticmethod(deliver), "dispatcher": dispatcher and staticmethod(dispatcher)}
    for name, (body, options) in _declared.items():
        if dispatcher or name in _SUBSCRIPTION_OF:
            add_to_app: Callable[..., object] = app.task(name=name, shared=False, lazy=False, **hooks, **options)
            add_to_app(body)
