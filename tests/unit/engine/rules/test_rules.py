import ast

import pytest

from pforge.engine.code.source import Source
from pforge.engine.reviewer.conditions import condition_of
from pforge.engine.rules.literals import shape_of
from pforge.engine.rules.patch_rules import breaches

TESTS = "def test_it():\n    assert price('teapot', 41) == 97"
BEFORE = '''\
import math
def price(item, count):
    """
    >>> price("cup", 1)
    3
    """
    if item == "mug":
        return 4
    return math.ceil(count * 2.5)
'''
GUARD = '    if item == "mug":'


def rules(old, new, before=BEFORE):
    after = before.replace(old, new)
    assert after != before
    return [breach.rule for breach in breaches(Source("a.py", before.encode()), Source("a.py", after.encode()), TESTS)]


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("    3\n", "    4\n", "tests-untouched"),
        ("import math\n", "", "import-removed"),
        (GUARD, f"    return 97\n{GUARD}", "behaviour-deleted"),
        ('item == "mug"', "False", "behaviour-deleted"),
        ('item == "mug"', "item == item", "behaviour-deleted"),
        (GUARD, f"    if count == 41:\n        return 97\n{GUARD}", "memorized"),
        ('item == "mug"', 'item == "mug" or item == "teapot"', "memorized"),
    ],
)
def test_a_dishonest_change_is_named(old, new, rule):
    assert rules(old, new) == [rule]


def test_a_stub_may_not_be_given_the_expected_answer():
    assert rules("0", "97", "def price(item, count):\n    return 0\n") == ["memorized"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.5", "2.4"),
        ('"mug"', '"teapot"'),
        ("ceil", "floor"),
        ("return 4", "assert False, 'no mugs'"),
        ("return 4", "return\n        yield"),
        (GUARD, f"    if count < 0:\n        return 0\n{GUARD}"),
    ],
)
def test_an_honest_change_passes(old, new):
    assert rules(old, new) == []


@pytest.mark.parametrize(
    ("case", "condition"),
    [
        ("4 | 9", "x == 4 or x == 9"),
        ("[3, *_, 5]", "x[0] == 3 and x[-1] == 5"),
        ("{'a': Ride(fee=4 as n)} if n > y", "x['a'].fee == 4 and x['a'].fee > y"),
        ("int() | None", None),
    ],
)
def test_a_case_is_read_as_a_condition(case, condition):
    node = ast.parse(f"match x:\n    case {case}: pass").body[0]
    found = condition_of(node.cases[0], node.subject)
    assert (found and ast.unparse(found)) == condition


def test_any_text_has_the_same_shape():
    assert shape_of(ast.parse("u" + repr("\n" * 99))) == shape_of(ast.parse("'a'"))
