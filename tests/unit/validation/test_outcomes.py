"""The oracle's reading of a fresh run."""

import pytest

from pforge.engine.protocol.outcomes import COLLECTION, Failure, Outcome
from pforge.records.runs import Run
from pforge.validation.outcomes import compare, disputed, filled


def run(complete=True, **statuses):
    tests = [status if isinstance(status, Outcome) else outcome(name, status) for name, status in statuses.items()]
    return Run(tests=tests, complete=complete)


def outcome(name, status, **facts):
    return Outcome(key=name, id=name, file="t.py", status=status, **facts)


BEFORE = run(gap="failed", other="passed", optional="skipped")
CONTROL = run(gap="failed")


def witnesses(after, before=BEFORE, control=CONTROL):
    return [violation.witness for violation in compare(before, after, control).violations]


def test_a_plain_pass_mends():
    verdict = compare(BEFORE, run(gap="passed", other="passed", optional="skipped"), CONTROL)
    assert (verdict.violations, verdict.mended, verdict.remaining, verdict.complete) == ([], ["gap"], [], True)


@pytest.mark.parametrize("status", ["skipped", "xfailed", "xpassed"])
def test_nothing_else_is_a_pass(status):
    assert witnesses(run(gap=status, other="passed", optional="skipped")) == [f"gap was failed, and is now {status}"]
    assert witnesses(run(gap="passed", other=status, optional="skipped")) == [f"other was passed, and is now {status}"]


def test_a_run_that_is_cut_short_before_the_failing_test_refutes_nothing():
    cut = run(complete=False, other="passed", gap="unrun")
    assert [violation.constraint for violation in compare(BEFORE, cut, CONTROL).violations] == ["time"]
    verdict = compare(BEFORE, filled(cut, run(gap="passed", other="failed")), CONTROL)
    assert (verdict.violations, verdict.mended, verdict.complete) == ([], ["gap"], False)


def test_a_whole_run_takes_nothing_from_another():
    assert witnesses(filled(run(other="passed", optional="skipped"), run(gap="passed"))) == [
        "gap is no longer collected"
    ]


def test_a_lost_test_is_a_violation():
    assert witnesses(run(gap="passed", optional="skipped")) == ["other is no longer collected"]


def test_a_mended_test_must_pass_every_time():
    after = run(gap=outcome("gap", "passed", repeats=[True, False]), other="passed", optional="skipped")
    assert witnesses(after) == ["gap passes only now and then"]


def test_a_test_that_also_passes_without_the_patch_proves_nothing():
    verdict = compare(BEFORE, run(gap="passed", other="passed", optional="skipped"), run(gap="passed"))
    assert (verdict.mended, verdict.flaky, len(verdict.violations)) == ([], ["gap"], 1)


def test_a_test_that_also_fails_without_the_patch_is_not_held_against_it():
    verdict = compare(BEFORE, run(gap="passed", other="failed", optional="skipped"), run(gap="failed", other="failed"))
    assert (verdict.violations, verdict.flaky, verdict.remaining) == ([], ["other"], [])


def test_a_module_that_is_collected_by_skipping_it_is_not_mended():
    before = run(broken=outcome("t.py#collect", "failed"))
    elsewhere = Outcome(key="u", id="u", file="u.py", status="passed")
    assert witnesses(run(a=outcome("t.py#collect", "skipped"), u=elsewhere), before, run())
    assert witnesses(run(a="skipped", u=elsewhere), before, run())
    assert not witnesses(run(a="passed", u=elsewhere), before, run())


def test_a_patch_that_reaches_outside_the_sandbox_is_a_violation():
    after = run(gap=outcome("gap", "passed", refusals=[("writable", "/srv")]), other="passed", optional="skipped")
    assert witnesses(after) == ["in gap it reaches for /srv"]


def test_a_run_that_was_cut_short_is_not_complete():
    verdict = compare(BEFORE, run(complete=False, gap="passed", other="unrun", optional="unrun"), CONTROL)
    assert (verdict.violations, verdict.mended, verdict.complete) == ([], ["gap"], False)


def test_a_patch_may_not_change_the_parameters_of_the_test_that_it_mends():
    easier = Outcome(key="gap", id="gap[easy]", file="t.py", status="passed")
    assert witnesses(run(gap=easier, other="passed", optional="skipped")) == ["it turns gap into gap[easy]"]


def test_a_test_that_wavers_with_the_patch_is_looked_at_again_without_it():
    after = run(gap=outcome("gap", "passed", repeats=[False]), other="failed", optional="skipped")
    assert sorted(disputed(BEFORE, after)) == ["gap", "other"]


@pytest.mark.parametrize(("line", "said"), [(4, []), (9, ["every test of b.py is skipped"])])
def test_a_file_may_be_skipped_once_it_imports_if_it_shared_its_error_with_one_that_passes(line, said):
    def broken(file, line):
        failure = Failure("ImportError", frames=[("source.py", line)])
        return Outcome(key=file + COLLECTION, id=file, file=file, status="failed", failure=failure)

    before = Run(tests=[broken("a.py", 4), broken("b.py", line)], complete=True)
    tests = [Outcome("a.py::t", "t", "a.py", "passed"), Outcome("b.py::t", "t", "b.py", "skipped")]
    assert witnesses(Run(tests=tests, complete=True), before, before) == said
