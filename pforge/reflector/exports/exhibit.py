"""What all the formats share: a result as remarks on lines, and its patch as replacements of whole lines."""

import difflib
import io
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pforge.limits import LONG_FILE
from pforge.records.results import FixResult, Result
from pforge.records.reviews import ReviewResult
from pforge.reflector.report import headline, plural
from pforge.reflector.terminal import printable

SHOWN_SUSPECTS = 3


class Remark(NamedTuple):
    rule: str
    level: Literal["error", "warning", "note"]
    path: str  # from the top of the repository; empty if it has no place
    line: int
    message: str


class Hunk(NamedTuple):
    path: str
    first: int
    last: int  # a hunk that only adds takes in a line beside it
    text: str


@dataclass(frozen=True)
class Exhibit:
    result: Result
    folder: str  # the project's, from the top of its repository
    before: Callable[[str], str]  # the text of a file of the project, as the job saw it
    after: Callable[[str], str]

    @property
    def title(self) -> str:
        result = self.result
        if isinstance(result, ReviewResult):
            return f"{result.decision}, with a score of {result.score:.2f}" if result.findings else result.decision
        if result.status == "blocked" or result.goal == "tidy":
            count = sum(not one.kept for one in result.pieces)
            return f"{plural(count, 'thing')} to tidy" if result.diff else result.message.partition("\n")[0]
        return headline(result)

    def place(self, path: str) -> str:
        return path and posixpath.normpath(posixpath.join(self.folder, path))

    def remarks(self) -> list[Remark]:
        return [one._replace(path=self.place(one.path), line=max(one.line, 1)) for one in _remarks(self.result)]

    def hunks(self) -> Iterator[Hunk]:
        """A file that goes has none."""
        for file in self.result.files if isinstance(self.result, FixResult) else ():
            if not file.after:
                continue
            old, new = (io.StringIO(side(file.path), newline="").readlines() for side in (self.before, self.after))
            for group in difflib.SequenceMatcher(None, old, new, autojunk=len(new) > LONG_FILE).get_grouped_opcodes(1):
                steps = [step for step in group if step[0] != "equal"]
                steps = group if steps[0][1] == steps[-1][2] else steps
                text = "".join(new[steps[0][3] : steps[-1][4]])
                yield Hunk(self.place(file.path), steps[0][1] + 1, steps[-1][2], text)


def plain(text: str) -> str:
    """Its lines, with nothing in them that a terminal or a parser would act on."""
    return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))


def _remarks(result: Result) -> Iterator[Remark]:
    if result.status == "blocked":
        yield Remark("blocked", "error", "", 0, f"{result.message} {result.remedy}".strip())
    elif isinstance(result, ReviewResult):
        for one in result.findings:
            message = " ".join(filter(None, [one.message, one.evidence and f"({one.evidence})", one.remedy]))
            yield Remark(one.rule, "error", one.path, one.line, message)
    elif result.goal == "tidy" and result.stopped != "red":
        for piece in (piece for piece in result.pieces if not piece.kept):
            rule = piece.kind if piece.kind in ("misfit", "stray") else f"unused-{piece.kind}"
            yield Remark(rule, "warning", piece.path, piece.line, f"{piece.name}: {piece.evidence}")
    else:
        yield from _of_a_repair(result)


def _of_a_repair(result: FixResult) -> Iterator[Remark]:
    trust = f", with {result.confidence.level} confidence" if result.confidence else ""
    kind = "" if result.status == "fixed" else f"{result.status} "
    mends = f"The {kind}patch mends {plural(len(result.mended), 'test')}{trust}."
    for change in result.changes:
        level: Literal["error", "note"] = "note" if result.applied else "error"
        yield Remark("patch", level, change.path, change.line, f"To mend it, {change.reason}. {mends}")
    for test in result.failing:
        yield Remark("failing-test", "error", test.id.partition("::")[0], 1, f"{test.id}: {test.error}")
    for one in result.suspects[:SHOWN_SUSPECTS] if result.failing else ():
        yield Remark(
            "suspect", "warning", one.path, one.line, f"A suspect line: {'; '.join(one.witnesses + one.leads)}"
        )
    if result.status == "unconfirmed":
        yield Remark("unconfirmed", "warning", "", 0, f"{result.message} {result.remedy}".strip())
