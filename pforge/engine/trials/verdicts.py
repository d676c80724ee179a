"""Turns the result of one run of a test into a verdict on the candidate."""

from __future__ import annotations

import pytest

from ..protocol.outcomes import Outcome, is_past
from ..suite import failures
from ..suite.watchdog import Stalled

PASSED, FURTHER, FAILED, UNSWAPPABLE = "passed", "further", "failed", "unswappable"


def verdict_of(test: Outcome, error: BaseException | None) -> str:
    if error is None:
        return PASSED
    if test.failure is None or test.hangs or isinstance(error, (Stalled, MemoryError, pytest.skip.Exception)):
        return FAILED
    return FURTHER if is_past(failures.course(error), test.failure.course) else FAILED
