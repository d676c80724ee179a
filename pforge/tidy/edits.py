"""Makes the edits that remove false pieces from a tree, and format its misfits."""

import base64
from collections.abc import Sequence

from pforge.records.patches import Edit
from pforge.records.pieces import Piece
from pforge.sandbox.workspace import Workspace
from pforge.tidy.misfits import runnable
from pforge.validation.patch_check import seconds_until


def edits_for(workspace: Workspace, digest: str, pieces: Sequence[Piece], deadline: float | None) -> list[Edit]:
    """The cuts in a file are ordered from its end, so that their offsets stay valid. Formatting comes last."""
    tree = workspace.tree(digest)
    gone = {piece.path: piece for piece in pieces if piece.kind in ("module", "stray")}
    staying = [piece for piece in pieces if piece.path not in gone]
    cuts = (_edit(piece, cut.start, cut.end, cut.data) for piece in staying for cut in piece.cuts)
    edits = sorted(cuts, key=lambda edit: (edit.path, -edit.start, -edit.end))
    edits += [_edit(piece, 0, len(workspace.read(tree, path)), "", removes=True) for path, piece in gone.items()]
    if misfits := [piece for piece in staying if piece.kind == "misfit"]:
        stripped = workspace.edited(digest, edits)
        with workspace.engine(stripped) as engine:
            for piece in misfits:
                command = runnable(piece.formatter, engine)
                done = engine.format(tree=stripped, seconds=seconds_until(deadline), path=piece.path, command=command)
                old = workspace.read(workspace.tree(stripped), piece.path)
                if done and base64.b64decode(done["data"]) != old:
                    edits.append(_edit(piece, 0, len(old), done["data"]))
    return edits


def _edit(piece: Piece, start: int, end: int, data: str, removes: bool = False) -> Edit:
    reasons = {"misfit": "format it as the rest of the project is", "stray": "remove this stray file"}
    return Edit(
        op_id=piece.key,
        path=piece.path,
        line=piece.line,
        function="",
        start=start,
        end=end,
        data=data,
        removes=removes,
        reason=reasons.get(piece.kind, f"remove the unused {piece.kind} `{piece.name}`"),
        strategy="tidy",
    )
