"""Each question of scrutiny, put by a real engine to a wrong patch and to the right one. Both pass the tests."""

import dataclasses
import textwrap
from typing import NamedTuple

import pytest

from pforge.api.project import Project
from pforge.api.repair import own_workspace, request_for
from pforge.records.observation import Observation
from pforge.recovery.preparation import equip
from pforge.storage.store import save

FARES = "tram/fares.py"


class Case(NamedTuple):
    source: str
    tests: str
    wrong: tuple[str, str]
    right: tuple[str, str]
    doubt: str


CASES = {
    "drops a case": Case(
        """
        def is_free(kind, cents):
            return cents == 0 or kind == "child"
        """,
        """
        def test_usual():
            assert not is_free("adult", 300)

        def test_staff():
            assert is_free("staff", 300)
        """,
        ('"child"', '"staff"'),
        ('== "child"', 'in ("child", "staff")'),
        "`is_free('child', 300)` gives True without the patch, and gives False with it.",
    ),
    "changes unchecked results": Case(
        """
        def fare(zones):
            return zones * 5
        """,
        """
        def test_has_a_price():
            assert fare(1) > 0

        def test_cap():
            assert fare(6) == 24
        """,
        ("zones * 5", "zones * 4"),
        ("zones * 5", "min(zones * 5, 24)"),
        "`fare(1)` gave 5 and now gives 4, which test_has_a_price does not notice.",
    ),
    "adds a one-sided condition": Case(
        """
        def fare(zones, rate):
            if zones > 3:
                rate = 1
            return zones * rate
        """,
        """
        def test_far():
            assert (fare(4, 5), fare(2, 5)) == (20, 10)
        """,
        ("zones > 3", "zones > rate"),
        ("    if zones > 3:\n        rate = 1\n", ""),
        "`zones > rate` is False in every test that was tried",
    ),
    "loses a branch": Case(
        """
        def fare(zones):
            far = zones
            if far > 3:
                return 9
            return 20
        """,
        """
        def test_far():
            assert (fare(2), fare(4)) == (20, 20)
        """,
        ("far = zones", "far = 0"),
        ("return 9", "return zones * 5"),
        "`far > 3` in fare() is no longer True",
    ),
    "passes by an accident": Case(
        """
        def zone(name):
            if not name:
                return None
            return int(name)
        """,
        """
        def test_empty():
            with pytest.raises(ValueError):
                zone("")
        """,
        ("return None", "pass"),
        ("return None", "raise ValueError(name)"),
        "test_empty passes by way of a ValueError in zone() that no `raise` asks for.",
    ),
    "goes round the crash": Case(
        """
        def flat(zones):
            return abs(zones, 5)

        def by_zone(zones):
            return zones

        def fare(zones):
            return flat(zones)
        """,
        """
        def test_fare():
            assert fare(2) == 2
        """,
        ("return flat(", "return by_zone("),
        ("zones, 5", "zones"),
        "no longer reach flat()",
    ),
    "gives an unusual type": Case(
        """
        def ticket(zone, name):
            return [zone, name]

        def tickets(stop, stops):
            return ticket(1, stop) if stop in stops else ticket(0)
        """,
        """
        def test_known():
            assert tickets("Mill", ["Mill"])[0] == 1

        def test_unknown():
            assert tickets("Dock", ["Mill"])[0] == 0
        """,
        ("ticket(0)", "ticket(0, stops)"),
        ("ticket(0)", "ticket(0, stop)"),
        "ticket() now gets as `name` a list. Elsewhere it is str.",
    ),
    "crashes nearby": Case(
        """
        def longest(rides):
            return len(rides)
        """,
        """
        def test_longest():
            assert longest([2, 7]) == 7
        """,
        ("len(rides)", "rides[1]"),
        ("len(rides)", "max(rides, default=0)"),
        "raises IndexError with it.",
    ),
    "catches the error": Case(
        """
        def fare(prices, zone):
            return prices[zone]
        """,
        """
        def test_unknown():
            assert fare({1: 5}, 2) is None
        """,
        ("    return prices[zone]", "    try:\n        return prices[zone]\n    except Exception:\n        pass"),
        ("prices[zone]", "prices.get(zone)"),
        "It catches the error",
    ),
    "leaves a name unused": Case(
        """
        def fare(ride, fee):
            return ride - fee
        """,
        """
        def test_fare():
            assert fare(4, 4) == 8
        """,
        ("ride - fee", "ride + ride"),
        ("ride - fee", "ride + fee"),
        "`fee` is named only once",
    ),
    "copies from the test": Case(
        """
        def fare(ride, fee):
            return ride - fee
        """,
        """
        def test_fare():
            assert fare(40, 17) == 57
        """,
        ("ride - fee", "57 + 0 * (ride - fee)"),
        ("ride - fee", "ride + fee"),
        "It takes 57 from the test",
    ),
}


def scrutinize(project, edits, seconds=60):
    texts = [project.read().replace(*edit) for edit in edits]
    with Project(project.root, {}) as opened, own_workspace(opened, request_for(opened, [])) as workspace:
        workspace = dataclasses.replace(workspace, placement=equip(workspace, build=False).placement)
        tree, options = workspace.request.tree, {"patience": 60}
        with workspace.engine(tree) as engine:
            run, trace = engine.observe(
                tree=tree, seconds=60, options=options, parent=None, parts=[], longest=60, withheld={}
            )
            history = {"older": {}, "bases": [], "blame_seconds": 1, "watched": []}
            found = engine.locate(tree=tree, seconds=60, trace=trace, editable=[FARES], options=options, **history)
        tests = [dataclasses.replace(test, cost=0.0001) for test in run.tests]  # a busy machine gets the same sample
        facts = {**dict(run), "tests": tests, "editable": [FARES], "suspects": found["suspects"]}
        observation, blobs = (
            save(workspace.store, Observation(**facts)),
            [workspace.store.put(t.encode()) for t in texts],
        )
        with workspace.engine(tree, observation, *blobs) as engine:
            patches = [{FARES: blob} for blob in blobs]
            return engine.scrutinize(tree=tree, seconds=seconds, observation=observation, patches=patches)


@pytest.mark.parametrize("finding", CASES)
def test_only_the_wrong_patch_raises_the_doubt(project, finding):
    case = CASES[finding]
    wrong, right = scrutinize(project.code(textwrap.dedent(case.source), case.tests), [case.wrong, case.right])
    assert case.doubt in wrong["doubts"][finding]
    assert not {finding, "not run"} & right["features"].keys()


def test_a_patch_that_never_ends_nearby_is_stopped_and_doubted(project):
    source = "def stops(zones):\n    while zones > 9:\n        zones -= 2\n    return zones\n"
    project.code(source, "def test_it():\n    assert stops(4) == 0\n")
    (found,) = scrutinize(project, [("zones > 9", "zones != 0")])
    assert "never ends with it" in found["doubts"]["crashes nearby"]


def test_a_patch_gets_no_credit_for_an_examination_that_had_no_time(project):
    (found,) = scrutinize(project, [("- fee", "+ fee")], seconds=0)
    assert "not run" in found["features"]
