"""PuzzleState Σ: a fold of a job's journal, and all that a deciding agent knows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pforge.messaging import amp
from pforge.messaging.records import Deltas, Environment, Site, Survivor
from pforge.messaging.subscriptions import Subscription, subscribers


@dataclass
class Round:
    """The work on one tree. A partial patch that is built on starts the next round."""

    tree: str
    tick: amp.ObsTick | None = None
    observed_at: float = 0.0
    searched_until: float = 0.0
    tasks: dict[str, amp.FixTask] = field(default_factory=dict)
    reports: dict[str, amp.FixReport] = field(default_factory=dict)  # by the id of their task
    checks: dict[str, amp.SpecChecked] = field(default_factory=dict)  # by op_id
    gains: dict[str, float] = field(default_factory=dict)

    @property
    def observation(self) -> str:
        assert self.tick
        return self.tick.observation

    def answered(self) -> list[tuple[amp.FixTask, amp.FixReport]]:
        """In the order of the tasks, whichever was answered first."""
        return [(task, self.reports[identity]) for identity, task in self.tasks.items() if identity in self.reports]

    def survivors(self) -> list[Survivor]:
        found = (survivor for _, report in self.answered() for survivor in report.survivors)
        return list({survivor.edit.op_id: survivor for survivor in sorted(found, key=lambda one: one.score)}.values())

    def tree_with(self, op_id: str) -> str:
        reports = (report for report in self.reports.values() if isinstance(report, amp.PatchApplied))
        return next(report.trees[op_id] for report in reports if op_id in report.trees)

    def refuted(self) -> set[str]:
        return {op_id for op_id, check in self.checks.items() if check.verdict.violations}

    @property
    def accepted(self) -> amp.SpecChecked | None:
        """The patch that holds, if it closes the last gap or raises E."""
        sound = (check for check in self.checks.values() if not check.verdict.violations)
        return next(
            (check for check in sound if not check.verdict.remaining or self.gains.get(check.edit.op_id, 0) > 0), None
        )


@dataclass
class PuzzleState:
    job: str
    length: int = 0
    now: float = 0.0  # the job's clock: deciding agents have no other
    opened: amp.JobOpened | None = None
    opened_at: float = 0.0  # the time of day
    environment: Environment | None = None
    deadline: float | None = None
    rounds: list[Round] = field(default_factory=list)
    awaiting: bool = True  # a measurement is under way, and the analyst has not yet spoken of it
    deltas: Deltas = field(default_factory=Deltas)
    efficiency: float = 0.0
    entropy: float = 0.0
    activations: Counter[str] = field(default_factory=Counter)
    sites: set[Site] = field(default_factory=set)
    sent: dict[str, amp.Envelope] = field(default_factory=dict)
    handled: set[tuple[str, str]] = field(default_factory=set)  # agents, each with a message's id
    cancelled: bool = False
    ended: amp.JobEnded | None = None
    closed: amp.JobClosed | None = None

    @property
    def round(self) -> Round:
        return self.rounds[-1]

    @property
    def patches(self) -> list[amp.SpecChecked]:
        return [one.accepted for one in self.rounds if one.accepted]

    @property
    def judged(self) -> int:
        return sum(report.judged for one in self.rounds for report in one.reports.values())

    def pending(self) -> list[tuple[Subscription, amp.Envelope]]:
        """What has been committed and not yet handled, and still matters."""
        return [
            (subscription, envelope)
            for envelope in self.sent.values()
            if not self.closed and (not self.ended or isinstance(envelope.payload, amp.JobEnded))
            for subscription in subscribers(envelope.payload.topic)
            if (subscription.agent, envelope.id) not in self.handled
        ]

    def flaky(self) -> set[str]:
        return {key for one in self.rounds for check in one.checks.values() for key in check.verdict.flaky}


def fold(job: str, entries: Iterable[amp.Entry]) -> PuzzleState:
    state = PuzzleState(job)
    for entry in entries:
        state.length += 1
        state.activations[entry.agent] += 1
        state.deltas += entry.deltas
        state.now = max(state.now, entry.clock)
        state.handled.add((entry.agent, entry.cause))
        state.cancelled |= (entry.agent, entry.cause) == (amp.USER, amp.CANCEL)
        state.sites.update([entry.site] if entry.site else [])
        for envelope in entry.messages:
            state.sent[envelope.id] = envelope
            _take(state, envelope)
    return state


def _take(state: PuzzleState, envelope: amp.Envelope) -> None:
    match message := envelope.payload:
        case amp.JobOpened():
            state.opened, state.opened_at = message, envelope.at - state.now
        case amp.EnvReady():
            state.environment, state.deadline = message.environment, message.deadline
            state.rounds.append(Round(message.tree))
        case amp.ObsRequested():
            state.awaiting = True
            state.rounds.append(Round(message.tree))
        case amp.ObsTick():
            state.round.tick, state.round.observed_at = message, state.now
        case amp.EffUpdated():
            state.awaiting, state.efficiency, state.entropy = False, message.efficiency, message.entropy
            if state.round.checks:
                state.round.gains[list(state.round.checks)[-1]] = message.gain
        case amp.FixTask():
            state.round.tasks[envelope.id] = message
        case amp.PatchApplied() | amp.PatchRejected():
            state.round.reports[envelope.cause], state.round.searched_until = message, state.now
        case amp.SpecRequested():
            state.awaiting = True
        case amp.SpecChecked():
            state.round.checks[message.edit.op_id] = message
        case amp.JobEnded():
            state.ended = state.ended or message
        case amp.JobClosed():
            state.closed = state.closed or message
