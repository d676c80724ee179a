"""What `pforge tidy` finds: files that do not fit the project's style, and things that nothing needs."""

from typing import Literal

from pforge.records.base import Record
from pforge.records.redaction import Text

Kind = Literal["misfit", "function", "class", "module", "import", "dependency", "stray"]


class Cut(Record):
    """Bytes `start` to `end` of a file are replaced by `data`."""

    start: int
    end: int
    data: str = ""  # in base64


class Piece(Record):
    kind: Kind
    path: str
    line: int
    name: Text
    evidence: Text
    size: int = 1  # lines
    doubt: Text = ""  # why it may be needed after all. Such a piece is only reported
    cuts: list[Cut] = []  # none, if the whole file is deleted or formatted
    needs: list[str] = []  # the keys of the pieces that use it, and have to go with it
    modules: list[str] = []  # the top-level modules that a dependency provides
    formatter: list[str] = []  # the tool and the arguments that mend a misfit
    disorder: float = 0.0  # its share of H_style or H_struct

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.path}:{self.line}:{self.name}"
