"""AMP, the agents' message protocol: a record for each topic, the signed envelope, and the journal entry."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from pforge.errors import PForgeError
from pforge.messaging.capabilities import Token
from pforge.records.base import Record
from pforge.records.environment import Environment, EnvironmentReport, Placement
from pforge.records.patches import Contrast, Edit, Opinion, Scrutiny, Survivor
from pforge.records.pieces import Piece
from pforge.records.planning import Action, Deltas, Outlook
from pforge.records.redaction import Text
from pforge.records.results import StopReason
from pforge.records.reviews import Evidence
from pforge.records.verdicts import Verdict

USER = "user"  # the sender of the messages that come from no agent
OPEN, CANCEL, END, CLOSE = "open", "cancel", "end", "close"  # the causes of that sender's journal entries


class JobOpened(Record):
    topic: Literal["JOB.OPENED"] = "JOB.OPENED"
    project: str
    request: str


class EnvReady(Record):
    topic: Literal["ENV.READY"] = "ENV.READY"
    environment: Environment
    findings: EnvironmentReport = EnvironmentReport()
    tree: str
    deadline: float | None  # of the whole job, on the job's clock


class ReviewRequested(Record):
    """Sent instead of ENV.READY when the job is a review."""

    topic: Literal["REVIEW.REQUESTED"] = "REVIEW.REQUESTED"
    environment: Environment
    deadline: float | None


class ObsRequested(Record):
    """Asks for a run of the suite on a partly patched tree, which the planner wants to build on."""

    topic: Literal["OBS.REQUESTED"] = "OBS.REQUESTED"
    tree: str


class ObsTick(Record):
    topic: Literal["OBS.TICK"] = "OBS.TICK"
    tree: str
    observation: str
    tests: int
    gaps: int


class TidyRequested(Record):
    topic: Literal["TIDY.REQUESTED"] = "TIDY.REQUESTED"


class PiecesFound(Record):
    topic: Literal["PIECES.FOUND"] = "PIECES.FOUND"
    pieces: list[Piece]
    notes: list[Text] = []


class EffUpdated(Record):
    topic: Literal["EFF.UPDATED"] = "EFF.UPDATED"
    efficiency: float
    entropy: float
    gain: float  # what the patch that was checked last would add to E
    gains: dict[str, float] | None = None  # in a tidy job, what mending each piece would add to E


class BetaUpdated(Record):
    topic: Literal["BETA.UPDATED"] = "BETA.UPDATED"
    outlook: Outlook


class FixTask(Record):
    topic: Literal["FIX.TASK"] = "FIX.TASK"
    source: Literal["search", "memory", "model", "opinion", "tidy", "update", "upgrade", "clean-up"] = "search"
    pieces: list[str] = []  # in a tidy job, the keys of the pieces to mend
    wave: int = -1
    actions: list[Action] = []
    cost: float = 0.0
    until: float  # on the job's clock
    refuted: list[str] = []
    partial: bool = False  # whether patches that leave some tests failing are of interest
    retract: bool = False  # also offer the retraction, if the observation has one


class Spend(Record):
    calls: int
    tokens: int
    seconds: float = 0.0  # of the whole dialogue
    trouble: Text = ""  # why the model is not to be asked again


class FixReport(Record):
    spend: Spend | None = None
    opinion: Opinion | None = None
    judged: int = 0
    runs: int = 0
    more: bool = False
    screened: bool = False
    routes: list[Literal["swap", "fork", "cold"]] = []  # `routes`, `sizes` and `deeper` have an item for each action
    sizes: list[int] = []
    deeper: list[bool] = []
    leads: list[tuple[int, Text]] = []
    killers: dict[str, int] = {}
    refused: list[tuple[Edit, Text]] = []
    survivors: list[Survivor] = []
    notes: list[Text] = []  # for the user


class PatchApplied(FixReport):
    topic: Literal["FIX.PATCH_APPLIED"] = "FIX.PATCH_APPLIED"
    trees: dict[str, str]  # for each survivor's op_id, the tree with it applied


class PatchRejected(FixReport):
    topic: Literal["FIX.PATCH_REJECTED"] = "FIX.PATCH_REJECTED"


class ScrutinyRequested(Record):
    topic: Literal["SCRUTINY.REQUESTED"] = "SCRUTINY.REQUESTED"
    trees: dict[str, str]  # for each survivor's op_id, the tree with it applied


class ScrutinyDone(Record):
    topic: Literal["SCRUTINY.DONE"] = "SCRUTINY.DONE"
    findings: dict[str, Scrutiny]  # by op_id


class SpecRequested(Record):
    topic: Literal["SPEC.REQUESTED"] = "SPEC.REQUESTED"
    patch: Survivor
    tree: str
    rivals: list[Survivor] = []


class SpecChecked(Record):
    topic: Literal["SPEC.CHECKED"] = "SPEC.CHECKED"
    patch: Survivor
    tree: str
    verdict: Verdict
    environment: Environment  # in which the verdict was reached
    contrasts: dict[str, Contrast] = {}  # by the rival's op_id


class ConflictSuspected(Record):
    """A patch of several edits passes but may have needless edits, or is a dead end, or breaks a constraint."""

    topic: Literal["CONFLICT.SUSPECTED"] = "CONFLICT.SUSPECTED"
    green: bool = False
    refuted: str = ""  # the op_id of a patch with violations


class ConflictFound(Record):
    topic: Literal["CONFLICT.FOUND"] = "CONFLICT.FOUND"
    blamed: list[str]  # op_ids; there may be none
    refuted: str = ""


class BacktrackCompleted(Record):
    topic: Literal["BACKTRACK.COMPLETED"] = "BACKTRACK.COMPLETED"
    round: int  # the round in which the search resumes
    pruned: str = ""  # the op_id of the patch that this round gives up
    retracted: list[Edit] = []
    innocent: Survivor | None = None  # the later edits, moved to that round's tree
    tree: str = ""  # that round's tree with the innocent edits applied


class JobEnded(Record):
    topic: Literal["JOB.ENDED"] = "JOB.ENDED"
    reason: StopReason
    cause: Text = ""
    remedy: Text = ""
    evidence: Evidence | None = None  # what a review has found

    @classmethod
    def blocked_by(cls, error: PForgeError) -> "JobEnded":
        return cls(reason=StopReason.BLOCKED, cause=error.cause, remedy=error.remedy)


class TaskCompleted(Record):
    topic: Literal["task.completed"] = "task.completed"
    event: str  # the digest of the event's payload


class JobClosed(Record):
    topic: Literal["JOB.CLOSED"] = "JOB.CLOSED"
    status: str
    result: str
    review: bool = False  # whether `result` is a ReviewResult
    proof: str = ""  # `proof` and `patch` are digests, set if the result has a patch
    patch: str = ""


Payload = (
    JobOpened | EnvReady | ObsRequested | ObsTick | EffUpdated | FixTask | PatchApplied | PatchRejected
    | ScrutinyRequested | ScrutinyDone
    | BetaUpdated | SpecRequested | SpecChecked | ConflictSuspected | ConflictFound | BacktrackCompleted
    | ReviewRequested | TidyRequested | PiecesFound | JobEnded | TaskCompleted | JobClosed
)  # fmt: skip


class Envelope(Record):
    version: Literal[1] = 1
    id: str
    job: str
    cause: str
    sender: str
    at: float
    token: Token
    payload: Annotated[Payload, Field(discriminator="topic")]


class Entry(Record):
    """One line of a job's journal: an agent's whole response to one message."""

    version: Literal[1] = 1
    agent: str
    cause: str
    messages: list[Envelope]
    deltas: Deltas = Deltas()
    clock: float = 0.0  # the job's clock when the agent finished; the clock stops while the job waits in queues
    site: Placement | None = None


def message_id(job: str, sender: str, cause: str, ordinal: int) -> str:
    """The id is deterministic, so handling a message twice gives replies with the same ids."""
    return hashlib.sha256(f"{job}/{sender}/{cause}/{ordinal}".encode()).hexdigest()[:32]


def subject_of(message: str, cause: str, payload: Payload) -> str:
    """The digest that binds a token to the message with this id."""
    return hashlib.sha256(f"{message}/{cause}/{payload.model_dump_json()}".encode()).hexdigest()
