"""Expressions may share a verdict only if they would have made the very same run."""

import builtins

import pytest

from pforge.engine.code.sites import sites_of
from pforge.engine.code.source import Source
from pforge.engine.strategies.edit_context import Change
from pforge.engine.trials import grouping


@pytest.fixture(autouse=True)
def no_pick_is_left(monkeypatch):
    monkeypatch.setattr(builtins, grouping.PICK, None, raising=False)


def race(leader, shadows, arrivals, truth=False, stalled=False):
    """The values that the code got, the shadows that share the leader's verdict, and the groups of the others."""
    members = [(index, grouping.compiled(text)) for index, text in enumerate(shadows)]
    running = grouping.Race(grouping.compiled(leader), members, truth)

    def function(n):
        return getattr(builtins, grouping.PICK)()

    values = [function(n) for n in arrivals]
    alike, groups = running.outcome(stalled)
    return values, [shadows[index] for index, _ in alike], sorted([shadows[i] for i, _ in group] for group in groups)


def families(text, old, replacements):
    source = Source("a.py", text.encode())
    start = text.rindex(old)
    site = next(site for site in sites_of(source).values() if site.line == source.line_of(start))
    changes = [(index, site, Change(start, start + len(old), new, 1.0, "")) for index, new in enumerate(replacements)]
    return [(hole, [replacements[index] for index, _ in members]) for _, hole, members in grouping.families(changes)]


def test_a_shadow_must_agree_at_every_arrival():
    values, alike, groups = race("n + n", ["2 * n", "n * n", "n + 2", "n - 1"], [2, 3])
    assert values == [4, 6]
    assert alike == ["2 * n"]
    assert groups == [["n * n"], ["n + 2"], ["n - 1"]]


def test_shadows_that_leave_the_leader_together_stay_a_group():
    assert race("n", ["n + 1", "1 + n", "n - 1"], [5])[2] == [["n + 1", "1 + n"], ["n - 1"]]


def test_equal_values_of_another_type_or_identity_do_not_agree():
    assert race("n", ["float(n)", "bool(n)", "n * 1"], [1])[1] == ["n * 1"]
    assert race("n", ["list(n)", "n or 0"], [[1]])[1] == ["n or 0"]


def test_conditions_agree_by_their_truth():
    assert race("n > 0", ["n", "[n]", "n > 3"], [2], truth=True)[:2] == ([True], ["n", "[n]"])


def test_a_shadow_that_raises_does_not_disturb_the_run():
    assert race("n", ["1 // n", "1 % n", "n[0]"], [0]) == ([0], [], [["1 // n", "1 % n"], ["n[0]"]])


def test_no_shadow_consumes_an_iterator():
    numbers = iter([1, 2])
    assert race("3", ["sum(n)", "1 + 2"], [numbers])[1:] == (["1 + 2"], [])
    assert list(numbers) == [1, 2]


def test_shadows_that_were_not_followed_to_the_end_get_no_verdict(monkeypatch):
    monkeypatch.setattr(grouping, "MOST_EVALUATIONS", 3)
    assert race("n", ["n + 0", "min(n, 5)"], range(10))[1:] == ([], [["min(n, 5)"], ["n + 0"]])


@pytest.mark.parametrize("expression", ["n.pop()", "save(n)", "(m := n)", "[m for m in n]", "n[0]()", "n +", ""])
def test_what_may_have_an_effect_is_never_a_shadow(expression):
    assert grouping.compiled(expression) is None


def test_changes_to_one_expression_are_a_family():
    harmless = ["n + 1", "n - 1", "len(n)", "0"]
    [(hole, members)] = families("def f(n):\n    return n * 2\n", "n * 2", [*harmless, "n.pop()"])
    assert (hole.neutral, hole.truth, members) == ("n * 2", False, harmless)


def test_only_the_truth_of_a_test_matters():
    [(hole, _)] = families("def f(n):\n    if n > 2:\n        return 1\n", "2", ["0", "1", "3", "4"])
    assert (hole.neutral, hole.truth) == ("n > 2", True)


def test_a_variable_that_the_closure_does_not_hold_is_left_out():
    text = "def f(outer):\n    def g(n):\n        return n\n"
    [(_, members)] = families(text, "n", ["outer", "1", "2", "3", "4"])
    assert members == ["1", "2", "3", "4"]


def test_a_few_changes_are_not_worth_a_family():
    assert families("def f(n):\n    return n * 2\n", "n * 2", ["1", "2", "3"]) == []
