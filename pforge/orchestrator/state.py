"""The state Σ of a job: a fold of its journal, and all that a deciding agent knows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pforge.engine.protocol.outcomes import COLLECTION
from pforge.messaging import amp
from pforge.messaging.subscriptions import Subscription, subscribers
from pforge.records.environment import Environment, EnvironmentReport, Placement
from pforge.records.patches import Edit, Scrutiny, Survivor
from pforge.records.pieces import Piece
from pforge.records.planning import Deltas, Outlook


@dataclass
class Round:
    """The work on one tree. A partial patch that is built on starts a round below it."""

    tree: str
    path: list[amp.SpecChecked] = field(default_factory=list)  # the patches that lead to the tree
    ancestors: list[int] = field(default_factory=list)  # the rounds that those patches come from
    tick: amp.ObsTick | None = None
    observed_at: float = 0.0  # when the round began, or was resumed after a backtrack
    searched_before: float = 0.0  # seconds of search before it was last resumed
    searched_until: float = 0.0
    tasks: dict[str, amp.FixTask] = field(default_factory=dict)
    reports: dict[str, amp.FixReport] = field(default_factory=dict)  # by the id of their task
    scrutiny: dict[str, Scrutiny] = field(default_factory=dict)  # by op_id
    checks: dict[str, amp.SpecChecked] = field(default_factory=dict)  # by op_id
    gains: dict[str, float] = field(default_factory=dict)  # what each checked patch adds to E
    pruned: set[str] = field(default_factory=set)  # the patches that a backtrack has given up
    backtrack: amp.BacktrackCompleted | None = None  # the last that returned to this round
    cleared: set[bool] = field(default_factory=set)  # no edit was to blame: True when green, False when stuck

    @property
    def observation(self) -> str:
        assert self.tick
        return self.tick.observation

    def answered(self) -> list[tuple[amp.FixTask, amp.FixReport]]:
        """In the order of the tasks, whichever was answered first."""
        return [(task, self.reports[identity]) for identity, task in self.tasks.items() if identity in self.reports]

    def survivors(self) -> list[Survivor]:
        """A patch that was found twice keeps its higher score."""
        found = (survivor for _, report in self.answered() for survivor in report.survivors)
        return list({survivor.op_id: survivor for survivor in sorted(found, key=lambda patch: patch.score)}.values())

    def tree_with(self, op_id: str) -> str:
        reports = (report for report in self.reports.values() if isinstance(report, amp.PatchApplied))
        return next(report.trees[op_id] for report in reports if op_id in report.trees)

    def refuted(self) -> set[str]:
        return {op_id for op_id, check in self.checks.items() if check.verdict.violations}

    @property
    def sound(self) -> list[amp.SpecChecked]:
        """The patches that hold, and close the last gap or raise E."""
        held = ((op_id, check) for op_id, check in self.checks.items() if not check.verdict.violations)
        return [check for op_id, check in held if not check.verdict.remaining or self.gains.get(op_id, 0) > 0]

    @property
    def accepted(self) -> amp.SpecChecked | None:
        return next((check for check in self.sound if check.patch.op_id not in self.pruned), None)


@dataclass
class Tidying:
    reports: dict[str, amp.PiecesFound] = field(default_factory=dict)  # by agent
    gains: dict[str, float] | None = None

    @property
    def pieces(self) -> list[Piece]:
        return [piece for _, report in sorted(self.reports.items()) for piece in report.pieces]


@dataclass
class PuzzleState:
    job: str
    length: int = 0
    now: float = 0.0  # the job's clock: deciding agents have no other
    opened: amp.JobOpened | None = None
    opened_at: float = 0.0  # the time of day
    environment: Environment | None = None
    findings: EnvironmentReport = field(default_factory=EnvironmentReport)
    deadline: float | None = None
    rounds: list[Round] = field(default_factory=list)
    current: int = 0
    tidying: Tidying | None = None
    awaiting: bool = True  # a measurement is under way, or the analyst and the predictor have yet to assess it
    outlook: Outlook = field(default_factory=Outlook)
    retracted: list[Edit] = field(default_factory=list)
    deltas: Deltas = field(default_factory=Deltas)
    efficiency: float = 0.0
    entropy: float = 0.0
    activations: Counter[str] = field(default_factory=Counter)
    sites: set[Placement] = field(default_factory=set)
    sent: dict[str, amp.Envelope] = field(default_factory=dict)
    handled: set[tuple[str, str]] = field(default_factory=set)  # agents, each with a message's id
    cancelled: bool = False
    ended: amp.JobEnded | None = None
    completion: str = ""  # the payload of `task.completed`
    closed: amp.JobClosed | None = None

    @property
    def round(self) -> Round:
        return self.rounds[self.current]

    @property
    def is_overdue(self) -> bool:
        return self.deadline is not None and self.now >= self.deadline

    @property
    def patches(self) -> list[amp.SpecChecked]:
        """The best chain of patches so far: the most tests mended, in the fewest edits. Its last must mend a test."""
        chains = ([*round_.path, check] for round_ in self.rounds for check in round_.sound)
        useful = (chain for chain in chains if chain[-1].verdict.mended or self.tidying)
        return min(useful, key=_shortcomings, default=[])

    @property
    def final_round(self) -> Round:
        """The last observed round along the best chain of patches. It tells what is left to mend."""
        trees = [self.rounds[0].tree, *(patch.tree for patch in self.patches)]
        return next(round_ for tree in reversed(trees) for round_ in self.rounds if round_.tree == tree and round_.tick)

    @property
    def branch(self) -> list[amp.SpecChecked]:
        """The patches that are being built on."""
        return [*self.round.path, *filter(None, [self.round.accepted])]

    @property
    def opinion_report(self) -> amp.FixReport | None:
        """The model's answer about a patch that was not trusted."""
        answered = (pair for round_ in self.rounds[:1] for pair in round_.answered())
        return next((report for task, report in answered if task.source == "opinion"), None)

    @property
    def judged(self) -> int:
        return sum(report.judged for round_ in self.rounds for report in round_.reports.values())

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
        return {key for round_ in self.rounds for check in round_.checks.values() for key in check.verdict.flaky}


def _shortcomings(chain: list[amp.SpecChecked]) -> tuple[int, ...]:
    remaining = chain[-1].verdict.remaining
    repairs = {edit.op_id for check in chain for edit in check.patch.edits}
    uncollected = sum(key.endswith(COLLECTION) for key in remaining)
    return uncollected, len(remaining), not chain[-1].patch.overrules, len(repairs)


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
            state.environment, state.findings, state.deadline = message.environment, message.findings, message.deadline
            state.rounds.append(Round(message.tree))
        case amp.ReviewRequested():
            state.environment, state.deadline = message.environment, message.deadline
        case amp.ObsRequested():
            state.rounds.append(Round(message.tree, state.branch, [*state.round.ancestors, state.current]))
            state.awaiting, state.current = True, len(state.rounds) - 1
        case amp.ObsTick():
            state.round.tick, state.round.observed_at = message, state.now
        case amp.TidyRequested():
            state.awaiting, state.tidying = True, Tidying()
        case amp.PiecesFound() if state.tidying:
            state.tidying.reports[envelope.sender] = message
        case amp.EffUpdated():
            if state.tidying:
                state.tidying.gains = message.gains
            state.efficiency, state.entropy = message.efficiency, message.entropy
            if state.round.checks:
                state.round.gains.setdefault(list(state.round.checks)[-1], message.gain)
        case amp.BetaUpdated():
            state.awaiting, state.outlook = False, message.outlook
        case amp.FixTask():
            if message.source == "opinion":  # it is about the whole patch, so a better one starts from the first tree
                state.current = 0
            state.round.tasks[envelope.id] = message
        case amp.PatchApplied() | amp.PatchRejected():
            state.round.reports[envelope.cause], state.round.searched_until = message, state.now
        case amp.ScrutinyRequested() | amp.SpecRequested() | amp.ConflictSuspected():
            state.awaiting = True
        case amp.ScrutinyDone():
            state.round.scrutiny.update(message.findings)
            state.awaiting = False
        case amp.SpecChecked():
            state.round.checks[message.patch.op_id] = message
        case amp.BacktrackCompleted():
            _go_back(state, message)
        case amp.JobEnded():
            state.ended = state.ended or message
        case amp.TaskCompleted():
            state.completion = message.event
        case amp.JobClosed():
            state.closed = state.closed or message


def _go_back(state: PuzzleState, message: amp.BacktrackCompleted) -> None:
    state.round.cleared.add(state.round.accepted is not None)
    if message.pruned:
        state.current = message.round
        state.retracted += message.retracted
        round_ = state.round
        round_.pruned.add(message.pruned)
        round_.searched_before += max(round_.searched_until - round_.observed_at, 0)
        round_.backtrack, round_.cleared, round_.observed_at = message, set(), state.now
