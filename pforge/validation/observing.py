"""Asks an engine what the tests of a tree do, and says how long they may take."""

import os
import re
from collections.abc import Sequence
from typing import Unpack

from pforge.engine.protocol import replies, requests
from pforge.engine.protocol.outcomes import COLLECTION
from pforge.engine.protocol.suspects import Suspect
from pforge.records.request import Older
from pforge.records.runs import Run
from pforge.sandbox.client import Engine
from pforge.sandbox.launch import withheld
from pforge.sandbox.process import Progress
from pforge.settings import Settings

LONGEST_TEST = 300.0  # seconds, unless `test-timeout` says otherwise
SLACK = 3  # a test may take so many times as long as it did


def patience(settings: Settings) -> float:
    """The seconds after which a running test is inspected for an endless loop."""
    return min(max(settings.time_limit / 5, 2) if settings.time_limit else 30, longest(settings))


def longest(settings: Settings) -> float:
    return settings.test_timeout or LONGEST_TEST


def allowances(before: Run, settings: Settings) -> dict[str, float]:
    """The seconds that the slow tests of a run get in a later one."""
    seconds = {test.key: SLACK * test.seconds for test in before.tests if not test.hangs}
    seconds.update({test.key: longest(settings) for test in before.having("unrun")})
    seconds[COLLECTION] = SLACK * before.collect_seconds
    return {key: amount for key, amount in seconds.items() if amount > patience(settings)}


def observe(
    engine: Engine,
    tree: str,
    seconds: float,
    progress: Progress | None = None,
    *,
    trusted: bool,
    parent: requests.Parent | None = None,
    parts: Sequence[replies.Trace] = (),
    **options: Unpack[requests.Options],
) -> tuple[Run, str]:
    """Returns the run and the name of its trace.

    The failing tests also run with the withheld variables. Unless the tree is `trusted`, they get decoys for values.
    """
    settings = engine.confinement.settings
    values = {name: os.environ[name] if trusted else _decoy(os.environ[name]) for name in withheld(settings)}
    most = options.get("patience", longest(settings))
    options.setdefault("patience", patience(settings))
    return engine.observe(
        progress,
        tree=tree,
        seconds=seconds,
        options=options,
        parent=parent,
        parts=[*parts],
        longest=most,
        withheld=values,
    )


def suspects_of(engine: Engine, tree: str, trace: str, editable: list[str], older: Older) -> list[Suspect]:
    """Rank the lines by the trace alone, without running any earlier version."""
    found = engine.locate(
        tree=tree,
        seconds=LONGEST_TEST,
        trace=trace,
        editable=editable,
        older=older,
        bases=[],
        blame_seconds=0,
        options={"patience": patience(engine.confinement.settings)},
        watched=[],
    )
    return found["suspects"]


def _decoy(value: str) -> str:
    """A fake value that keeps only a URL's scheme or a key's well-known prefix."""
    known = re.match(r"[a-z0-9+]{2,20}://|(sk|pk|gh[pousr]|hf|xox[abps])[-_]", value)
    return f"{known[0] if known else ''}decoy{'0' * 27}"
