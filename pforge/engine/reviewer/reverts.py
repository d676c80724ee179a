"""Tells a patch that takes back the user's recent change from one that mends a slip in it."""

from __future__ import annotations

from collections.abc import Iterator
from keyword import iskeyword
from typing import NamedTuple

from ..code import history
from ..code.naturalness import tokens_of
from ..code.project import Project
from ..code.source import Source
from ..protocol.outcomes import HANG, Outcome
from ..protocol.suspects import Blamed
from ..trials.records import Brief

# Errors that nobody means their code to end in, unless a `raise` says so.
ACCIDENTS = {
    "NameError", "UnboundLocalError", "AttributeError", "TypeError", "ImportError", "ModuleNotFoundError", "IndexError",
    "KeyError", "ZeroDivisionError", "RecursionError", HANG,
}  # fmt: skip


class Revert(NamedTuple):
    path: str
    uncommitted: bool


def of_text(project: Project, brief: Brief, before: Source, after: Source) -> Iterator[Revert]:
    """The patch brings back code that the file had."""
    for digest, uncommitted in brief.older.get(before.path, []):
        older = project.source(before.path, digest)
        if older and history.takes_back(older, before, after):
            yield Revert(before.path, uncommitted)


def of_behaviour(project: Project, brief: Brief, patched: list[tuple[Source, Source]]) -> list[Revert]:
    """The tests passed before the blamed hunks, so any patch that mends them brings back what the code did then.

    That is a plain repair if the new code crashes by accident, or if it is a rewrite, and the patch stays inside it
    and keeps every name and string that it uses.
    """
    failing = [test for test in brief.tests.values() if test.failure]
    unpatched = {before.path: before for before, _ in patched}
    endings = [_last_line(project, brief, unpatched, test) for test in failing]
    if not any(line.startswith(("raise ", "assert ")) for line in endings):
        if all(line and test.failure and test.failure.kind in ACCIDENTS for test, line in zip(failing, endings)):
            return []
        if all(_stays_in_a_rewrite(before, after, brief.blamed) for before, after in patched):
            return []
    return [Revert(hunk.path, hunk.uncommitted) for hunk in brief.blamed]


def _last_line(project: Project, brief: Brief, unpatched: dict[str, Source], test: Outcome) -> str:
    """The line of the source at which a test's error was raised. Empty if that was in the test itself."""
    path, line = test.failure.frames[-1] if test.failure and test.failure.frames else ("", 0)
    source = unpatched.get(path) or project.source(path) if path in brief.editable else None
    return source.line(line).strip() if source else ""


def _stays_in_a_rewrite(before: Source, after: Source, blamed: list[Blamed]) -> bool:
    rewrites = [hunk for hunk in blamed if hunk.path == before.path and hunk.is_rewrite]
    rewritten = {line for hunk in rewrites for line in range(hunk.start, hunk.stop)}
    edits = history.hunks(after, before)  # the lines of `before` that go, each with the text that replaces them
    if not all(rewritten.issuperset(edit.lines) and rewritten.intersection(edit.around) for edit in edits):
        return False
    gone = {line for edit in edits for line in edit.lines}
    kept = "".join([*map(before.line, sorted(rewritten - gone)), *(edit.old for edit in edits)])
    return _words("".join(map(before.line, sorted(gone)))) <= _words(kept)


def _words(text: str) -> set[str]:
    """The names and the strings in some code."""
    return {token for token in tokens_of(text) if token[0] == "'" or (token.isidentifier() and not iskeyword(token))}
