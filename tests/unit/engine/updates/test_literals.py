"""Whatever a literal was, its new text has the new value."""

from hypothesis import given, strategies

from pforge.engine.code.source import Source
from pforge.engine.updates.literals import is_same, read, restyled

LEAVES = strategies.one_of(strategies.none(), strategies.integers(-3, 3), strategies.text("ab \n\\'\"", max_size=6))
VALUES = strategies.recursive(
    LEAVES,
    lambda inner: strategies.one_of(
        strategies.lists(inner, max_size=3),
        strategies.tuples(inner),
        strategies.dictionaries(LEAVES, inner, max_size=2),
    ),
    max_leaves=5,
)


def rewritten(text, new):
    source = Source("test_it.py", text.encode())
    return restyled(source, source.tree.body[0].value, new)


@given(VALUES, VALUES)
def test_a_rewritten_literal_has_the_new_value(old, new):
    assert is_same(read(rewritten(f"x = {old!r}", new))[0], new)


def test_a_list_on_several_lines_keeps_its_layout_and_quotes():
    assert rewritten("x = [\n    'a',\n    'b',\n]", ["a", "c", "b"]) == "[\n    'a',\n    'c',\n    'b',\n]"
