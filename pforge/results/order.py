"""Words for failures of order and chance: what is left behind, by which line, and the command that shows it."""

import re
import shlex
from collections.abc import Sequence

from pforge.engine.protocol.outcomes import UNKNOWN_POLLUTERS, Outcome
from pforge.records.conditions import Attempt, Conditions
from pforge.records.observation import Observation
from pforge.records.patches import CLEAN_UP, TEST_CLEAN_UP
from pforge.records.results import FixResult
from pforge.validation.conditions import spelled

MOST_IN_A_COMMAND = 3
COMPARE = "Compare the commit, Python, the packages and the variables with those of the run that made the report."
MEMO = re.compile(r"(?i)`\w*(cache|memo)\w*`")


def pollution(test: Outcome) -> str:
    start = f"{test.id} passes alone, and fails"
    if test.fails_after == UNKNOWN_POLLUTERS:
        return f"{start} on what is left behind by the tests before it."
    others = " and ".join(name if "::" in name else f"importing {name}" for name in test.fails_after)
    if not test.leaks:
        return f"{start} on what is left behind by {others}."
    places = ["{}:{}".format(*leak.frames[-1]) if leak.frames and leak.kind != "fixture" else "" for leak in test.leaks]
    left = " and ".join(leak.name + (f" (at {at})" if at else "") for leak, at in zip(test.leaks, places, strict=True))
    return f"{start} after {others}, which {'change' if test.fails_after[1:] else 'changes'} {left}."


def advice(test: Outcome) -> str:
    kinds = {leak.kind for leak in test.leaks}
    if "default" in kinds:
        return "All calls share a default value. Make it inside the function instead."
    if "file" in kinds:
        return "Have the earlier test write under `tmp_path`."
    if test.fails_after != UNKNOWN_POLLUTERS and "::" not in test.fails_after[0]:
        return f"Move what {test.fails_after[0]} changes at import into a fixture that puts it back."
    return "Have the earlier test restore what it changes, as `monkeypatch` does."


def with_attempt(result: FixResult, attempt: Attempt, observation: Observation) -> FixResult:
    """Adds what has become of the tests that fail in the report, and pass here."""
    if result.status != "green":
        return result.model_copy(update={"notes": [*result.notes, _elsewhere(attempt)]})
    facts = {"fault": "chance", "cause": _elsewhere(attempt), "conditions": attempt.conditions, "remedy": COMPARE}
    if attempt.fails_alone:
        remedy = "Have it set up what it needs, as a fixture does."
        facts |= {"fault": "order", "remedy": remedy, "reproduce": command(attempt.tests[:1], observation)}
    return result.model_copy(update=facts)


def _elsewhere(attempt: Attempt) -> str:
    more = len(attempt.tests) - 1
    start = f"{attempt.tests[0]} fails in the report and passes here" + (f", as do {more:,} more" if more else "")
    if attempt.fails_alone:
        return f"{start}. It fails when it runs alone, so it needs what an earlier test leaves behind."
    return f"{start}, also {attempt.tried}." if attempt.tried else f"{start}."


def under(conditions: Conditions, test: Outcome) -> str:
    usual = "in this machine's time zone" if "TZ" in conditions.variables else "under some hash seeds"
    return f"{test.id} passes {usual}, and fails with {spelled(conditions.variables)}."


def advice_under(conditions: Conditions) -> str:
    if "TZ" in conditions.variables:
        return "Look for a time without a zone, in the source and in the test."
    return "Look for code that relies on the order of a set or on `hash`, in the source and in the test."


def command(ids: Sequence[str], observation: Observation, conditions: Conditions | None = None) -> str:
    """The pytest command that runs these tests, in this order."""
    variables = [f"{name}={shlex.quote(value)}" for name, value in (conditions.variables if conditions else {}).items()]
    unshuffled = ["-p", "no:randomly"] if "pytest_randomly" in observation.loaded and ids[1:] else []
    return " ".join([*variables, shlex.join(["pytest", *unshuffled, *ids])])


def reproduction(failing: Sequence[Outcome], observation: Observation, conditions: Conditions | None) -> str:
    """Empty if running the suite is the only known way, or the obvious one."""
    for test in (test for test in failing if test.fails_after and test.fails_after != UNKNOWN_POLLUTERS):
        return command([*test.fails_after, test.id], observation, conditions)
    ids = [test.id for test in failing[:MOST_IN_A_COMMAND]]
    return command(ids, observation, conditions) if conditions and conditions.variables and ids else ""


def with_doubts(result: FixResult, observation: Observation) -> FixResult:
    """What the source is meant to share or to leave open, and whether tests may change, is for the user to say."""
    strategies, doubts = {change.strategy for change in result.changes}, []
    leaks = [leak for test in observation.having("failed") for leak in test.leaks]
    # No test can reach a default, so that leak is the source's own, unless its name says that it is kept on purpose.
    if CLEAN_UP in strategies and any(
        leak.kind != "default" or MEMO.search(leak.name.partition(" of ")[0]) for leak in leaks
    ):
        doubts.append("If the source is meant to share that state, run `pforge fix --update-tests` instead.")
    if TEST_CLEAN_UP in strategies and result.goal == "fix":
        frames = (leak.frames[-1] for leak in leaks if leak.frames)
        for path, line in [frame for frame in frames if frame[0] in observation.editable][:1]:
            doubts.append(f"If what {path}:{line} changes is not meant to outlast the call, mend the source instead.")
        doubts.append("It edits tests, which `--apply` writes only with `--update-tests`.")
    if result.conditions and result.conditions.variables and result.diff and result.goal == "fix":
        meant = "use the local time" if "TZ" in result.conditions.variables else "leave the order open"
        doubts.append(f"If the source is meant to {meant}, the fault is in the test.")
    status = "plausible" if doubts and result.status == "fixed" else result.status
    goal = "update" if TEST_CLEAN_UP in strategies else result.goal
    # A clean-up's hunks have one reason, which is told once.
    told = {(change.path, change.reason): change for change in result.changes}
    changes = list(told.values()) if strategies <= {CLEAN_UP, TEST_CLEAN_UP} else result.changes
    facts = {"status": status, "goal": goal, "doubts": [*doubts, *result.doubts], "changes": changes}
    return result.model_copy(update=facts)
