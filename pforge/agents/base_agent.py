"""What all agents share: a lifecycle, a budget, capabilities, and the reading and writing of AMP."""

import contextlib
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple

from pforge.errors import PForgeError
from pforge.llm.meter import Meter, Unavailable
from pforge.llm.model import Model
from pforge.messaging import amp
from pforge.messaging.capabilities import Authority, Capability, Refused
from pforge.messaging.subscriptions import subscribers
from pforge.orchestrator.state import PuzzleState
from pforge.records.observation import Observation
from pforge.records.patches import Survivor
from pforge.records.planning import Deltas
from pforge.records.request import Request
from pforge.records.results import StopReason
from pforge.sandbox.process import EngineLost
from pforge.sandbox.workspace import Workspace
from pforge.storage.store import parse


class Phase(StrEnum):
    BORN = "born"
    WARMUP = "warmup"
    ACTIVE = "active"
    QUIESCENT = "quiescent"
    RETIRED = "retired"


NEXT_PHASES = {
    Phase.BORN: {Phase.WARMUP, Phase.RETIRED},
    Phase.WARMUP: {Phase.ACTIVE, Phase.RETIRED},
    Phase.ACTIVE: {Phase.QUIESCENT, Phase.RETIRED},
    Phase.QUIESCENT: {Phase.ACTIVE, Phase.RETIRED},
    Phase.RETIRED: set[Phase](),
}


class Reply(NamedTuple):
    messages: Sequence[amp.Payload] = ()
    deltas: Deltas = Deltas()


@dataclass(frozen=True)
class Context:
    state: PuzzleState
    workspace: Workspace
    observation: Callable[[str], Observation]
    progress: Callable[[int, int], None]
    cancelled: Callable[[], bool] = lambda: False
    started: float = 0.0  # the job's start as a Unix time, moved later by any time for which its clock was paused
    models: Container[str] | None = None  # the models that this process may call; None for any
    show_patch: Callable[[Survivor], None] = lambda _patch: None  # one that no message holds

    def model(self) -> Model:
        """The job's model. Raises Unavailable if it cannot be called."""
        self.workspace.require("llm.call")
        settings = self.request.settings
        if self.models is not None and settings.model not in self.models:
            raise Unavailable("this worker's PFORGE_MODEL does not name it")
        return Model(settings, Meter(self.workspace.store, self.state.job, settings), self.cancelled)

    @property
    def deadline(self) -> float | None:
        return None if self.state.deadline is None else self.started + self.state.deadline

    @property
    def request(self) -> Request:
        return self.workspace.request


class BaseAgent:
    name: ClassVar[str]
    capabilities: ClassVar[tuple[Capability, ...]] = ()
    decides: ClassVar[bool] = False  # its answer stands only if the journal has not grown meanwhile
    budget: ClassVar[int] = 10_000  # activations for one job, unless the settings say otherwise

    def __init__(self, authority: Authority) -> None:
        self.phase = Phase.BORN
        self._authority = authority
        self._lock = threading.Lock()
        self._working = self._handled = self._failed = 0

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        """Raise PForgeError to block the job."""
        raise Refused(f"The {self.name} agent does not take {message.topic}.")

    def without_engine(self, error: EngineLost) -> Reply:
        """The reply when the engine died on both attempts at a message."""
        raise error

    def on_startup(self) -> None:
        with self._lock:
            self._enter(Phase.WARMUP)

    def on_tick(self) -> dict[str, float]:
        """Become quiescent if there is no work. Returns the agent's health."""
        with self._lock:
            if self.phase is Phase.ACTIVE and not self._working:
                self._enter(Phase.QUIESCENT)
            return {"handled": self._handled, "success": 1 - self._failed / max(self._handled, 1)}

    def on_shutdown(self) -> None:
        with self._lock:
            self._enter(Phase.RETIRED)

    def work(self, message: amp.Payload, context: Context) -> Reply:
        budget = context.request.settings.budgets.get(self.name, self.budget)
        if context.state.activations[self.name] >= budget and not isinstance(message, amp.JobEnded):
            cause = f"The {self.name} agent has used up its budget of {budget} tasks."
            remedy = "Raise it under `budgets` in [tool.pforge]."
            return Reply([amp.JobEnded(reason=StopReason.BUDGET, cause=cause, remedy=remedy)])
        with self.working():
            with contextlib.suppress(EngineLost):  # the engine may have been killed from outside, so try twice
                return self.handle(message, context)
            try:
                return Reply() if context.cancelled() else self.handle(message, context)
            except EngineLost as error:
                return self.without_engine(error)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        with self._lock:
            self._enter(Phase.ACTIVE)
            self._working += 1
        failed = True
        try:
            yield
            failed = False
        finally:
            with self._lock:
                self._working, self._handled, self._failed = self._working - 1, self._handled + 1, self._failed + failed

    def read_amp(self, text: str) -> amp.Envelope:
        envelope = parse(amp.Envelope, text)
        check_seal(self._authority, envelope)
        if all(subscription.agent != self.name for subscription in subscribers(envelope.payload.topic)):
            raise Refused(f"The {self.name} agent does not take {envelope.payload.topic}.")
        return envelope

    def send_amp(self, cause: amp.Envelope, messages: Sequence[amp.Payload]) -> list[amp.Envelope]:
        return seal(self._authority, cause.job, self.name, cause.id, messages)

    def _enter(self, phase: Phase) -> None:
        if phase is not self.phase and phase not in NEXT_PHASES[self.phase]:
            raise PForgeError(f"The {self.name} agent is {self.phase}, and cannot become {phase}.")
        self.phase = phase


def seal(
    authority: Authority, job: str, sender: str, cause: str, messages: Sequence[amp.Payload]
) -> list[amp.Envelope]:
    """A message's token vouches for that message alone, and grants its reader nothing."""
    envelopes = []
    for ordinal, message in enumerate(messages):
        identity = amp.message_id(job, sender, cause, ordinal)
        token = authority.issue(sender, job, (), amp.subject_of(identity, cause, message))
        envelopes.append(
            amp.Envelope(id=identity, job=job, cause=cause, sender=sender, at=time.time(), token=token, payload=message)
        )
    return envelopes


def check_seal(authority: Authority, envelope: amp.Envelope) -> None:
    authority.check(envelope.token, envelope.job, subject=amp.subject_of(envelope.id, envelope.cause, envelope.payload))
    if envelope.token.agent != envelope.sender:
        raise Refused(f"A message from {envelope.sender} carries the token of {envelope.token.agent}.")
