"""Several faults at once, and faults that came with a change."""

import pytest

from pforge.api.project import Project
from pforge.api.repair import request_for
from pforge.orchestrator.journal import Journal
from support import BROKEN, MENDED, added

OLD = """\
def label(zone):
    return "zone " + str(zone)


def fare(zones, rate):
    return zones * rate


def ticket(name):
    name = name.strip().zfill(6)
    return name
"""
OLD_TESTS = """
    def test_fare():
        assert (fare(3, 5), fare(7, 2), label(1)[-1]) == (15, 14, "1")

    def test_ticket():
        assert (ticket(" 12")[-6:], ticket("7 ")[-6:]) == ("000012", "000007")
"""


def state_of(project, result):
    with Project(project.root, {}) as opened:
        return Journal(opened.store).state(result.job)


def test_two_faults_behind_one_test_are_both_mended(project):
    source = BROKEN + "\n\ndef change(paid, price):\n    return paid + price\n"
    tests = """
        def test_a_ride():
            assert (fare(3, 5, 4), fare(7, 2, 9)) == (19, 23)
            assert (change(50, 19), change(30, 23)) == (31, 7)
    """
    result = project.code(source, tests).fix()
    assert (result.status, added(result)) == ("fixed", ["return zones * rate + fee", "return paid - price"])
    assert project.json("verify", result.job)[1]["holds"]
    assert project.json("replay", result.job)[1]["same"]


def test_a_later_round_runs_only_the_failing_tests_and_keeps_the_coverage_of_the_others(project, tmp_path):
    (log := tmp_path / "log").mkdir()
    source = "def fare(zones):\n    return len(str(math.floor(zones)))\n"
    source += "\n\ndef change(paid, price):\n    return paid + price\n"
    tests = """
        def test_fare():
            assert (fare(3.5), fare(17.2)) == (1, 2)

        def test_change():
            assert (change(50, 19), change(30, 23)) == (31, 7)

        def test_no_change():
            assert change(50, 0) == 50
    """
    counted = f"def test_counted():\n    with open('{log}/runs', 'a') as file:\n        file.write('.')\n"
    project.code(source, tests).write({"tests/test_other.py": counted}).configure(f"writable = ['{log}']")
    result = project.fix()
    assert sorted(filter(None, added(result))) == ["import math", "return paid - price"]
    assert (log / "runs").read_text() == "..."  # the first observation, and a check of each edit
    assert "1 of 1 failing tests and 1 passing" in result.suspects[0].witnesses[0]


def test_one_edit_is_seen_to_mend_what_it_does_in_a_test_and_at_import(project):
    source = BROKEN + "\n\nDAY_PASS = fare(4, 6, 5)\n"
    tests = """
        def test_a_ride():
            assert (fare(3, 5, 4), fare(7, 2, 9)) == (19, 23)

        def test_a_day():
            assert DAY_PASS == 29
    """
    result = project.code(source, tests).fix()
    assert (result.status, added(result)) == ("fixed", ["return zones * rate + fee"])
    (check,) = state_of(project, result).rounds[0].checks.values()
    assert (check.patch.mends, check.patch.leaves) == (2, 0)


def test_a_step_that_leads_nowhere_is_not_offered(project):
    tests = """
        def test_a_ride():
            assert (fare(3, 5, 4), fare(7, 2, 9)) == (19, 23)
            assert len("never") == 3
    """
    result = project.code(BROKEN, tests).fix()
    assert (result.status, result.diff) == ("unfixed", "")
    assert {edit.function for edit in state_of(project, result).retracted} == {"fare"}
    assert result.suspects[0].line == 2


def test_an_edit_that_a_later_one_makes_needless_is_retracted(project):
    """The second fault's repair is hidden while the first is there, and makes the first's repair idle."""
    source = """\
        def base(zones):
            return zones - 1


        def fare(zones, table):
            return base(zones) if zones > 0 else table.get(zones)
    """
    tests = """
        def test_a_ride():
            assert fare(3, {3: 4}) == 4
            assert (fare(5, {5: 61}), fare(8, {8: 17}), fare(-2, {})) == (61, 17, -3 if fare(-2, {}) else None)
    """
    result = project.code(source, tests).fix()
    assert (result.is_whole, len(result.changes), result.changes[0].function) == (True, 1, "fare")


def test_the_backtracker_gives_up_a_dead_end_and_keeps_the_innocent_edit(project):
    source = """\
        def change(paid, price):
            return paid + price


        def fare(zones, rate):
            return zones - rate
    """
    tests = """
        def test_change():
            assert (change(50, 19), change(30, 23)) == (31, 7)

        def test_fare():
            assert fare(3, 5) == 8
            assert len("never") == 3
    """
    result = project.code(source, tests).fix()
    assert (result.status, added(result)) == ("partial", ["return paid - price"])
    assert {edit.function for edit in state_of(project, result).retracted} == {"fare"}


def test_a_regression_is_traced_to_its_hunk_and_the_new_work_is_kept(project):
    project.code(OLD, OLD_TESTS).commit()
    new = OLD.replace('"zone "', '"Zone "').replace(
        "name = name.strip().zfill(6)\n    return name", 'return "T-" + name'
    )
    project.write({"tram/fares.py": new}).commit()
    for number in range(3):
        project.write({"notes.txt": str(number)}).commit()
    result = project.fix(apply=True)
    assert (result.is_whole, result.suspects[0].function) == (True, "ticket")
    assert any("pass with this as it was in commit" in witness for witness in result.suspects[0].witnesses)
    assert ('"T-"' in project.read(), '"Zone "' in project.read()) == (True, True)


def test_where_nothing_else_helps_the_blamed_hunks_of_two_files_are_retracted(project):
    codes = 'def code(zone):\n    return "kq7" + "zx" * zone\n'
    ranks = 'def rank(zone):\n    return "w9" * zone + "hh"\n'
    tests = """
        from tram.ranks import rank

        def test_both():
            assert hash(code(2) + rank(3)) == hash("kq7zxzx" + "w9w9w9hh")
    """
    project.code(codes + "\n\nNEW = 0\n", tests).write({"tram/ranks.py": ranks})
    assert project.fix().status == "green"  # there is no git here
    changed = {"tram/fares.py": "def code(zone):\n    return str(zone)\n\n\nNEW = 1\n"}
    project.write({**changed, "tram/ranks.py": "def rank(zone):\n    return repr(zone)\n"})
    result = project.fix(apply=True)
    assert (result.status, result.revert, result.applied) == ("plausible", "uncommitted", False)
    assert (project.run("approve", result.job).returncode, project.read("tram/ranks.py")) == (0, ranks)
    assert project.read() == codes + "\n\nNEW = 1\n"


@pytest.mark.parametrize(
    ("use", "mended"),
    [("collections.Sized", "collections.abc.Sized"), ("tram.kinds.sized_kind()", "tram.kinds.sized_kinds()")],
)
def test_a_moved_name_is_mended_also_where_no_test_looks(project, use, mended):
    source = f"import collections\nimport tram.kinds\n\n\ndef is_sized(thing):\n    return isinstance(thing, {use})\n"
    project.code(source, "def test_it():\n    assert is_sized([]) and not is_sized(1)\n")
    project.write({"tram/untested.py": source, "tram/kinds.py": "def sized_kinds():\n    return list, str\n"})
    assert project.fix(apply=True).status == "fixed"
    assert (mended in project.read(), project.read("tram/untested.py")) == (True, project.read())


def test_the_users_decisions_are_remembered(project):
    def lessons():
        with Project(project.root, {}) as opened:
            return [(one.function, one.strategy, one.kept) for one in request_for(opened, []).lessons]

    assert (project.fix(apply=True).status, project.read()) == ("fixed", MENDED)
    assert lessons() == [("fare", "wrong-operator", True)]
    project.run("undo")
    assert lessons() == [("fare", "wrong-operator", False)]


def test_an_attribute_under_the_wrong_name_is_mended_where_it_is_set(project):
    source = """\
        class Ticket:
            def __init__(self, zones):
                self.label = self.make_price(zones)

            def make_price(self, zones):
                return zones * 5

            def show(self):
                return self.price + 1, self.price
    """
    result = project.code(source, "def test_it():\n    assert Ticket(3).show() == (16, 15)\n").fix()
    assert added(result) == ["self.price = self.make_price(zones)"]
    assert "it may be meant to set `.price`" in result.suspects[0].witnesses
