"""The input of every output format: a result as remarks on lines, and its patch as replacements of whole lines."""

import difflib
import io
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pforge.limits import LONG_FILE
from pforge.records.results import FixResult, Result
from pforge.records.reviews import ReviewResult
from pforge.reflector.layout import plural, printable, with_remedy
from pforge.reflector.report import headline

SHOWN_SUSPECTS = 3


class Remark(NamedTuple):
    rule: str
    level: Literal["error", "warning", "note"]
    path: str  # relative to the repository; empty if the remark is about no file
    line: int
    message: str


class Hunk(NamedTuple):
    path: str
    first: int
    last: int  # a hunk that only adds lines includes a neighbouring line, so that it always replaces one
    text: str


@dataclass(frozen=True)
class ResultSources:
    """A result, with the source texts that it refers to."""

    result: Result
    folder: str  # the project's folder, relative to its repository
    before: Callable[[str], str]  # the text of a file of the project, as the job saw it
    after: Callable[[str], str]

    @property
    def title(self) -> str:
        result = self.result
        if isinstance(result, ReviewResult):
            return f"{result.decision}, with a score of {result.score:.2f}" if result.findings else result.decision
        if result.status == "blocked" or result.goal == "tidy":
            count = sum(not piece.kept for piece in result.pieces)
            return f"{plural(count, 'thing')} to tidy" if result.diff else result.message.partition("\n")[0]
        return headline(result)

    def in_repository(self, path: str) -> str:
        return path and posixpath.normpath(posixpath.join(self.folder, path))

    def remarks(self) -> list[Remark]:
        remarks = _remarks(self.result)
        return [remark._replace(path=self.in_repository(remark.path), line=max(remark.line, 1)) for remark in remarks]

    def hunks(self) -> Iterator[Hunk]:
        """A deleted file has no hunks."""
        for file in self.result.files if isinstance(self.result, FixResult) else ():
            if not file.after:
                continue
            old, new = (io.StringIO(side(file.path), newline="").readlines() for side in (self.before, self.after))
            for group in difflib.SequenceMatcher(None, old, new, autojunk=len(new) > LONG_FILE).get_grouped_opcodes(1):
                steps = [step for step in group if step[0] != "equal"]
                steps = group if steps[0][1] == steps[-1][2] else steps
                text = "".join(new[steps[0][3] : steps[-1][4]])
                yield Hunk(self.in_repository(file.path), steps[0][1] + 1, steps[-1][2], text)


def plain(text: str) -> str:
    """Keep the line breaks, and escape every other character that a terminal or a parser would act on."""
    return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))


def _remarks(result: Result) -> Iterator[Remark]:
    if result.status == "blocked":
        yield Remark("blocked", "error", "", 0, with_remedy(result))
    elif isinstance(result, ReviewResult):
        for finding in result.findings:
            parts = [finding.message, finding.evidence and f"({finding.evidence})", finding.remedy]
            yield Remark(finding.rule, "error", finding.path, finding.line, " ".join(filter(None, parts)))
    elif result.goal == "tidy" and result.stopped != "red":
        for piece in (piece for piece in result.pieces if not piece.kept):
            rule = piece.kind if piece.kind in ("misfit", "stray") else f"unused-{piece.kind}"
            yield Remark(rule, "warning", piece.path, piece.line, f"{piece.name}: {piece.evidence}")
    else:
        yield from _repair_remarks(result)


def _repair_remarks(result: FixResult) -> Iterator[Remark]:
    trust = f", with {result.confidence.level} confidence" if result.confidence else ""
    kind = "" if result.status == "fixed" else f"{result.status} "
    mends = f"The {kind}patch mends {plural(len(result.mended), 'test')}{trust}."
    advice = "It may help to" if result.doubts else "To mend it,"
    for doubt in result.doubts:
        yield Remark("doubt", "warning", result.changes[0].path, result.changes[0].line, doubt)
    for change in result.changes:
        level: Literal["error", "note"] = "note" if result.applied else "error"
        yield Remark("patch", level, change.path, change.line, f"{advice} {change.reason}. {mends}")
    for test in result.failing:
        yield Remark("failing-test", "error", test.id.partition("::")[0], 1, f"{test.id}: {test.error}")
    for suspect in result.suspects[:SHOWN_SUSPECTS] if result.failing else ():
        evidence = "; ".join(suspect.witnesses + suspect.leads)
        yield Remark("suspect", "warning", suspect.path, suspect.line, f"A suspect line: {evidence}")
    if result.status == "unconfirmed":
        yield Remark("unconfirmed", "warning", "", 0, with_remedy(result))
