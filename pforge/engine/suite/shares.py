"""Splits a run among engines, for a project that uses xdist. Each engine collects all tests, and runs some files."""

from __future__ import annotations

import base64
import dataclasses
import pickle
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..protocol import replies
from ..protocol.outcomes import outcome_from
from .records import Run, TracedOutcome

TRACED = ("steps", "lines", "prepared", "visits")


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
    """What `answers.of_run` leaves out. It holds only paths and numbers."""
    tests = [{name: getattr(test, name) for name in TRACED} for test in run.outcomes.values()]
    return base64.b64encode(pickle.dumps((tests, run.imported, run.asked_for_withheld))).decode()


def _unpacked(part: replies.Trace) -> Run:
    traces, imported, asked = pickle.loads(base64.b64decode(part["trace"]))
    facts: dict[str, Any] = {**part["run"], "imported": imported, "asked_for_withheld": asked}
    facts["import_refusals"] = [tuple(refusal) for refusal in facts["import_refusals"]]
    tests = (TracedOutcome(**vars(outcome_from(test)), **trace) for test, trace in zip(facts.pop("tests"), traces))
    return Run({test.key: test for test in tests}, **facts)


def joined(parts: Sequence[replies.Trace]) -> Run:
    runs = [_unpacked(part) for part in parts]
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
