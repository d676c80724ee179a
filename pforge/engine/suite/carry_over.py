"""Spares a round on top of a partial patch a whole traced run.

The oracle has just seen the passing tests pass with that patch. So only the failing tests run again, and the others
keep the lines that they ran before, renumbered.
"""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Mapping

from ..code.source import Source
from .records import Plan, Run

Lines = dict[str, set[int]]
Moves = Mapping[str, Mapping[int, range]]  # for each patched file, the new lines that stand for each old one


def can_carry_over(earlier: Run) -> bool:
    """Not if a test has no result, or needs the tests before it."""
    is_steady = not any(test.is_collection or test.dependent for test in earlier.failed())
    return is_steady and earlier.complete and all(test.status != "unrun" for test in earlier.outcomes.values())


def narrowed(plan: Plan, earlier: Run) -> Plan:
    failed = earlier.failed()
    return dataclasses.replace(plan, keys=[test.key for test in failed], files=sorted({test.file for test in failed}))


def moves_of(old: Source, new: Source) -> dict[int, range]:
    """A line next to a change also stands for the changed lines."""
    moves: dict[int, range] = {}
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old.lines, new.lines, False).get_opcodes():
        if tag == "equal":
            for offset in range(1, end - start + 1):
                moves[start + offset] = range(moves.get(start + offset, [first + offset])[0], first + offset + 1)
        else:
            moves.update(dict.fromkeys(range(start + 1, max(end, start + 1) + 1), range(first + 1, last + 1)))
    return moves


def merged(earlier: Run, again: Run, moves: Moves) -> Run:
    """`again` is a run of the tests that failed in `earlier`."""

    def moved(lines: Lines) -> Lines:
        return {
            path: {new for old in numbers for new in moves[path].get(old, ())} if path in moves else numbers
            for path, numbers in lines.items()
        }

    outcomes = {key: dataclasses.replace(test, lines=moved(test.lines)) for key, test in earlier.outcomes.items()}
    imported = moved(earlier.imported)
    imported.update({path: lines | imported.get(path, set()) for path, lines in again.imported.items()})
    return dataclasses.replace(
        earlier, outcomes={**outcomes, **again.outcomes}, imported=imported, complete=again.complete, error=again.error
    )
