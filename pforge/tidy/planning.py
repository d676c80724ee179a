"""The planner's decisions in a tidy job: which pieces to remove, and the next step towards proving that harmless."""

from collections.abc import Sequence

from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.records.observation import Observation
from pforge.records.pieces import Piece
from pforge.records.request import Request
from pforge.records.results import FoundPiece, StopReason

MOST_PIECES = 100  # more would not be read


def identity(piece: Piece | FoundPiece) -> str:
    """The key under which a rejection is remembered. It has no line number, so it survives edits."""
    return f"{piece.kind}:{piece.path}:{piece.name}"


def closed(pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces that can go together, without those that a piece which stays still uses."""
    keys = {piece.key for piece in pieces}
    kept = [piece for piece in pieces if keys.issuperset(piece.needs)]
    return kept if len(kept) == len(pieces) else closed(kept)


def approved(state: PuzzleState, request: Request) -> list[Piece]:
    """The pieces to remove: of those that nothing speaks against, the ones that raise E the most."""
    assert state.tidying
    blamed, gains = {edit.op_id for edit in state.retracted}, state.tidying.gains or {}
    sure = (piece for piece in state.tidying.pieces if not piece.doubt)
    fit = [piece for piece in sure if piece.key not in blamed and identity(piece) not in request.rejected]
    return closed(sorted(closed(fit), key=lambda piece: (-gains[piece.key], piece.key))[:MOST_PIECES])


def next_step(state: PuzzleState, request: Request, observation: Observation) -> amp.Payload:
    round_ = state.round
    if observation.having("failed"):
        cause = "The suite is red, so it cannot show that a tidying does no harm."
        return amp.JobEnded(reason=StopReason.RED, cause=cause, remedy="Run `pforge fix` first.")
    if round_.accepted:
        return amp.JobEnded(reason=StopReason.PROVEN)
    if not observation.complete or (state.deadline is not None and state.now >= state.deadline):
        return amp.JobEnded(reason=StopReason.TIME, cause="Time ran out.", remedy="Raise --time-limit.")
    if not state.tidying:
        return amp.TidyRequested()
    for op_id in round_.checks.keys() - round_.pruned:
        return amp.ConflictSuspected(refuted=op_id)
    for patch in (survivor for survivor in round_.survivors() if survivor.op_id not in round_.checks):
        return amp.SpecRequested(patch=patch, tree=round_.tree_with(patch.op_id))
    keys = [piece.key for piece in approved(state, request)]
    if keys and all(task.pieces != keys for task in round_.tasks.values()):
        return amp.FixTask(source="tidy", pieces=keys, until=state.deadline or 0.0)
    return amp.JobEnded(reason=StopReason.GREEN, cause="There is nothing to tidy.")


def found_pieces(state: PuzzleState, request: Request) -> list[FoundPiece]:
    if not state.tidying:
        return []
    proposed = {edit.op_id for check in state.patches for edit in check.patch.edits}
    witnesses = {
        edit.op_id: state.round.checks[message.pruned].verdict.violations[0].witness
        for message in (envelope.payload for envelope in state.sent.values())
        if isinstance(message, amp.BacktrackCompleted)
        for edit in message.retracted
    }

    def why_kept(piece: Piece) -> str:
        if piece.key in proposed:
            return ""
        if piece.key in witnesses:
            return f"without it, {witnesses[piece.key]}"
        if piece.doubt:
            return piece.doubt
        if identity(piece) in request.rejected:
            return "you have rejected that"
        return "it is left for the next run" if proposed.issuperset(piece.needs) else "what uses it stays"

    pieces = sorted(state.tidying.pieces, key=lambda piece: (piece.path, piece.line, piece.name))
    return [FoundPiece(**dict(piece), kept=why_kept(piece)) for piece in pieces]
