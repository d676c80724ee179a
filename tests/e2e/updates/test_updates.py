"""`fix --update-tests`, after a change to the source that is meant."""

import textwrap
from typing import NamedTuple

import anyio
import pytest
from mcp import Client

from pforge.integrations.mcp import make_server

TESTS = "tests/test_fares.py"
OLD = """\
import enum
from decimal import Decimal


class Kind(enum.Enum):
    ADULT = 1
    CHILD = 2


class Refused(Exception):
    pass


def fare(zones, rate=5):
    return zones * rate


def label(zone):
    return f"zone {zone}"


def receipt(zones):
    return f"Tram\\nzones: {zones}\\ndue: {fare(zones)}\\n"


def ticket(age):
    if age < 0:
        raise ValueError("the age is negative")
    if age > 150:
        raise ValueError("too old")
    return {"kind": Kind.CHILD if age < 14 else Kind.ADULT, "price": Decimal("1.5"), "free": age < 6}
"""


class Case(NamedTuple):
    changes: dict[str, str]
    tests: str
    updates: dict[str, str]


DEARER = {"zones * rate": "zones * rate + (zones > 2)"}
CASES = {
    "values, rows and tables": Case(
        DEARER,
        """
        @pytest.mark.parametrize("zones, due", [(3, 15), pytest.param(1, 5), (4, 20)])
        def test_rows(zones, due):
            assert fare(zones) == due

        def test_several():
            expected = [5, 15]  # one zone, and three
            assert [fare(1), fare(3)] == expected
            assert 25 == fare(5)
            assert fare(6) / 4 == pytest.approx(7.5)
            for zones, due in [(2, 10), (7, 35)]:
                assert fare(zones) == due
        """,
        {"(3, 15)": "(3, 16)", "(4, 20)": "(4, 21)", "[5, 15]": "[5, 16]", "25 ==": "26 ==", "7.5": "7.75", "35": "36"},
    ),
    "a row that is a context": Case(
        DEARER,
        """
        from contextlib import nullcontext

        @pytest.mark.parametrize("zones, outcome", [(None, pytest.raises(TypeError)), (3, nullcontext(15))])
        def test_rows(zones, outcome):
            with outcome as due:
                assert fare(zones) == due
        """,
        {"(15)": "(16)"},
    ),
    "texts keep their layout": Case(
        {"due: ": "owed: "},
        """
        import textwrap, unittest

        def test_block():
            assert receipt(1) == textwrap.dedent('''\\
                Tram
                zones: 1
                due: 5
            ''')

        def test_lines():
            assert receipt(2) == "\\n".join([
                "Tram",
                "zones: 2",
                "due: 10",
                "",
            ])

        class TestPart(unittest.TestCase):
            def test_part(self):
                self.assertIn('due: 15', receipt(3))
        """,
        {"due: ": "owed: "},
    ),
    "an input stays": Case(
        {'f"zone {zone}"': 'f"Zone {zone}"'},
        """
        def test_label():
            text = "zone 3"
            assert label(text[-1]) == text

        def labels(zone, text):
            assert label(zone) == text

        def test_through_a_helper():
            labels(4, "zone 4")
        """,
        {"[-1]) == text": '[-1]) == "Zone 3"', "zone 4": "Zone 4"},
    ),
    "values that are no literals": Case(
        {"age < 14": "age < 16", '"1.5"': '"1.8"', "age < 6": "age < 7"},
        """
        def test_ticket():
            assert ticket(15)["kind"] is Kind.ADULT
            assert ticket(15)["price"] == Decimal("1.5")
            assert ticket(6)["free"] is False
        """,
        {"Kind.ADULT": "Kind.CHILD", "1.5": "1.8", "False": "True"},
    ),
    "exceptions": Case(
        {'ValueError("too old")': 'Refused("too old")', "the age is negative": "an age must not be negative (-1)"},
        """
        def test_type():
            with pytest.raises(ValueError):
                ticket(200)

        def test_message():
            with pytest.raises(ValueError, match="^the age is negative$"):
                ticket(-1)
        """,
        {"(ValueError)": "(Refused)", "the age is negative": r"an age must not be negative \\(-1\\)"},
    ),
    "names and mocks": Case(
        {"def label(": "def title(", "rate": "price"},
        """
        from unittest import mock
        from tram.fares import label

        def test_label():
            assert label(2) == "zone 2"
            assert fare(2, rate=4) == 8

        def test_mock():
            with mock.patch("tram.fares.label") as fake:
                assert not fake.called
        """,
        {"import label": "import title", "label(2)": "title(2)", "rate=": "price=", "fares.label": "fares.title"},
    ),
    "parameters in another order": Case(
        {"(zones, rate=5)": "(rate, zones)", "zones * rate": "zones * rate - rate"},
        """
        def test_fare():
            assert fare(3, 5) == 15
        """,
        {"fare(3, 5) == 15": "fare(5, 3) == 10"},
    ),
}


def changed(project, changes, tests):
    project.code(OLD, tests.replace("\n        def ", "\n\n        def ")).commit()
    for old, new in changes.items():
        project.edit("tram/fares.py", old, new)
    return project


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_tests_follow_the_change_and_nothing_else_differs(project, case):
    expected = changed(project, case.changes, case.tests).contents()
    for old, new in case.updates.items():
        expected[TESTS] = expected[TESTS].replace(old.encode(), new.encode())
    result = project.fix(update_tests=True, apply=True)
    assert (result.status, result.applied, project.read(TESTS)) == ("fixed", True, expected[TESTS].decode())
    assert project.read().encode() == expected["tram/fares.py"]


def test_an_update_has_a_proof_and_passes_review_and_can_be_undone(project):
    before = changed(project, DEARER, "def test_fare():\n    assert fare(3) == 15\n").read(TESTS)
    done = project.run("fix", "--update-tests", "--apply")
    shown = " ".join(done.stdout.split())
    assert done.returncode == 0
    assert all(
        words in shown for words in ("expect `16` instead of `15`", "only tests changed", "fail on the old source")
    )
    (proof,) = project.root.glob(".pforge/proofs/*.json")
    assert project.json("verify", proof)[1]["holds"]
    assert project.review().decision == "accept"
    assert (project.run("undo").returncode, project.read(TESTS)) == (0, before)


def test_a_check_in_a_module_that_pytest_does_not_rewrite_is_followed(project):
    project.write({"tests/common.py": "def assert_equal(wanted, got):\n    assert wanted == got\n"})
    changed(project, DEARER, "from common import assert_equal\ndef test_fare():\n    assert_equal(15, fare(3))\n")
    assert project.fix(update_tests=True, apply=True).status == "fixed"
    assert "assert_equal(16, fare(3))" in project.read(TESTS)


def test_a_doctest_is_updated_and_the_code_beside_it_is_not(project):
    source = (
        'def fare(zones):\n    """\n    >>> fare(2)\n    10\n    >>> fare(3)\n    15\n    """\n    return zones * 6\n'
    )
    project.write({"tram/fares.py": source, TESTS: None})
    result = project.fix(update_tests=True, apply=True, pytest_args=["--doctest-modules"])
    assert (result.status, project.read()) == ("fixed", source.replace("10", "12").replace("15", "18"))


@pytest.mark.parametrize(
    "body",
    ["zones // 0", "repr(object())", "__import__('random').random()", "str(__import__('datetime').date.today())"],
)
def test_a_crash_or_a_value_that_will_change_is_never_expected(project, body):
    tests = """
        def test_label():
            assert label(2) == "zone 2"

        def test_fare():
            assert label(3) == "zone 3"
            assert fare(3) == 15
    """
    changed(project, {"zones * rate": body, 'f"zone': 'f"Zone'}, textwrap.dedent(tests))
    result = project.fix(update_tests=True, apply=True)
    assert (result.status, result.applied, [test.id for test in result.failing]) == (
        "partial",
        False,
        [f"{TESTS}::test_fare"],
    )
    assert [line for line in result.diff.splitlines() if line.startswith("+ ")] == ['+    assert label(2) == "Zone 2"']


def test_a_secret_is_never_written_into_a_test(project):
    project.write({".gitignore": ".env\n", ".env": "DB_PASSWORD=plum4817tart\n"})
    changed(project, {'f"zone {zone}"': "open('.env').read()"}, "def test_label():\n    assert label(2) == 'zone 2'\n")
    result = project.fix(update_tests=True, apply=True)
    assert (result.status, "plum4817tart" in result.model_dump_json() + project.read(TESTS)) == ("unfixed", False)


def test_an_agent_gets_the_update_only_as_a_proposal(project):
    async def ask():
        async with Client(make_server(project.root, {})) as client:
            return await client.call_tool("update_tests", {})

    before = changed(project, DEARER, "def test_fare():\n    assert fare(3) == 15\n").read(TESTS)
    assert ("== 16" in anyio.run(ask).structured_content["diff"], project.read(TESTS)) == (True, before)
