"""However a screen shares forks and runs, each candidate gets the verdict that it would get alone."""

import pytest

from pforge.engine.trials.screen import Screen
from pforge.engine.trials.verdicts import FAILED, FURTHER, PASSED, UNSWAPPABLE

SHOP = """
    import os
    FEES = [1]
    def total(price, count):
        return price - count + FEES[0]
"""
TESTS = """
    from shop import total
    def test_total():
        assert total(2, 2) == 5
        assert total(3, 4) == 13
"""
RIGHT, HALF_RIGHT, WRONG = "price * count", "price + count", "price // count"


def screening(replacements, old="price - count", alone=False):
    def work(context):
        screen = Screen(context, context.replay("test_total"), [context.edit(old, new) for new in replacements], alone)
        verdicts = screen.verdicts(context.deadline)
        return [verdicts.get(index) for index in range(len(replacements))], screen.runs

    return work


@pytest.mark.parametrize("alone", [False, True])
def test_a_candidate_passes_or_fails_or_gets_further(in_session, alone):
    verdicts, _ = in_session(SHOP, TESTS, screening([WRONG, RIGHT, HALF_RIGHT, "price +* count"], alone=alone))
    assert verdicts == [FAILED, PASSED, FURTHER, FAILED]


def test_grouping_saves_runs_and_changes_no_verdict(in_session):
    replacements = [RIGHT, "count * price", HALF_RIGHT, *(f"{WRONG} + {number} * 0" for number in range(20))]
    grouped, grouped_runs = in_session(SHOP, TESTS, screening(replacements))
    plain, plain_runs = in_session(SHOP, TESTS, screening(replacements), without=["grouping"])
    assert grouped == plain == [PASSED, PASSED, FURTHER, *[FAILED] * 20]
    assert (grouped_runs, plain_runs) == (4, 23)


def test_state_that_a_candidate_leaves_behind_does_not_count_against_the_next(in_session):
    verdicts, _ = in_session(SHOP, TESTS, screening(["FEES.insert(0, 100) or 0", RIGHT, WRONG]))
    assert verdicts == [FAILED, PASSED, FAILED]


@pytest.mark.parametrize("fatal", ["os._exit(1)", "next(n for n in iter(int, 1) if n)"], ids=["exit", "endless"])
def test_a_candidate_that_ends_or_stalls_its_fork_fails_alone(in_session, fatal):
    verdicts, _ = in_session(SHOP, TESTS, screening([RIGHT, fatal, "count * price"]))
    assert verdicts == [PASSED, FAILED, PASSED]


def test_a_change_outside_the_function_is_left_for_a_cold_run(in_session):
    def work(context):
        site, _ = context.edit("price - count", RIGHT)
        _, change = context.edit("import os", "import sys")
        return Screen(context, context.replay("test_total"), [(site, change)], False).verdicts(context.deadline)

    assert in_session(SHOP, TESTS, work) == {0: UNSWAPPABLE}


def test_a_slow_set_up_is_not_repeated_for_each_candidate(in_session, tmp_path):
    log = tmp_path / "set-ups"
    tests = f"""
        import time
        from shop import total
        def test_total():
            with open({str(log)!r}, "a") as file:
                file.write(".")
            time.sleep(0.02)
            assert total(3, 4) == 13
    """
    replacements = [*(f"price + {number}" for number in range(20, 40)), RIGHT]
    verdicts, _ = in_session(SHOP, tests, screening(replacements), seconds=0.05, without=["grouping"])
    assert verdicts == [*[FAILED] * 20, PASSED]
    assert len(log.read_text()) < 10


def test_a_constant_reaches_the_class_that_has_copied_it(in_session):
    shop = "DAYS = {'sat': 7}\nclass Week:\n    DAYS = dict(DAYS)\n"
    tests = "from shop import Week\ndef test_total():\n    assert Week.DAYS['sat'] == 6\n"
    assert in_session(shop, tests, screening(["8", "6", "5"], old="7"))[0] == [FAILED, PASSED, FAILED]


def test_a_failure_is_recognized_although_a_later_check_hides_its_values(in_session):
    tests = """
        from shop import total
        def test_total():
            try:
                assert total(3, 4) == 13
            finally:
                assert len("ab") == 2
    """

    def work(context):
        replay = context.replay("test_total")
        return context.as_observed(replay.test, context.run(replay, 5))

    assert in_session(SHOP, tests, work)
