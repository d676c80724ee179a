"""The edits that take pieces out of a tree, and format its misfits."""

import base64
from collections.abc import Sequence

from pforge.records.patches import Edit
from pforge.records.pieces import Piece
from pforge.sandbox.workspace import Workspace
from pforge.tidy.misfits import here
from pforge.validation.patch_check import seconds_until


def edits_for(workspace: Workspace, digest: str, pieces: Sequence[Piece], deadline: float | None) -> list[Edit]:
    """A file's last cut comes first, so that the others stay where they are. Formatting comes last."""
    tree = workspace.tree(digest)
    gone = {one.path: one for one in pieces if one.kind in ("module", "stray")}
    cuts = (_edit(one, cut.start, cut.end, cut.data) for one in pieces for cut in one.cuts if one.path not in gone)
    edits = sorted(cuts, key=lambda edit: (edit.path, -edit.start, -edit.end))
    edits += [_edit(one, 0, len(workspace.read(tree, path)), "", removes=True) for path, one in gone.items()]
    if misfits := [one for one in pieces if one.kind == "misfit" and one.path not in gone]:
        lean = workspace.edited(digest, edits)
        with workspace.engine(lean) as engine:
            for one in misfits:
                command = here(one.formatter, engine)
                if done := engine.format(tree=lean, seconds=seconds_until(deadline), path=one.path, command=command):
                    old = workspace.read(workspace.tree(lean), one.path)
                    edits += [_edit(one, 0, len(old), done["data"])] * (base64.b64decode(done["data"]) != old)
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
