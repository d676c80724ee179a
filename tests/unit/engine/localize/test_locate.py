"""Each kind of evidence moves the faulty line up, in a real traced run of a small suite."""

import hashlib
import textwrap
from typing import NamedTuple

import pytest

from pforge.engine import config
from pforge.engine.localize.locate import Locator


class Ranked(NamedTuple):
    text: str
    chance: float
    witnesses: list[str]
    probes: list[str]


@pytest.fixture
def rank(in_engine):
    def call(source, tests, older=None):
        def work(project, run):
            versions = {}
            if older:
                data = textwrap.dedent(older).lstrip("\n").encode()
                digest = hashlib.sha256(data).hexdigest()
                with open(f"{config.current().objects}/{digest}", "wb") as file:
                    file.write(data)
                versions["shop.py"] = [(digest, True)]
            locator, ranked = Locator(project, run, {"shop.py"}, versions), []
            for suspect in locator.rank():
                text = suspect.site.source.line(suspect.site.line).strip()
                probes = [test.id.rpartition("::")[2] for test in locator.probes(suspect)]
                ranked.append(Ranked(text, suspect.chance, suspect.witnesses, probes))
            return ranked

        return in_engine({"shop.py": source, "test_shop.py": tests}, work)

    return call


def test_the_line_that_only_failing_tests_run_comes_first(rank):
    source = """
        def fee(weight):
            if weight > 10:
                return weight - 2
            return 5
    """
    tests = """
        from shop import fee
        def test_heavy():
            assert fee(20) == 40
        def test_light():
            assert fee(1) == 5
    """
    ranked = rank(source, tests)
    assert [suspect.text for suspect in ranked] == ["return weight - 2", "if weight > 10:"]
    assert ranked[0].witnesses == ["run by 1 of 1 failing tests and 0 passing"]
    assert ranked[0].probes == ["test_heavy"]
    assert sum(suspect.chance for suspect in ranked) == pytest.approx(1)


def test_a_crash_points_at_its_line_and_at_what_feeds_it(rank):
    source = """
        def mean(prices):
            whole = sum(prices)
            note = str(prices)
            count = len(prices) - 1
            share = 1 / count
            return note, whole * share
    """
    ranked = rank(source, "from shop import mean\ndef test_mean():\n    assert mean([4])\n")
    assert (
        "raises the ZeroDivisionError"
        in (first_two := {one.text: one.witnesses for one in ranked[:2]})["share = 1 / count"]
    )
    assert "feeds the line that raises" in first_two["count = len(prices) - 1"]


def test_a_constant_is_suspected_through_the_line_that_reads_it(rank):
    source = """
        UNREAD = 3
        BASE = 7
        RATE = BASE * 2
        def tax(price):
            return price * RATE
    """
    ranked = rank(source, "from shop import tax\ndef test_tax():\n    assert tax(1) == 16\n")
    assert [suspect.text for suspect in ranked] == ["return price * RATE", "RATE = BASE * 2", "BASE = 7", "UNREAD = 3"]
    assert ranked[2].witnesses == ["its value is read by shop.py:3"]


STEPS = """
    def total(price, count):
        net = price * count
        gross = net + 2
        return gross
"""
TEST_TOTAL = "from shop import total\ndef test_total():\n    assert total(2, 3) == 7\n"


def test_a_recent_change_breaks_a_tie(rank):
    assert rank(STEPS, TEST_TOTAL)[0].text == "net = price * count"
    first = rank(STEPS, TEST_TOTAL, older=STEPS.replace("+ 2", "+ 1"))[0]
    assert first.text == "gross = net + 2"
    assert "changed since the last commit" in first.witnesses


def test_a_smell_breaks_a_tie(rank):
    assert rank(STEPS.replace("net + 2", "max(net, net)"), TEST_TOTAL)[0].text == "gross = max(net, net)"


def test_a_missing_attribute_points_at_where_it_was_stored_under_another_name(rank):
    source = """
        class Cart:
            def __init__(self, owner, max_size):
                self.owner = owner
                self.limit = max_size
    """
    first = rank(source, "from shop import Cart\ndef test_size():\n    assert Cart('Al', 3).size == 3\n")[0]
    assert first.text == "self.limit = max_size"
    assert "it may be meant to set `.size`" in first.witnesses


def test_tests_that_fail_in_the_same_way_give_one_probe(rank):
    tests = """
        from shop import total
        def test_none():
            total(None, 1)
        def test_none_again():
            total(None, 2)
        def test_sum():
            assert total(2, 3) == 7
    """
    probes = rank(STEPS, tests)[0].probes
    assert len(probes) == 2
    assert "test_sum" in probes
