"""Blame, retraction and delta debugging, against their definitions."""

import base64
import itertools

from hypothesis import given
from hypothesis import strategies as st

from pforge.engine.localize.regression import smallest
from pforge.planning.conflicts import hitting_set, without
from pforge.records.patches import Edit

WORDS = [b"<alpha>", b"<b>", b"<gamma>", b"<dd>", b"<e>"]


def edit_of(name, text, old, new):
    start = text.index(old)
    facts = {"path": "a.py", "line": 1, "function": "", "reason": "", "strategy": ""}
    return Edit(op_id=name, start=start, end=start + len(old), data=base64.b64encode(new).decode(), **facts)


def applied(edits):
    text = b" ".join(WORDS)
    for edit in edits:
        text = edit.applied_to(text)
    return text


@given(st.permutations(range(5)), st.lists(st.integers(0, 9), min_size=5, max_size=5), st.sets(st.integers(0, 4)))
def test_retracting_some_edits_is_as_if_they_had_never_been_made(order, sizes, blamed):
    edits = []
    for index in order:
        edits.append(edit_of(str(index), applied(edits), WORDS[index], b"x" * sizes[index]))
    expected = b" ".join(word if index in blamed else b"x" * sizes[index] for index, word in enumerate(WORDS))
    assert applied(without(edits, set(map(str, blamed)))) == expected


def test_an_edit_of_a_blamed_edits_text_goes_with_it():
    edits = []
    for name, old, new in (("first", b"<b>", b"<bee>"), ("inner", b"ee", b"y"), ("apart", b"<e>", b"z")):
        edits.append(edit_of(name, applied(edits), old, new))
    assert applied(without(edits, {"first"})) == b"<alpha> <b> <gamma> <dd> z"


@given(st.lists(st.sets(st.sampled_from("abcde"), min_size=1), max_size=5))
def test_a_hitting_set_meets_every_edge_and_no_smaller_one_does(edges):
    found = hitting_set(edges, dict.fromkeys("abcde", 1.0))
    smaller = itertools.combinations("abcde", len(found) - 1) if found else []
    assert all(edge & set(found) for edge in edges)
    assert not any(all(edge & set(subset) for edge in edges) for subset in smaller)


def test_of_two_edits_that_would_do_the_less_likely_is_blamed():
    assert hitting_set([{"a", "b"}], {"a": 0.5, "b": 0.1}) == ["b"]


@given(st.sets(st.integers(0, 19), min_size=1, max_size=4))
def test_delta_debugging_finds_just_the_items_that_are_needed(needed):
    assert smallest(range(20), lambda kept: needed <= set(kept)) == sorted(needed)
