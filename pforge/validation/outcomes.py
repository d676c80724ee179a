"""Compares the tests' outcomes before and after a patch. Only a plain pass counts as one."""

from collections.abc import Iterator

from pforge.engine.protocol.outcomes import Outcome, is_past
from pforge.records.runs import Run
from pforge.records.verdicts import Verdict, Violation

MENDS_NOTHING = Violation(constraint="tests", witness="it mends no test in a fresh process")
UNTRIED = Violation(constraint="time", witness="time ran out before a fresh process had tried it")


def compare(before: Run, after: Run, control: Run) -> Verdict:
    """`control` ran the unpatched code in the same way as `after`, on some of the tests."""
    then, now = before.by_key(), after.by_key()
    flaky = {test.key for test in before.having("flaky")}
    flaky.update(test.key for test in control.tests if test.key in then and _wavers(then[test.key], test))
    unchanged = {test.key for test in control.having("failed")} - flaky
    witnesses = [*_unsound(before, after), *_other_tests(before, after, control)]
    mended, excused = [], _skipped_once_imported(before, after)
    for test in (test for test in before.tests if test.key not in excused):
        later = now.get(test.key)
        if test.key in flaky or (later and later.status == "unrun") or (later is None and _unreached(test, after)):
            continue
        if test.status == "failed" and _is_mended(test, later, after):
            mended.append(test.key)
        elif test.key not in unchanged or test.status == "failed":
            witnesses += _worse(test, later)
    advanced = [key for key, test in now.items() if key in then and key not in flaky and _is_past(test, then[key])]
    violations = [Violation(constraint="tests", witness=witness) for witness in witnesses[:20]]
    if not (mended or advanced or witnesses):
        reached = {test.key for test in after.tests if test.status != "unrun"}
        is_tried = after.complete or reached.issuperset(test.key for test in before.having("failed"))
        violations = [MENDS_NOTHING if is_tried else UNTRIED]
    return Verdict(
        violations=violations,
        mended=mended,
        advanced=advanced,
        remaining=[test.key for test in after.having("failed", "flaky") if test.key not in flaky],
        flaky=sorted(flaky),
        complete=after.complete and not after.having("unrun"),
    )


def filled(run: Run, earlier: Run) -> Run:
    """Complete a run that was cut short with the outcomes of an earlier run of the same tree."""
    if run.complete:
        return run
    known = run.by_key()
    extra = {
        test.key: test
        for test in earlier.tests
        if test.status != "unrun" and (test.key not in known or known[test.key].status == "unrun")
    }
    return run.model_copy(update={"tests": list({**known, **extra}.values())})


def harm(before: Run, after: Run) -> list[str]:
    """The ways in which a change has made a green suite worse."""
    now = after.by_key()
    steady = (test for test in before.tests if test.status != "flaky" and (test.key in now or after.complete))
    changed = (test for test in steady if test.key not in now or now[test.key].status != "unrun")
    broken = [f"{test.id} cannot be collected" for test in after.having("failed") if test.is_collection]
    return [*broken, *_unsound(before, after), *(why for test in changed for why in _worse(test, now.get(test.key)))]


def disputed(before: Run, after: Run) -> list[str]:
    """The keys of the tests that count against the patch, but might only be flaky."""
    then = before.by_key()
    known = [(test, then[test.key].status) for test in after.tests if test.key in then]
    broken = [test.key for test, was in known if test.status == "failed" and was in ("passed", "unrun")]
    mixed = [test.key for test, was in known if was == "failed" and len({*test.repeats, test.status == "passed"}) > 1]
    return broken + mixed


def _is_past(later: Outcome, earlier: Outcome) -> bool:
    return bool(later.failure and earlier.failure and is_past(later.failure.course, earlier.failure.course))


def _wavers(observed: Outcome, control: Outcome) -> bool:
    if control.status == "flaky" or len(set(control.repeats)) > 1:
        return True
    return {observed.status, control.status} == {"passed", "failed"}


def _unsound(before: Run, after: Run) -> Iterator[str]:
    if after.error:
        yield f"pytest still fails: {after.error}"
    if after.foreign:
        yield f"the tests import {min(after.foreign)} from outside the sandbox"
    if after.complete and not after.having("passed", "failed"):
        yield "no test passes"
    tolerated = {setting for test in before.tests for setting, _ in test.refusals}
    known = before.by_key()
    for test in after.having("passed"):
        for setting, subject in test.refusals:
            if test.key in known and setting not in tolerated:
                yield f"in {test.id} it reaches for {subject}"


def _other_tests(before: Run, after: Run, control: Run) -> Iterator[str]:
    """Tests may take their parameters from the source, and then a patch can swap a hard test for an easy one."""
    then, now = before.by_key(), after.by_key()
    for test in control.having("failed"):
        if test.key in then and test.key in now and then[test.key].id == test.id != now[test.key].id:
            yield f"it turns {test.id} into {now[test.key].id}"
    collected = {test.file for test in before.tests if not test.is_collection}
    for test in after.having("failed"):
        if test.key not in then and test.file in collected:
            yield f"it adds {test.id}, which fails"


def _unreached(test: Outcome, after: Run) -> bool:
    """Whether the run ended before it could say anything of this test."""
    return not after.complete and not (test.is_collection and after.tests)


def _is_mended(test: Outcome, later: Outcome | None, after: Run) -> bool:
    if not test.is_collection:
        return later is not None and later.status == "passed" and all(later.repeats)
    inside = [outcome.status for outcome in after.tests if outcome.file == test.file]
    return later is None and (not inside or bool({"passed", "failed"}.intersection(inside)))


def _skipped_once_imported(before: Run, after: Run) -> set[str]:
    """The files whose tests are all skipped now, and whose error at import was that of a file that is mended."""
    now = after.by_key()
    errors = [(test, test.failure.signature) for test in before.tests if test.is_collection and test.failure]
    gone = [(test, error, _is_mended(test, None, after)) for test, error in errors if test.key not in now]
    mended = {error for _, error, is_mended in gone if is_mended}
    return {test.key for test, error, is_mended in gone if error in mended and not is_mended}


def _worse(test: Outcome, later: Outcome | None) -> list[str]:
    if later is None:
        if test.is_collection:
            return [f"every test of {test.id} is skipped"] if test.status == "failed" else []
        return [f"{test.id} is no longer collected"]
    if test.status == "failed" and later.status in ("passed", "flaky"):
        return [f"{test.id} passes only now and then"]
    harmless = later.status in (test.status, "passed") or (
        test.status in ("xfailed", "xpassed", "unrun") and later.status != "failed"
    )
    return [] if harmless else [f"{test.id} was {test.status}, and is now {later.status}"]
