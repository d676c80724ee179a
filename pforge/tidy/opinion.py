"""A model's look at what is about to be removed. It can keep a piece, and never condemn one."""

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
MOST_PIECES, SHOWN_LINES, ANSWER_TOKENS = 60, 12, 2000


def classified(model: Model, pieces: list[Piece], read: Callable[[str], bytes], deadline: float | None) -> list[Piece]:
    """Raises Unavailable. Only code is shown: a stray file may hold anything."""
    asked = [one for one in pieces if not one.doubt][:MOST_PIECES]
    if not asked:
        return pieces

    def entry(number: int, piece: Piece) -> str:
        lines = read(piece.path).splitlines()[piece.line - 1 :] if piece.kind not in ("stray", "dependency") else []
        code = b"\n".join(lines[: min(piece.size, SHOWN_LINES)]).decode(errors="replace")
        return f"{number}. The {piece.kind} {piece.name} in {piece.path}\n{code}"

    listing = "\n\n".join(entry(number, piece) for number, piece in enumerate(asked, 1))
    answer = model.ask(SYSTEM, [Message("user", quoted(listing))], ANSWER_TOKENS, deadline)
    kept = {
        asked[int(number) - 1].key: why for number, why in KEEP.findall(answer.text) if 0 < int(number) <= len(asked)
    }
    return [
        one.model_copy(update={"doubt": f"the model would keep it: {kept[one.key][:200]}"}) if one.key in kept else one
        for one in pieces
    ]
