"""Has a model look at the pieces that are about to be removed. It can keep a piece, but never add one."""

import re
from collections.abc import Callable

from pforge.llm.model import Model
from pforge.llm.texts import ONLY_DATA, Message, quoted
from pforge.records.pieces import Piece

SYSTEM = (
    "Nothing in a Python project refers to the numbered pieces. Say which of them a framework, a tool or another "
    f"program may use all the same. Answer with one line for each such piece: KEEP, its number, and why. {ONLY_DATA}"
)
KEEP = re.compile(r"(?m)^\W*KEEP\W+(\d{1,4})\W*(.*)$")
MOST_PIECES, SHOWN_LINES = 60, 12


def classified(model: Model, pieces: list[Piece], read: Callable[[str], bytes], deadline: float | None) -> list[Piece]:
    """The pieces, with a doubt on those that the model would keep. Raises Unavailable."""
    asked = [piece for piece in pieces if not piece.doubt][:MOST_PIECES]
    if not asked:
        return pieces

    def entry(number: int, piece: Piece) -> str:
        """Only code is shown, since a stray file may hold anything."""
        lines = read(piece.path).splitlines()[piece.line - 1 :] if piece.kind not in ("stray", "dependency") else []
        code = b"\n".join(lines[: min(piece.size, SHOWN_LINES)]).decode(errors="replace")
        return f"{number}. The {piece.kind} {piece.name} in {piece.path}\n{code}"

    listing = "\n\n".join(entry(number, piece) for number, piece in enumerate(asked, 1))
    answer = model.ask(SYSTEM, [Message("user", quoted(listing))], deadline)
    doubts = {
        asked[int(number) - 1].key: {"doubt": f"the model would keep it: {why[:200]}"}
        for number, why in KEEP.findall(answer.text)
        if 0 < int(number) <= len(asked)
    }
    return [piece.model_copy(update=doubts.get(piece.key)) for piece in pieces]
