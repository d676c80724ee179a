"""Splits a run among engines, for a project that uses xdist. Each engine collects all tests, and runs some files."""

from __future__ import annotations

import base64
import dataclasses
import pickle
from collections import Counter
from collections.abc import Iterable, Sequence

from .records import Run


def files_of(share: int, shares: int, files: Iterable[str]) -> set[str]:
    """`files` has the file of each test. The largest file that is left goes to the share with the fewest tests."""
    loads, chosen = [0] * shares, set()
    for file, tests in sorted(Counter(files).items(), key=lambda pair: (-pair[1], pair[0])):
        lightest = loads.index(min(loads))
        loads[lightest] += tests
        if lightest == share:
            chosen.add(file)
    return chosen


def packed(run: Run) -> str:
    """The run with its trace, for the host to hand to another engine unread."""
    return base64.b64encode(pickle.dumps(run)).decode()


def joined(parts: Sequence[str]) -> Run:
    runs: list[Run] = [pickle.loads(base64.b64decode(part)) for part in parts]
    outcomes = dict(runs[0].outcomes)
    for run in runs[1:]:
        outcomes.update((key, test) for key, test in run.outcomes.items() if test.status != "unrun")
    return dataclasses.replace(
        runs[0],
        outcomes=outcomes,
        complete=all(run.complete for run in runs),
        error=max(run.error for run in runs),
        seconds=max(run.seconds for run in runs),
        setup_seconds=max(run.setup_seconds for run in runs),
        asked_for_withheld=any(run.asked_for_withheld for run in runs),
        loaded=sorted({name for run in runs for name in run.loaded}),
        foreign={name: file for run in runs for name, file in run.foreign.items()},
    )
