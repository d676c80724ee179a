import ast

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pforge.engine.code import history
from pforge.engine.code.naturalness import naturalness
from pforge.engine.code.source import Source

WORDS = st.text("abcé ", max_size=6)


@given(
    comments=st.lists(WORDS, min_size=2, max_size=2),
    literal=WORDS,
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
    last=st.booleans(),
)
def test_a_splice_changes_its_span_and_no_other_byte(comments, literal, ending, encoding, last):
    def saved(value):
        cookie = "# coding: latin-1\n" if encoding == "latin-1" else ""
        text = f"{cookie}#\n# {comments[0]}\nx = {literal!r}, {value}  # {comments[1]}" + "\n" * last
        return text.replace("\n", ending).encode(encoding)

    assume((ending, encoding) != ("\r", "latin-1"))  # Python finds no coding line there
    source = Source("a.py", saved("41"))
    number = next(node for node in source.nodes if isinstance(node, ast.Constant) and node.value == 41)
    assert source.splice(*source.span(number), "(1 +\n2)").apply(source.data) == saved("(1 +\n2)")


def test_a_new_line_takes_the_ending_of_its_neighbour():
    source = Source("a.py", b"a = 1\nb = 2\r\nc = 3\r\n")
    offset = source.line_start(3)
    assert source.splice(offset, offset, "d = 4\n").apply(source.data) == b"a = 1\nb = 2\r\nd = 4\r\nc = 3\r\n"


@pytest.mark.parametrize(
    ("patched", "expected"), [("x = f(1, 2)", True), ("x = g(1, 2)", True), ("x = g(4, 3)", False)]
)
def test_a_patch_that_undoes_part_of_a_change_takes_it_back(patched, expected):
    older, present, after = (Source("a.py", text.encode()) for text in ("x = f(1, 2)", "x = g(1, 3)", patched))
    assert history.takes_back(older, present, after) is expected


def test_using_an_idle_parameter_is_more_natural_than_repeating_another():
    source = Source("a.py", b"def area(width, height, unit):\n    return unit(width * 2)\n")
    start = source.text.index("2")
    assert naturalness(source, start, start + 1, "height", 2) > naturalness(source, start, start + 1, "width", 2)
