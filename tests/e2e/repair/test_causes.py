"""The report opens with why the suite is red, and that decides what is searched."""

import textwrap

import pytest

from support import MENDED, added

ZONING = """
    def __getattr__(name):
        advice = {"FLAT": " It was removed. Use `zn.BASE` instead.", "PEAK": " It was removed. Use `zn.HIGH` instead."}
        raise AttributeError(f"module 'zoning' has no attribute {name!r}.{advice.get(name, '')}")

    BASE, HIGH, LOW = 2, 3, 2

    class Map:
        def __init__(self, strict=False, city=None):
            self.city = city

    def nearest(stop):
        return len(stop)
"""


@pytest.fixture
def upgraded(project, tmp_path, monkeypatch):
    """A project whose library `zoning` has changed."""
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "zoning.py").write_text(textwrap.dedent(ZONING))
    monkeypatch.setenv("PYTHONPATH", str(packages))
    return project


def test_every_removed_name_gets_the_successor_that_its_error_names(upgraded):
    upgraded.write({"tram/peak.py": "from zoning import LOW, PEAK\n\nRATES = [LOW, PEAK]\n"})
    source = "import zoning as zn\n\n\ndef fare(zones):\n    return zones * zn.FLAT\n"
    result = upgraded.code(source, "def test_it():\n    assert fare(3) == 6\n").fix()
    assert (result.status, result.fault) == ("fixed", "upgrade")
    assert result.cause == "tram/fares.py:5 uses `FLAT`, which zoning does not have."
    assert added(result) == ["return zones * zn.BASE", "from zoning import LOW, HIGH", "RATES = [LOW, HIGH]"]


def test_a_keyword_follows_the_new_signature_and_not_the_first_that_passes(upgraded):
    source = "import zoning\n\n\ndef plan(name=None):\n    return zoning.Map(cities=name)\n"
    result = upgraded.code(source, "def test_it():\n    assert plan()\n").fix()
    assert (result.status, added(result)) == ("fixed", ["return zoning.Map(city=name)"])


def test_a_namesake_that_merely_passes_is_never_written(upgraded):
    source = "import zoning\n\n\ndef zone(stop):\n    return zoning.nearest_zone(stop)\n"
    result = upgraded.code(source, "def test_it():\n    assert (zone('Mill'), zone('Docks')) == (4, 5)\n").fix(
        apply=True
    )
    assert (result.status, result.applied, added(result)) == ("plausible", False, ["return zoning.nearest(stop)"])
    assert "what `nearest_zone` did" in result.doubts[0]


def test_the_standard_librarys_successor_is_used_in_every_file_but_not_under_a_guard(project):
    guarded = "try:\n    from collections import Sized\nexcept ImportError:\n    from collections.abc import Sized\n"
    project.write({"tram/kinds.py": "from collections import Mapping, deque\n", "tram/compat.py": guarded})
    source = "from inspect import getargspec\n\n\ndef arity(function):\n    return len(getargspec(function).args)\n"
    result = project.code(source, "def test_it():\n    assert arity(lambda a, b: 0) == 2\n").fix(apply=True)
    assert (result.status, "getfullargspec(function)" in project.read()) == ("fixed", True)
    assert project.read("tram/kinds.py") == "from collections import deque\nfrom collections.abc import Mapping\n"
    assert project.read("tram/compat.py") == guarded


def test_a_fault_in_a_fixture_is_named_and_the_source_is_not_searched(upgraded):
    fixture = "import pytest\nimport zoning\n\n\n@pytest.fixture\ndef city():\n    return zoning.Map(cached=True)\n"
    upgraded.code(MENDED, "def test_it(city):\n    assert fare(3, 5, 4) == 19\n").write({"tests/conftest.py": fixture})
    result = upgraded.fix()
    assert (result.status, result.candidates, "--update-tests" in result.remedy) == ("unfixed", 0, True)
    assert result.cause.startswith("tests/conftest.py:7 uses `cached`")
    assert added(upgraded.fix(update_tests=True)) == ["return zoning.Map()"]


def test_a_change_that_may_be_meant_gets_both_ways_out_and_neither_is_written(project):
    project.code(
        "FEE = 30\n\n\ndef fare(zones):\n    return zones + FEE\n", "def test_it():\n    assert fare(2) == 32\n"
    )
    before = project.commit().edit("tram/fares.py", "30", "45").read()
    code, result = project.json("fix", "--apply")
    assert (code, result["fault"], project.read()) == (1, "change", before)
    assert result["cause"] == "The failing tests passed before your uncommitted change at tram/fares.py:1."
    assert ("+FEE = 30" in result["diff"], "== 47" in project.json("show", result["update"])[1]["diff"]) == (True, True)


def test_more_time_is_not_advised_for_a_search_that_has_nothing_left(project):
    result = project.code("def fare():\n    return None\n", "def test_it():\n    assert fare().zones == 7\n").fix()
    assert (result.status, result.fault, "--time-limit" in result.remedy) == ("unfixed", "source", False)
    assert "suspect lines" in result.remedy
